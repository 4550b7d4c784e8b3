package qreplicas

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
	"github.com/thaw/thaw/internal/qlearn"
)

var nearly = cmpopts.EquateApprox(0, 1e-12)

// world drives one scaler, with steps of ten seconds and ten requests a second.
type world struct {
	policy.Scaler
	table    *table
	now      policy.Time
	replicas int
}

func newAgent(t *testing.T, keys string) *agent {
	return policytest.Parse(t, Kind, "q-replicas:step=10s,"+keys).(*agent)
}

func (a *agent) world(function string) *world {
	w := &world{Scaler: a.NewScaler(policy.Function{Name: function, Scaling: policy.Scaling{Min: 1, Max: 20}}), now: policytest.Start, replicas: 1}
	w.table = a.tables[function]
	w.tick(0, policy.Load{}, &policy.Usage{})
	return w
}

func (w *world) tick(later policy.Seconds, load policy.Load, usage *policy.Usage) {
	w.now += later
	w.replicas = w.Decide(policy.Observation{Reading: policy.Reading{
		Now: w.now, Span: max(later, 1), Load: load, Desired: w.replicas, Ready: w.replicas, Usage: usage,
	}}).Replicas
}

// serve plays some seconds in which each replica uses a share of its CPU, and so many of each ten requests fail.
func (w *world) serve(seconds int, cpu float64, failures int64) {
	for range seconds {
		w.tick(1, policy.Load{Started: 10, Finished: 10, Errors: failures}, &policy.Usage{MilliCPU: 1000 * cpu * float64(w.replicas)})
	}
}

// share plays steps in which the replicas share a demand for cores, and fail what they cannot meet.
func (w *world) share(steps int, cores float64) (counts []int) {
	for range steps {
		each := cores / float64(w.replicas)
		w.serve(10, min(each, 1), int64(math.Round(10*max(0, 1-1/each))))
		counts = append(counts, w.replicas)
	}
	return counts
}

func TestRewardsWorkedByHand(t *testing.T) {
	for o, want := range map[outcome]float64{
		{1, 0, 0, 0}:        0.3,
		{2, 0.5, 1, 0}:      0.25 + 0.15 + 0.1,
		{4, 0.75, 0.8, 0.2}: 0.375 + 0.075 + 0.08 + 0.02,
		{3, 0.76, 1, 0}:     0.38 + 0.1 + 0.1 - 1,
		{10, 0.3, 0.5, 0.5}: 0.15 + 0.03 + 0.05,
		{5, 0.6, 0.3, 0.7}:  0.3 + 0.06 + 0.07,
		{6, 0.4, 0.2, 0.8}:  0.2 + 0.05 + 0.08 - 1,
		{1, 1, 0, 1}:        0.5 + 0.3 + 0.1 - 2,
	} {
		if got := o.reward(); !cmp.Equal(got, want, nearly) {
			t.Errorf("%+v earns %v, want %v", o, got, want)
		}
	}
}

func TestABinIncludesItsTop(t *testing.T) {
	for cpu, want := range map[float64]int{0: 20, 0.2: 20, 0.201: 40, 0.4: 40, 0.6: 60, 0.8: 80, 0.801: 100, 1: 100} {
		if got := stateOf(1, cpu).cpu; got != want {
			t.Errorf("%v is in bin %d, want %d", cpu, got, want)
		}
	}
}

func TestUpdatesWorkedByHand(t *testing.T) {
	w := newAgent(t, "max=2,epsilon=0").world("f")
	var counts []int
	for _, step := range []struct {
		cpu      float64
		failures int64
	}{
		{1, 8},   // Only finds the state, 1$100.
		{1, 8},   // Q(1$100, 1) = 0.4 × (0.5 + 0.3 + 0.08 − 2) = −0.448
		{0.5, 0}, // Q(1$100, 2) = 0.4 × (0.25 + 0.15 + 0.1) = 0.2
		{0.5, 0}, // Q(2$60, 2) = 0.2
		{0.6, 1}, // Q(2$60, 2) = 0.6 × 0.2 + 0.4 × (0.3 + 0.15 + 0.09 + 0.01 + 0.3 × 0.2) = 0.364
		{0.9, 0}, // Q(2$60, 2) = 0.6 × 0.364 + 0.4 × (0.45 + 0.15 + 0.1 − 1) = 0.0984
		{0.5, 0}, // Q(2$100, 2) = 0.4 × (0.5 + 0.3 × 0.0984) = 0.211808
	} {
		w.serve(10, step.cpu, step.failures)
		counts = append(counts, w.replicas)
	}
	want := newTable(2)
	copy(want.row(state{1, 100}), []float64{-0.448, 0.2})
	want.row(state{2, 60})[1], want.row(state{2, 100})[1] = 0.0984, 0.211808
	if diff := cmp.Diff(want.values, w.table.values, nearly); diff != "" || !slices.Equal(counts, []int{1, 2, 2, 2, 2, 2, 2}) {
		t.Errorf("counts %v; %s", counts, diff)
	}
	if got, want := w.Reason(), "the last step had a count of 2, 50% CPU and 0% failures; a count of 2 has the best value"; got != want {
		t.Errorf("the reason is %q", got)
	}
}

