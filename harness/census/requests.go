package census

import (
	"slices"
	"sort"
	"time"

	"github.com/thaw/thaw/harness/load"
)

const (
	// jitter is added to twice a warm request's usual delay, to give the longest that is no sign of a wait.
	jitter = 2 * time.Millisecond
	// shortestHold is how long a real gateway holds a request before it looks again for a replica.
	shortestHold = 100 * time.Millisecond
)

// Count is what one function did.
type Count struct {
	// Verdicts are in the order of the exchanges.
	Verdicts []load.Verdict
	Lives    []Life
}

// Take counts one function. Slots is how many requests fill a replica, and any that is left at the end goes then.
func Take(polls Polls, exchanges []load.Exchange, slots int, end time.Time) Count {
	t := timeline{polls: polls, exchanges: exchanges, delays: delays(exchanges)}
	t.usual = t.usualDelay()
	for i, x := range exchanges {
		if !x.Failed {
			t.served = append(t.served, x.Sent.Add(t.delays[i]))
		}
	}
	slices.SortFunc(t.served, time.Time.Compare)

	verdicts := t.coldVerdicts()
	work := newWork(exchanges, verdicts)
	for i, x := range exchanges {
		_, ready := polls.around(x.Sent).ready()
		verdicts[i].Queued = verdicts[i].ColdEvent == 0 && ready > 0 && work.before(x.Sent) >= ready*slots
	}
	return Count{Verdicts: verdicts, Lives: lives(polls, work, end)}
}

type timeline struct {
	polls     Polls
	exchanges []load.Exchange
	delays    []time.Duration
	usual     time.Duration
	// served holds, in order, times by which a request had reached a replica.
	served []time.Time
}

// usualDelay is the median of the requests that were surely warm. With none, the quickest poll stands in.
func (t *timeline) usualDelay() time.Duration {
	var warm []time.Duration
	for i, x := range t.exchanges {
		near := t.polls.around(x.Sent)
		if fewest, _ := near.ready(); fewest > 0 && near.covers(x.Sent) && !x.Failed {
			warm = append(warm, t.delays[i])
		}
	}
	if len(warm) > 0 {
		slices.Sort(warm)
		return warm[len(warm)/2]
	}
	quickest := longestStep
	for _, poll := range t.polls {
		quickest = min(quickest, poll.Answered.Sub(poll.Asked))
	}
	return quickest
}

// servedBefore counts the requests that had reached a replica before a moment.
func (t *timeline) servedBefore(moment time.Time) int {
	return sort.Search(len(t.served), func(i int) bool { return !t.served[i].Before(moment) })
}

// cold needs both kinds of evidence: that there may have been no ready replica, and that the request was held.
func (t *timeline) cold(i int) bool {
	x := t.exchanges[i]
	near := t.polls.around(x.Sent)
	fewest, most := near.ready()
	held := t.delays[i] > 2*t.usual+jitter
	switch {
	case !near.covers(x.Sent):
		held = t.delays[i] > t.usual+shortestHold
	case fewest > 0:
		return false
	case most == 0 && !x.Failed:
		// Something must have started to serve it.
		held = t.delays[i] > t.usual
	}
	earlier := t.servedBefore(x.Sent)
	justServed := earlier > 0 && x.Sent.Sub(t.served[earlier-1]) < PollEvery
	return held && !justServed
}

// coldVerdicts puts two cold requests in one event unless some request reached a replica between their sending.
func (t *timeline) coldVerdicts() []load.Verdict {
	var cold []int
	for i := range t.exchanges {
		if t.cold(i) {
			cold = append(cold, i)
		}
	}
	slices.SortStableFunc(cold, func(a, b int) int { return t.exchanges[a].Sent.Compare(t.exchanges[b].Sent) })
	verdicts := make([]load.Verdict, len(t.exchanges))
	event, lastServed := 0, -1
	for _, i := range cold {
		if served := t.servedBefore(t.exchanges[i].Sent); served != lastServed {
			event, lastServed = event+1, served
		}
		verdicts[i] = load.Verdict{ColdEvent: event, Wait: t.delays[i] - t.usual}
	}
	return verdicts
}
