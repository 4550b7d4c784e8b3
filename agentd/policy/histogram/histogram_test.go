package histogram

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

const start = policytest.Start

func newScaler(t interface{ Fatal(...any) }, spec string) *scaler {
	parsed, err := policy.ParseSpec(spec, []policy.Kind{Kind})
	if err != nil {
		t.Fatal(err)
	}
	return parsed.New().NewScaler(policy.Function{Slots: 10, Scaling: policy.Scaling{Min: 1, Max: 20}}).(*scaler)
}

func quiet(now policy.Time, replicas int) policy.Observation {
	return policy.Observation{Reading: policy.Reading{Now: now, Span: 1, Desired: replicas, Ready: replicas}}
}

func call(now policy.Time) policy.Observation {
	seen := quiet(now, 1)
	seen.Started, seen.Finished, seen.Concurrency = 1, 1, 0.01
	return seen
}

func starting(now policy.Time, woke bool) policy.Observation {
	seen := quiet(now, 1)
	seen.Ready, seen.Woke = 0, woke
	return seen
}

// train plays calls with the given times between them, of which the last comes at start.
func train(s *scaler, idle times) {
	now := start
	for _, gap := range idle {
		now -= gap
	}
	s.Decide(call(now))
	for _, gap := range idle {
		now += gap
		s.Decide(call(now))
	}
}

// bursts is a call in each of some seconds running, with an idle time between such runs.
func bursts(count, length, idle int) (traffic policytest.Traffic, end int) {
	period := length - 1 + idle
	end = (count-1)*period + length - 1
	return policytest.Traffic{Calls: func(second int) int {
		if second <= end && second%period < length {
			return 1
		}
		return 0
	}}, end
}

func TestUnloadsReloadsAndDrops(t *testing.T) {
	for name, c := range map[string]struct {
		spec         string
		length, idle int
		labels       map[string]string
		cold         int
		// want is the seconds after the last call, and the replicas from then on.
		want string
	}{
		"a timer":                  {"histogram", 1, 1830, nil, 0, "[{1 0} {1619 1} {2046 0}]"},
		"a burst is one execution": {"histogram", 200, 1830, nil, 0, "[{1 0} {1619 1} {2046 0}]"},
		"as in production":         {"histogram:early=90s", 1, 1830, nil, 0, "[{1 0} {1530 1} {2046 0}]"},
		"no time to unload":        {"histogram:early=90s", 1, 70, nil, 0, "[{132 0}]"},
		"pre-warm 0":               {"histogram", 1, 30, nil, 0, "[{66 0}]"},
		"out of range":             {"histogram:range=30m", 1, 2000, nil, 1, "[{1 0} {1699 1} {2300 0}]"},
		"a minimum":                {"histogram", 1, 1830, map[string]string{"com.openfaas.scale.min": "3"}, 0, "[{1 0} {1619 3} {2046 0}]"},
		"never zero":               {"histogram", 1, 1830, map[string]string{"com.openfaas.scale.zero": "false"}, 0, "[]"},
	} {
		traffic, end := bursts(20, c.length, c.idle)
		traffic.Labels = c.labels
		outcome := policytest.Play(t, Kind, c.spec, end+5*hour, traffic)[0]
		steps := slices.DeleteFunc(outcome.Steps, func(step policytest.Step) bool { return step.Second < end })
		for i := range steps {
			steps[i].Second -= end
		}
		if got := fmt.Sprint(steps); got != c.want || len(outcome.ColdAt) != c.cold {
			t.Errorf("%s: got %s and cold starts at %v, want %s and %d", name, got, outcome.ColdAt, c.want, c.cold)
		}
	}
}