func TestCPUIsAveragedOverTheTimeWithRequests(t *testing.T) {
	w := newAgent(t, "epsilon=0").world("f")
	w.serve(4, 0.5, 0)
	// Only the first two of these idle ticks can be the gauge trailing.
	for range 6 {
		w.tick(1, policy.Load{}, &policy.Usage{MilliCPU: 100})
	}
	if got := w.Reason(); !strings.Contains(got, " 55% CPU") {
		t.Error(got)
	}
}

// With 2.1 cores of demand, counts 1 to 5 earn −0.15, −0.25, 0.55, 0.4375 and 0.37 whatever came before.
func TestFindsTheOptimalValuesOfASmallEnvironment(t *testing.T) {
	w := newAgent(t, "max=5,epsilon=1").world("f")
	w.share(3000, 2.1)
	var want qlearn.Row
	for _, reward := range []float64{-0.15, -0.25, 0.55, 0.4375, 0.37} {
		want = append(want, reward+0.3*0.55/(1-0.3))
	}
	for _, s := range []state{{1, 100}, {2, 100}, {3, 80}, {4, 60}, {5, 60}} {
		if diff := cmp.Diff(want, w.table.row(s), cmpopts.EquateApprox(0, 1e-6)); diff != "" {
			t.Errorf("%+v: %s", s, diff)
		}
	}
}

func TestSettlesOnTheBestCountWithThePapersSettings(t *testing.T) {
	for seed := 1; seed <= 5; seed++ {
		w := newAgent(t, fmt.Sprint("max=5,seed=", seed)).world("f")
		w.share(20_000, 2.1)
		// A random choice is another count four times in five, so 96% is the most to expect.
		others := slices.DeleteFunc(w.share(2000, 2.1), func(count int) bool { return count == 3 })
		if len(others) < 50 || len(others) > 120 {
			t.Errorf("seed %d: %d of 2000 steps had another count than 3", seed, len(others))
		}
	}
}

func TestATieGoesToTheSmallestChange(t *testing.T) {
	row := qlearn.Row{0, 0, -1, 0, -1, -1, 0, 9}
	for current, want := range []int{0, 1, 3, 3, 3, 6, 6} {
		if got := nearestBest(row, qlearn.Between(0, 6), current); got != want {
			t.Errorf("from %d to %d, want %d", current, got, want)
		}
	}
}

func TestAStepTeachesOnlyIfItWasSeenAtOneCount(t *testing.T) {
	busy := policy.Load{Started: 1, Finished: 1}
	for name, c := range map[string]struct {
		play     func(*world)
		credited int
		reason   string
	}{
		"whole":               {func(w *world) { w.serve(10, 0.5, 0) }, 1, "best value"},
		"a missed tick":       {func(w *world) { w.tick(2, busy, &policy.Usage{}); w.serve(8, 0.5, 0) }, 1, "best value"},
		"changed at once":     {func(w *world) { w.replicas = 4; w.serve(10, 0.5, 0) }, 4, "best value"},
		"changed halfway":     {func(w *world) { w.serve(5, 0.5, 0); w.replicas = 4; w.serve(5, 0.5, 0) }, 0, "count of 4 has"},
		"changed, until then": {func(w *world) { w.replicas = 4; w.serve(5, 0.5, 0) }, 0, "someone else"},
		"taken past the max":  {func(w *world) { w.replicas = 15; w.serve(1, 0.5, 0) }, 0, "between 1 and 10"},
		"mostly missed":       {func(w *world) { w.tick(8, busy, &policy.Usage{}); w.serve(2, 0.5, 0) }, 0, "no CPU"},
		"no CPU":              {func(w *world) { w.tick(10, policy.Load{}, nil) }, 0, "no CPU"},
		"the clock leaps":     {func(w *world) { w.serve(1, 0.5, 0); w.tick(3600, policy.Load{}, &policy.Usage{}) }, 0, "best value"},
	} {
		w := newAgent(t, "epsilon=0").world("f")
		w.serve(10, 0.5, 0)
		c.play(w)
		credited := 1 + slices.IndexFunc(w.table.row(state{1, 60}), func(value float64) bool { return value != 0 })
		if credited != c.credited || !strings.Contains(w.Reason(), c.reason) {
			t.Errorf("%s: credits a count of %d, and says %q", name, credited, w.Reason())
		}
	}
}

