package census

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/load"
)

const ms = time.Millisecond

var origin = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is one function behind a gateway, with a replica that goes when it has been idle.
type world struct {
	oneWay, startUp, run, idle, skew time.Duration
	reportsRun                       bool

	exchanges []load.Exchange
	truth     []load.Verdict
	lives     []Life
}

func (w *world) call(sent time.Time) {
	arrives := sent.Add(w.oneWay)
	if len(w.lives) == 0 || arrives.After(w.lives[len(w.lives)-1].Gone) {
		w.lives = append(w.lives, Life{Asked: arrives, Ready: arrives.Add(w.startUp)})
	}
	life, verdict := &w.lives[len(w.lives)-1], load.Verdict{}
	if arrives.Before(life.Ready) {
		verdict = load.Verdict{ColdEvent: len(w.lives), Wait: life.Ready.Sub(arrives)}
	}
	forwarded := arrives.Add(verdict.Wait)
	life.Gone = forwarded.Add(w.run + w.idle)
	x := load.Exchange{Sent: sent, Forwarded: forwarded.Add(w.skew), Answered: forwarded.Add(w.run + w.oneWay)}
	if x.Ended = x.Answered; w.reportsRun {
		x.Ran = w.run
	}
	w.exchanges, w.truth = append(w.exchanges, x), append(w.truth, verdict)
}

func (w *world) polls(end time.Time) (polls Polls) {
	for asked := origin; asked.Before(end); asked = asked.Add(PollEvery) {
		poll, read := Poll{Asked: asked, Answered: asked.Add(2 * w.oneWay)}, asked.Add(w.oneWay)
		for _, life := range w.lives {
			if !read.Before(life.Asked) && read.Before(life.Gone) {
				if poll.Desired = 1; !read.Before(life.Ready) {
					poll.Ready = 1
				}
			}
		}
		polls = append(polls, poll)
	}
	return polls
}

func TestTheCountIsRightWhateverTheGatewaysClock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		between := func(name string, least, most time.Duration) time.Duration {
			return time.Duration(rapid.Int64Range(int64(least), int64(most)).Draw(t, name))
		}
		w := &world{
			oneWay: between("one way", 0, 20*ms), startUp: between("start-up", time.Second, 5*time.Second), run: between("run", ms, 100*ms),
			idle: 3 * time.Second, skew: between("skew", -24*time.Hour, 24*time.Hour), reportsRun: rapid.Bool().Draw(t, "reports"),
		}
		at := origin.Add(time.Second)
		for range rapid.IntRange(1, 40).Draw(t, "calls") {
			w.call(at)
			at = at.Add(between("gap", 0, rapid.SampledFrom([]time.Duration{300 * ms, 12 * time.Second}).Draw(t, "longest")))
		}
		end := at.Add(10 * time.Second)
		count := Take(w.polls(end), w.exchanges, 1000, end)

		blur := 2*w.oneWay + w.run
		for i, want := range w.truth {
			got := count.Verdicts[i]
			if tooBrief := max(want.Wait, got.Wait) <= blur+jitter && min(want.ColdEvent, got.ColdEvent) == 0; tooBrief {
				continue
			}
			if got.ColdEvent != want.ColdEvent || (got.Wait-want.Wait).Abs() > blur || got.Queued {
				t.Fatalf("request %d: want %+v, got %+v", i, want, got)
			}
		}
		var want, got time.Duration
		for _, life := range w.lives {
			want += life.Gone.Sub(life.Asked)
		}
		for _, life := range count.Lives {
			got += life.Gone.Sub(life.Asked)
		}
		if (got - want).Abs() > time.Duration(len(w.lives))*(PollEvery+2*w.oneWay) {
			t.Fatalf("want %v of replica time, got %v", want, got)
		}
	})
}

// What the count lacks is the time that no status shows. Dating a stop later would only hide that behind another error.
func TestPollingAddsNoBiasToReplicaTime(t *testing.T) {
	const calls = 100
	w := &world{oneWay: ms, startUp: time.Second, run: 10 * ms, idle: 2345 * ms}
	for i := range calls {
		// Each call comes at another phase of the polls.
		w.call(origin.Add(time.Second + time.Duration(i)*(10*time.Second+PollEvery/calls)))
	}
	end := w.lives[calls-1].Gone.Add(time.Second)
	var excess time.Duration
	for i, life := range Take(w.polls(end), w.exchanges, 1, end).Lives {
		excess += life.Gone.Sub(life.Asked) - w.lives[i].Gone.Sub(w.lives[i].Asked)
	}
	if mean := excess / calls; mean.Abs() > 10*ms {
		t.Errorf("each life is out by %v on average", mean)
	}
}