func TestSizesForConcurrency(t *testing.T) {
	// 2,000 calls a second of 10 ms are 20 at a time, which at 7 each takes 3 replicas.
	replicas := policytest.Play(t, Kind, "histogram", 120, policytest.Between(0, 60, 2000))[0].Replicas
	if got := []int{replicas[5], slices.Max(replicas), replicas[85], replicas[100]}; !slices.Equal(got, []int{3, 3, 3, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestWhatAGatewayShows(t *testing.T) {
	missed := func(span policy.Seconds) policy.Observation {
		seen := call(start + 1830)
		seen.Span = span
		return seen
	}
	running := quiet(start+1, 1)
	running.InFlight = 1
	type history = []policy.Observation
	for name, c := range map[string]struct {
		seen     history
		learns   []float64
		replicas int
		next     policy.Time
	}{
		"a long request": {history{running, call(start + 2), quiet(start+3, 1)}, nil, 0, start + 2 + 1619},
		"a slow pre-warm": {
			history{quiet(start+1619, 0), starting(start+1620, false), quiet(start+1639, 1), call(start + 1830), quiet(start+1831, 1)},
			[]float64{1830}, 0, start + 1830 + 1600,
		},
		"a cold call that waits 80 s and is counted 10 s late": {
			history{starting(start+1000, true), quiet(start+1079, 1), call(start + 1090), quiet(start+1091, 1)},
			[]float64{1000}, 0, start + 1090 + 1620 - 80,
		},
		"a start that hung": {
			history{starting(start+1000, true), call(start + 9000), quiet(start+9001, 1)},
			[]float64{1000}, 0, start + 9000 + 1620 - 90,
		},
		"a wake with no call": {history{starting(start+1000, true), quiet(start+1001, 1), call(start + 2831)}, []float64{1000, 1830}, 1, start + 2832},
		"a few missed ticks":  {history{missed(15)}, []float64{1830}, 1, start + 1831},
		"many missed ticks":   {history{missed(900)}, nil, 1, start + 1831},
	} {
		s := newScaler(t, "histogram")
		train(s, repeat(40, 1830))
		var got policy.Decision
		for _, seen := range c.seen {
			got = s.Decide(seen)
		}
		if learned := s.idleTimes.forecaster.series[40:]; got.Replicas != c.replicas || got.Next != c.next || !slices.Equal(learned, c.learns) {
			t.Errorf("%s: got %+v and learned %v, want %d until %d and %v", name, got, learned, c.replicas, c.next, c.learns)
		}
	}
}

func TestAFunctionNotYetCalled(t *testing.T) {
	for found, want := range map[int]policy.Decision{0: {Next: policy.Never}, 1: {Replicas: 1, Next: start + 4*hour}} {
		s := newScaler(t, "histogram")
		if got := s.Decide(quiet(start, found)); got != want {
			t.Errorf("found with %d: got %+v, want %+v", found, got, want)
		}
		if s.Decide(call(start + 100)); s.idleTimes.bins.inBounds != 0 {
			t.Errorf("found with %d: took the wait for the first call as an idle time", found)
		}
	}
}

// drawIdleTimes gives a cluster that may lie within a range of ten minutes, across its end, or past it.
func drawIdleTimes(t *rapid.T) times {
	least := rapid.SampledFrom([]int64{1, 50, 300, 500, 560, 900}).Draw(t, "least")
	idle := rapid.Map(rapid.Int64Range(least, least+200), func(n int64) policy.Seconds { return policy.Seconds(n) })
	return rapid.SliceOfN(idle, rapid.IntRange(0, 100).Draw(t, "count"), 100).Draw(t, "idle")
}

func TestNothingChangesBeforeNext(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScaler(t, "histogram:range=10m")
		train(s, drawIdleTimes(t))
		last := s.Decide(call(start + 1))
		for now := start + 2; now < start+2000; now++ {
			decision := s.Decide(quiet(now, last.Replicas))
			if (decision.Replicas != last.Replicas) != (now == last.Next) {
				t.Fatalf("at %d: %+v after %+v", now, decision, last)
			}
			last = decision
		}
	})
}

func TestRestoredStateDecidesTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		taught, restored := newScaler(t, "histogram:range=10m"), newScaler(t, "histogram:range=10m")
		train(taught, drawIdleTimes(t))
		saved, err := taught.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		if err := restored.UnmarshalBinary(saved); err != nil {
			t.Fatal(err)
		}
		if taught.idleTimes.bins.repeats != restored.idleTimes.bins.repeats {
			t.Fatalf("got %+v, want %+v", restored.idleTimes.bins, taught.idleTimes.bins)
		}
		now := start
		for _, idle := range drawIdleTimes(t) {
			for _, seen := range []policy.Observation{quiet(now+1, 1), call(now + 1 + idle)} {
				if want, got := taught.Decide(seen), restored.Decide(seen); got != want {
					t.Fatalf("at %d: got %+v, want %+v", seen.Now, got, want)
				}
			}
			now += 1 + idle
		}
	})
}