func TestHoldsTheCountWithoutCPUFigures(t *testing.T) {
	traffic := policytest.Between(0, 3000, 500).On(policytest.Platform{Resized: map[int]int{100: 4}})
	if got := policytest.Play(t, Kind, "q-replicas:epsilon=1", 3600, traffic)[0]; len(got.Steps) > 0 || got.Replicas[3599] != 4 {
		t.Errorf("took the steps %v", got.Steps)
	}
}

func TestTriesJustTheCountsThatTheLabelsAndItsMaxAllow(t *testing.T) {
	for labels, want := range map[[2]string][]int{{"1", "20"}: {1, 2, 3, 4, 5, 6}, {"2", "4"}: {2, 3, 4}, {"8", "9"}: {8}} {
		traffic := policytest.Between(0, 500, 50).On(policytest.Platform{MilliCPU: 1000}).Labelled("min", labels[0], "max", labels[1])
		counts := policytest.Play(t, Kind, "q-replicas:max=6,step=5s,epsilon=1", 1000, traffic)[0].Replicas
		if got := slices.Compact(slices.Sorted(slices.Values(counts))); !slices.Equal(got, want) {
			t.Errorf("within %v it tried %v", labels, got)
		}
	}
}

func TestDrawsGoBySeedAndNameInAnyOrder(t *testing.T) {
	alone := func(keys, function string) []int {
		return newAgent(t, "epsilon=0.5,"+keys).world(function).share(100, 2)
	}
	together := newAgent(t, "epsilon=0.5")
	var running sync.WaitGroup
	for _, function := range []string{"c", "b", "a"} {
		w, want := together.world(function), alone("seed=1", function)
		running.Go(func() {
			if !slices.Equal(w.share(100, 2), want) {
				t.Errorf("%s is swayed by the others", function)
			}
		})
	}
	running.Wait()
	if a := alone("seed=1", "a"); slices.Equal(a, alone("seed=2", "a")) || slices.Equal(a, alone("seed=1", "b")) {
		t.Error("another seed or name must give other draws")
	}
}

func TestSettings(t *testing.T) {
	for keys, want := range map[string]string{
		"max=0": "from 1 to 64", "max=65": "from 1 to 64", "step=1s": "from 5s to 24h", "step=0s": "a positive duration",
		"gamma=1": "less than 1", "alpha=40": "from 0 to 1", "epsilon=5%": "from 0 to 1", "seed=x": "a whole number",
	} {
		if _, err := policy.ParseSpec("q-replicas:"+keys, []policy.Kind{Kind}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", keys, err, want)
		}
	}
}

func TestSkippingTicksChangesNoStep(t *testing.T) {
	policytest.CheckSkipping(t, Kind, rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("q-replicas:step=%s,epsilon=%s", rapid.SampledFrom([]string{"5m", "5s", "31s"}).Draw(t, "step"),
			rapid.SampledFrom([]string{"0.05", "0", "0.5"}).Draw(t, "epsilon"))
	}))
}

func TestAnIdleStepCountsThoughItEndsWithNoReplica(t *testing.T) {
	// In the second step the scaler is asked only at the last tick, which has no CPU figure.
	traffic := policytest.Between(0, 0, 0).On(policytest.Platform{MilliCPU: 1000, Resized: map[int]int{10: 0}})
	reasons := policytest.Play(t, Kind, "q-replicas:step=5s,epsilon=0", 11, traffic)[0].Reasons
	if len(reasons) != 1 || !strings.Contains(reasons[0], "the last step had a count of 1") {
		t.Errorf("got %q", reasons)
	}
}

func TestIsAskedOnlyWhenSomethingCanChange(t *testing.T) {
	// At first sight, at the call, twice for a gauge that trails it, and as each of eleven steps ends.
	if got := policytest.Decisions(t, Kind, "q-replicas:epsilon=0", 3600, policytest.Between(30, 31, 1).On(policytest.Platform{MilliCPU: 1000})); got != 15 {
		t.Errorf("asked %d times", got)
	}
}

func TestAllocatesNothing(t *testing.T) { policytest.CheckNoAllocation(t, Kind, name) }

func BenchmarkQReplicas(b *testing.B) { policytest.Benchmark(b, Kind, name) }