// steady polls from the origin, with each pair of desired and ready counts held for a second.
func steady(counts ...[2]int) (polls Polls) {
	for i := range 2 * len(counts) {
		asked := origin.Add(time.Duration(i) * PollEvery)
		polls = append(polls, Poll{Asked: asked, Answered: asked, Desired: counts[i/2][0], Ready: counts[i/2][1]})
	}
	return polls
}

func exchange(sent, held, ran time.Duration) load.Exchange {
	answered := origin.Add(sent + held + ran)
	return load.Exchange{Sent: origin.Add(sent), Forwarded: origin.Add(sent + held), Ran: ran, Answered: answered, Ended: answered}
}

func coldEvents(count Count) (events []int) {
	for _, verdict := range count.Verdicts {
		events = append(events, verdict.ColdEvent)
	}
	return events
}

func TestASlowRequestToAReadyReplicaIsNotCold(t *testing.T) {
	exchanges := []load.Exchange{exchange(100*ms, ms, ms), exchange(700*ms, ms, ms), exchange(1400*ms, time.Second, ms)}
	if got := coldEvents(Take(steady([2]int{1, 1}, [2]int{1, 1}, [2]int{1, 1}), exchanges, 10, origin.Add(3*time.Second))); slices.Max(got) != 0 {
		t.Errorf("got %v", got)
	}
}

func TestARefusalAtZeroIsNotColdButATimeOutIs(t *testing.T) {
	refused, timedOut := exchange(100*ms, 0, 0), load.Exchange{Sent: origin.Add(600 * ms), Answered: origin.Add(2400 * ms), Ended: origin.Add(2400 * ms)}
	refused.Failed, timedOut.Failed = true, true
	count := Take(steady([2]int{0, 0}, [2]int{1, 0}, [2]int{1, 0}), []load.Exchange{refused, timedOut}, 10, origin.Add(3*time.Second))
	if got := coldEvents(count); !slices.Equal(got, []int{0, 1}) || count.Lives[0].Busy != 0 || !count.Lives[0].Ready.IsZero() {
		t.Errorf("got %+v", count)
	}
}

func TestWhilePollsFailTimingDecides(t *testing.T) {
	polls := append(steady([2]int{1, 1}), Poll{Asked: origin.Add(time.Minute), Answered: origin.Add(time.Minute), Desired: 1, Ready: 1})
	exchanges := []load.Exchange{
		exchange(100*ms, ms, ms), exchange(10*time.Second, 30*ms, ms), exchange(20*time.Second, 2*time.Second, ms), exchange(40*time.Second, 2*time.Second, ms),
	}
	if got := coldEvents(Take(polls, exchanges, 10, origin.Add(time.Minute))); !slices.Equal(got, []int{0, 0, 1, 2}) || polls.Unseen() != time.Minute-PollEvery {
		t.Errorf("got %v, with %v unseen", got, polls.Unseen())
	}
}

func TestWorkIsSharedAmongReplicasAndQueuesPastThem(t *testing.T) {
	exchanges := []load.Exchange{exchange(2000*ms, 0, 900*ms), exchange(2100*ms, 0, 300*ms), exchange(2200*ms, 0, 100*ms)}
	count := Take(steady([2]int{1, 1}, [2]int{2, 2}, [2]int{2, 2}, [2]int{1, 2}, [2]int{1, 1}), exchanges, 1, origin.Add(5*time.Second))
	want := []Life{
		{Asked: origin, Ready: origin, Gone: origin.Add(5 * time.Second), Busy: 900 * ms},
		{Asked: origin.Add(750 * ms), Ready: origin.Add(750 * ms), Gone: origin.Add(3750 * ms), Busy: 300 * ms},
	}
	if !slices.Equal(count.Lives, want) || !slices.Equal(count.Verdicts, []load.Verdict{{}, {}, {Queued: true}}) {
		t.Errorf("got %+v", count)
	}
}