func TestRefusesDamagedStateAndKeepsItsOwn(t *testing.T) {
	s := newScaler(t, "histogram:range=2m")
	train(s, repeat(20, 70))
	before, _ := s.MarshalBinary()
	for damaged, cause := range map[string]string{
		"":                              "unexpected end",
		`{"Format":2}`:                  "format is 2",
		`{"Format":1,"Counts":[0,0,0]}`: "range is 3 minutes; want 2",
		`{"Format":1,"Counts":[0,-1]}`:  "negative",
		`{"Format":1,"Counts":[0,0],"OutOfBounds":1}`:  "0 idle times",
		`{"Format":1,"Counts":[1,0],"Repeats":2}`:      "negative",
		`{"Format":1,"Counts":[0,0],"Series":[1e300]}`: "too large",
	} {
		if err := s.UnmarshalBinary([]byte(damaged)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", damaged, err, cause)
		}
	}
	if after, _ := s.MarshalBinary(); !slices.Equal(before, after) {
		t.Errorf("the state went from %s to %s", before, after)
	}
}

func TestAnyObservationsGiveAUsableDecisionAndState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, now := newScaler(t, "histogram:range=5m"), start
		for range rapid.IntRange(1, 200).Draw(t, "ticks") {
			step := rapid.SampledFrom(times{1, 2, 70, 400, 5 * hour}).Draw(t, "step")
			now += step
			seen := rapid.SampledFrom([]policy.Observation{
				quiet(now, 0), quiet(now, 4), call(now), starting(now, true), starting(now, false),
			}).Draw(t, "seen")
			if rapid.Bool().Draw(t, "missed") {
				seen.Span = max(step, 1)
			}
			if got := s.Decide(seen); got.Next <= now || got.Replicas > 1 {
				t.Fatalf("at %d: got %+v", now, got)
			}
		}
		saved, err := s.MarshalBinary()
		if err = errors.Join(err, s.UnmarshalBinary(saved)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestReasons(t *testing.T) {
	s := newScaler(t, "histogram")
	train(s, repeat(20, 1830))
	for i, want := range []string{"will pre-warm in 11m59s, by the histogram", "loaded for 4m6s more", "until the next call"} {
		if s.Decide(quiet(start+policy.Seconds(i+1)*900, 0)); !strings.Contains(s.Reason(), want) {
			t.Errorf("got %q, want %q", s.Reason(), want)
		}
	}
}

func TestRangeIsWholeMinutesUpToAWeek(t *testing.T) {
	for value, valid := range map[string]bool{"1m": true, "168h": true, "30s": false, "90s": false, "169h": false, "-1h": false} {
		if _, err := policy.ParseSpec("histogram:range="+value, []policy.Kind{Kind}); (err == nil) != valid {
			t.Errorf("range=%s: got %v", value, err)
		}
	}
}

func BenchmarkIsolatedCall(b *testing.B) {
	for name, least := range map[string]policy.Seconds{"histogram": 5 * minute, "forecast": 5 * hour} {
		b.Run(name, func(b *testing.B) {
			s, now, random := newScaler(b, "histogram"), start, rand.New(rand.NewPCG(1, 2))
			b.ReportAllocs()
			for b.Loop() {
				s.Decide(call(now))
				s.Decide(quiet(s.Decide(quiet(now+1, 1)).Next, 0))
				now += least + policy.Seconds(random.IntN(minute))
			}
		})
	}
}
