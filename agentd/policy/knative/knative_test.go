package knative

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

type platform = policytest.Platform

func callsAt(seconds ...int) policytest.Traffic {
	return policytest.Traffic{Calls: func(second int) int {
		if slices.Contains(seconds, second) {
			return 1
		}
		return 0
	}}
}

func TestSteps(t *testing.T) {
	// 2100 calls of 10 ms a second are 21 at a time: three replicas' worth. The first are acted on at once.
	steady := policytest.Between(0, 200, 2100)
	for name, c := range map[string]struct {
		keys    string
		traffic policytest.Traffic
		want    []int
	}{
		"never called":                   {"", callsAt(), []int{60, 0}},
		"a call keeps it for the window": {"", callsAt(30), []int{90, 0}},
		"and until the next evaluation":  {"", callsAt(31), []int{92, 0}},
		"a timer of a minute stays warm": {"", callsAt(30, 90, 150), []int{210, 0}},
		"a cold call":                    {"", callsAt(100), []int{60, 0, 160, 0}},
		"counts once the replica is up":  {"", callsAt(100).On(platform{Startup: 4}), []int{60, 0, 164, 0}},
		"a start longer than the window": {"", callsAt(100).On(platform{Startup: 100}), []int{60, 0, 260, 0}},
		"late metrics":                   {"", callsAt(100).On(platform{Startup: 1, Lag: 5}), []int{60, 0, 166, 0}},
		"a call in an outage":            {"", callsAt(20).On(platform{BlindFrom: 10, BlindUntil: 100}), []int{160, 0}},
		"retention":                      {":retention=5m", callsAt(30), []int{390, 0}},
		"a call in it starts over":       {":retention=5m", callsAt(30, 301), []int{662, 0}},
		"scale-down delay":               {":scale-down-delay=2m", callsAt(30), []int{208, 0}},
		"a short window":                 {":window=6s", callsAt(2, 100), []int{8, 0, 106, 0}},
		"a long one rounds no call away": {":window=1h", policytest.Between(3600, 3602, 1).On(platform{Capacity: 1e8}), []int{3600, 0, 7202, 0}},

		"the activator is in the path":       {"", callsAt(30).On(platform{Slots: 210}), []int{90, 0}},
		"the activator must return for 30 s": {"", callsAt(30).On(platform{Slots: 300}), []int{120, 0}},
		"which overlaps retention":           {":retention=40s", callsAt(30).On(platform{Slots: 300}), []int{130, 0}},

		"one slot at 70% panics at a cold call": {"", callsAt(100).On(platform{Slots: 1}), []int{60, 0, 100, 2, 162, 1, 164, 0}},
		"and not at 100%":                       {":utilisation=1", callsAt(100).On(platform{Slots: 1}), []int{60, 0, 160, 0}},

		"follows the stable mean": {"", steady, []int{1, 2, 4, 3, 220, 2, 240, 1, 260, 0}},
		"a lower target":          {":target=5,utilisation=1", steady, []int{1, 3, 4, 4, 6, 5, 204, 4, 218, 3, 232, 2, 246, 1, 260, 0}},
		"no target above slots":   {":target=50", steady, []int{1, 2, 4, 3, 220, 2, 240, 1, 260, 0}},
		"an outage is no spike":   {"", steady.On(platform{BlindFrom: 100, BlindUntil: 131}), []int{1, 2, 4, 3, 220, 2, 240, 1, 260, 0}},
		"the maximum":             {"", steady.Labelled("max", "2"), []int{1, 2, 240, 1, 260, 0}},
		"a minimum goes at once":  {"", steady.Labelled("min", "2"), []int{4, 3, 220, 2, 260, 0}},
		"zero forbidden":          {"", steady.Labelled("zero", "false"), []int{1, 2, 4, 3, 220, 2, 240, 1}},

		// The panic mean is 42 / 6 at second 32, then 84 / 6 at 34 and 126 / 6 at 36.
		"panic holds its peak for the window": {"", policytest.Between(30, 36, 2100), []int{34, 2, 36, 3, 96, 1, 98, 0}},

		"found scaled out, it panics, then halves": {"", callsAt().On(platform{Resized: map[int]int{0: 16}}), []int{62, 8, 64, 4, 66, 2, 68, 1, 70, 0}},
		"found at zero":                   {"", callsAt(100).On(platform{Resized: map[int]int{0: 0}}), []int{160, 0}},
		"found at zero against its label": {"", callsAt().On(platform{Resized: map[int]int{0: 0}}).Labelled("zero", "false"), []int{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			got := policytest.Play(t, Kind, "knative"+c.keys, 7300, c.traffic)[0].Steps
			if diff := cmp.Diff(policytest.Steps(c.want...), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRefusalsCountAsTheQueueThatKnativeWouldHave(t *testing.T) {
	play := func(refuses bool) []int {
		overload := policytest.Between(30, 400, 280).On(platform{Capacity: 100, Startup: 1, Refuses: refuses})
		return policytest.Play(t, Kind, "knative", 500, overload)[0].Replicas
	}
	queueing, refusing := play(false), play(true)
	// Both react at the first evaluation, settle at 28 requests at a time over 7, and end at zero.
	if queueing[32] < 4 || refusing[32] < 4 || refusing[32] > queueing[32] {
		t.Errorf("first step to %d with a queue, %d without", queueing[32], refusing[32])
	}
	if diff := cmp.Diff(queueing[300:], refusing[300:]); diff != "" || refusing[300] != 4 || refusing[499] != 0 {
		t.Errorf("settled at %d and ended at %d\n%s", refusing[300], refusing[499], diff)
	}
}

func TestDemandInOneSecond(t *testing.T) {
	for name, c := range map[string]struct {
		limit            float64
		before, inFlight int64
		load             policy.Load
		want             float64
	}{
		"short requests, many at the tick": {0, 6, 11, policy.Load{Finished: 60, Busy: 6}, 6},
		"a queue that is building":         {0, 6, 90, policy.Load{Finished: 100, Busy: 30}, 90},
		"long requests":                    {0, 6, 5, policy.Load{Finished: 2, Busy: 90}, 5},
		"long ones behind a short one":     {0, 2, 1, policy.Load{Finished: 1, Busy: 0.1}, 1},
		"a function's own 429s":            {0, 0, 0, policy.Load{Finished: 900, Refused: 800, Busy: 2}, 2},
		"refusals that slots could serve":  {10, 0, 0, policy.Load{Finished: 70, Refused: 20, Busy: 5}, 7},
		"and those that would queue":       {10, 0, 0, policy.Load{Finished: 300, Refused: 200, Busy: 10}, 10 + 200/2},
	} {
		d := demand{limit: c.limit, lastAt: start - 1, unfinished: c.before}
		seen := policy.Observation{
			Reading:     policy.Reading{Now: start, Span: 1, Load: c.load, InFlight: c.inFlight, Desired: 1, Ready: 1},
			Concurrency: max(c.load.Busy, float64(c.inFlight)),
		}
		if got := d.during(&seen); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestReasons(t *testing.T) {
	want := []string{
		"in panic, which keeps its highest count: 14.00 requests at a time over 6s, at 7 for each replica",
		"in panic, which keeps its highest count: 21.00 requests at a time over 6s, at 7 for each replica",
		"14.00 requests at a time over 1m0s, at 7 for each replica",
		"7.00 requests at a time over 1m0s, at 7 for each replica",
		"no request for 1m0s",
	}
	if diff := cmp.Diff(want, policytest.Play(t, Kind, "knative", 300, policytest.Between(30, 200, 2100))[0].Reasons); diff != "" {
		t.Error(diff)
	}
}

func TestSettings(t *testing.T) {
	for keys, want := range map[string]string{
		"utilisation=70": "a share of at most 1", "window=5s": "6s to 1h", "window=2h": "6s to 1h", "window=0s": "a positive duration",
		"scale-down-delay=2h": "at most 1h", "retention=-1s": "a duration", "target=0": "a positive number",
	} {
		if _, err := policy.ParseSpec("knative:"+keys, []policy.Kind{Kind}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
	for _, value := range Kind.Sweep.Values {
		policytest.Parse(t, Kind, "knative:"+Kind.Sweep.Key+"="+value)
	}
}

func TestSkippingTicksChangesNoStep(t *testing.T) {
	policytest.CheckSkipping(t, Kind, rapid.Custom(func(t *rapid.T) string {
		pick := func(name string, values ...string) string {
			return name + "=" + rapid.SampledFrom(values).Draw(t, name)
		}
		return fmt.Sprintf("knative:%s,%s,%s,%s", pick("window", "60s", "6s", "25s", "3m"), pick("utilisation", "0.7", "1", "0.05"),
			pick("scale-down-delay", "0s", "0s", "1s", "7s", "2m"), pick("retention", "0s", "0s", "11s", "3m"))
	}))
}

func TestIsAskedOnlyWhenSomethingCanChange(t *testing.T) {
	// At first sight, at the call, when its minute is up, and to see that the replica went.
	if got := policytest.Decisions(t, Kind, "knative", 3600, callsAt(31)); got != 4 {
		t.Errorf("asked %d times", got)
	}
}

func TestAllocatesNothing(t *testing.T) {
	policytest.CheckNoAllocation(t, Kind, "knative:scale-down-delay=1m")
}

func BenchmarkKnative(b *testing.B) { policytest.Benchmark(b, Kind, "knative") }
