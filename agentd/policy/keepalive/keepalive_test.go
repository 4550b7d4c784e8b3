package keepalive

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

const start = policytest.Start

func newScaler(t interface{ Fatal(...any) }, spec string, maxInflight int) policy.Scaler {
	parsed, err := policy.ParseSpec(spec, []policy.Kind{Kind})
	if err != nil {
		t.Fatal(err)
	}
	return parsed.New().NewScaler(policy.Function{Slots: 10, Scaling: policy.Scaling{Min: 1, Max: 20, MaxInflight: maxInflight}})
}

func at(now policy.Time, replicas int, inFlight int64) policy.Observation {
	reading := policy.Reading{Now: now, Span: 1, InFlight: inFlight, Desired: replicas, Ready: replicas}
	return policy.Observation{Reading: reading, Concurrency: float64(inFlight)}
}

func TestSteps(t *testing.T) {
	labelled := func(name, value string) policytest.Traffic {
		traffic := policytest.Between(4, 5, 5000)
		traffic.Labels = map[string]string{"com.openfaas.scale." + name: value}
		return traffic
	}
	// A thousand calls of 10 ms in a second fill one replica.
	falling := policytest.Traffic{Calls: func(second int) int { return map[int]int{10: 2500, 50: 2000, 200: 1000}[second] }}
	for name, c := range map[string]struct {
		spec    string
		traffic policytest.Traffic
		want    [][2]int
	}{
		"ten minutes by default":     {"keepalive", policytest.Between(0, 7, 1), [][2]int{{607, 0}}},
		"to the second":              {"keepalive:idle=61s", policytest.Between(0, 7, 1), [][2]int{{68, 0}}},
		"never called":               {"keepalive", policytest.Between(0, 0, 0), [][2]int{{600, 0}}},
		"each replica has its timer": {"keepalive", falling, [][2]int{{10, 3}, {610, 2}, {650, 1}, {800, 0}}},
		"a minimum goes together":    {"keepalive", labelled("min", "3"), [][2]int{{5, 5}, {605, 0}}},
		"a maximum":                  {"keepalive", labelled("max", "2"), [][2]int{{5, 2}, {605, 0}}},
		"never zero":                 {"keepalive", labelled("zero", "false"), [][2]int{{5, 5}, {605, 1}}},
	} {
		var got [][2]int
		for _, step := range policytest.Play(t, Kind, c.spec, 2000, c.traffic)[0].Steps {
			got = append(got, [2]int{step.Second, step.Replicas})
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestColdShareOfPoissonCalls(t *testing.T) {
	const rate, seconds = 1.0 / 60, 1_000_000
	for spec, idle := range map[string]float64{"keepalive:idle=30s": 30, "keepalive:idle=2m": 120} {
		random, calls, due := rand.New(rand.NewPCG(1, 2)), 0.0, 0.0
		outcome := policytest.Play(t, Kind, spec, seconds, policytest.Traffic{Calls: func(second int) (count int) {
			for ; due <= float64(second); due += random.ExpFloat64() / rate {
				count, calls = count+1, calls+1
			}
			return count
		}})[0]
		// A call comes half a second, on average, before the tick that sees it.
		got, want := float64(len(outcome.ColdAt))/calls, math.Exp(-rate*(idle+0.5))
		if math.Abs(got-want) > 3*math.Sqrt(want*(1-want)/calls) {
			t.Errorf("%s: %.4f of the calls were cold, want %.4f", spec, got, want)
		}
	}
}

// The pool has a timer for each instance, and fills the newest first. The scaler is asked only when it must be.
func TestMatchesAPoolOfInstances(t *testing.T) {
	const idle = 8
	rapid.Check(t, func(t *rapid.T) {
		s := newScaler(t, "keepalive:idle=8s", 0)
		var lastUsed []policy.Time
		var last policy.Decision
		for second, load := range rapid.SliceOfN(rapid.IntRange(-150, 60), 1, 100).Draw(t, "loads") {
			now, inFlight := start+policy.Time(second), max(load, 0)
			for i := 0; 10*i < inFlight; i++ {
				if i == len(lastUsed) {
					lastUsed = append(lastUsed, 0)
				}
				lastUsed[i] = now
			}
			lastUsed = slices.DeleteFunc(lastUsed, func(used policy.Time) bool { return now-used >= idle })
			if inFlight > 0 || now >= last.Next {
				last = s.Decide(at(now, last.Replicas, int64(inFlight)))
			}
			if last.Replicas != len(lastUsed) {
				t.Fatalf("second %d: %d replicas, want %d", second, last.Replicas, len(lastUsed))
			}
		}
	})
}

func TestWhatAGatewayShows(t *testing.T) {
	woke := at(start+50, 1, 0)
	woke.Woke, woke.Ready = true, 0
	missed := at(start+300, 1, 0)
	missed.Span, missed.Started, missed.Finished, missed.Concurrency = 300, 3000, 3000, 0.1
	refused := func(count int64) policy.Observation {
		seen := at(start, 4, 40)
		seen.Started, seen.Refused = 100+count, count
		return seen
	}
	type history = []policy.Observation
	for name, c := range map[string]struct {
		maxInflight int
		seen        history
		replicas    int
		next        policy.Time
		reason      string
	}{
		"found at zero":               {0, history{at(start, 0, 0)}, 0, policy.Never, "no replica"},
		"found scaled out":            {0, history{at(start, 4, 0), at(start+60, 4, 0)}, 4, start + 600, "needed 4 1m0s ago"},
		"woken, and not yet counted":  {0, history{at(start, 0, 0), woke}, 1, start + 650, "need 1"},
		"taken to zero by another":    {0, history{at(start, 1, 1), at(start+9, 0, 0)}, 0, policy.Never, "no replica"},
		"missed ticks are no spike":   {0, history{at(start, 1, 0), missed}, 1, start + 900, "need 1"},
		"a few refusals":              {10, history{refused(1)}, 5, start + 600, "need 5"},
		"a flood of refusals":         {10, history{refused(5000)}, 8, start + 600, "need 8"},
		"429s that are not for slots": {0, history{refused(5000)}, 4, start + 600, "need 4"},
	} {
		s := newScaler(t, "keepalive", c.maxInflight)
		var got policy.Decision
		for _, seen := range c.seen {
			got = s.Decide(seen)
		}
		if got.Replicas != c.replicas || got.Next != c.next || !strings.Contains(s.Reason(), c.reason) {
			t.Errorf("%s: got %+v (%s), want %d until %d (%s)", name, got, s.Reason(), c.replicas, c.next, c.reason)
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	s, now := newScaler(b, "keepalive", 0), start
	b.ReportAllocs()
	for b.Loop() {
		now++
		s.Decide(at(now, 3, int64(now*7%30)))
	}
}
