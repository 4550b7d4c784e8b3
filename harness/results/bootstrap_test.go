package results_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
)

// simulation gives one function's later cold starts and idle memory at one point.
type simulation func(function int) (cold int64, idle float64)

func alike(cold int64, idle float64) simulation {
	return func(int) (int64, float64) { return cold, idle }
}

// among has a cold start in each of the first few functions, and none in the others.
func among(few int) simulation {
	return func(f int) (int64, float64) {
		if f < few {
			return 1, 1
		}
		return 0, 1
	}
}

// sweep has a curve for each list of simulations, whose first is the arm's own.
func sweep(seed uint64, functions int, policies ...[]simulation) ([]results.Curve, *results.Bootstrap) {
	sample := results.NewSample(seed, functions)
	curves, arms := make([]results.Curve, len(policies)), make([]results.Arm, len(policies))
	for i, simulations := range policies {
		for j, simulate := range simulations {
			var total measure.Measures
			p := sample.Add(results.Point{Policy: fmt.Sprint(i, ":", j)}, func(f int) measure.Measures {
				cold, idle := simulate(f)
				total.ColdStarts, total.IdleGBSeconds = total.ColdStarts+cold, total.IdleGBSeconds+idle
				return measure.Measures{Requests: cold + 2, ColdStarts: cold + 1, FirstCalls: 1, IdleGBSeconds: idle}
			})
			p.Measures = total
			curves[i].Points = append(curves[i].Points, p)
		}
		own := curves[i].Points[0]
		curves[i].Policy, arms[i] = own.Policy, results.Arm{Policy: own.Policy, Measures: own.Measures}
	}
	results.Compare(curves, arms)
	return curves, sample.SetIntervals(curves)
}

func closed(low, high float64) *results.Interval { return &results.Interval{Low: low, High: &high} }

func wantInterval(t interface{ Errorf(string, ...any) }, what string, got, want *results.Interval, margin float64) {
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, margin)); diff != "" {
		t.Errorf("%s: %s", what, diff)
	}
}

// With a cold start in k of n functions, a resample's count is Binomial(n, k/n).
func TestIntervalsAreTheBinomialQuantiles(t *testing.T) {
	for _, c := range []struct {
		functions, groups int
		low, high, margin float64
	}{
		{functions: 100, low: 40, high: 60, margin: 1},
		// Half of n, give or take 1.96 × √n / 2. The functions are in order, which grouping must not preserve.
		{functions: 1600, low: 761, high: 839, margin: 5},
		{functions: 3000, groups: 2000, low: 1446, high: 1554, margin: 7},
		{functions: 40_000, groups: 2000, low: 19_804, high: 20_196, margin: 25},
	} {
		curves, method := sweep(1, c.functions, []simulation{among(c.functions / 2)})
		wantInterval(t, fmt.Sprint(c.functions), curves[0].Points[0].LaterColdStartsInterval, closed(c.low, c.high), c.margin)
		if want := (results.Bootstrap{Functions: c.functions, Called: c.functions, Resamples: 1000, Groups: c.groups}); *method != want {
			t.Errorf("got %+v, want %+v", *method, want)
		}
	}
}

// The baseline's memory is 100 + 2K for K ~ Binomial(100, ½), where the curve has 1,000 − 4K cold starts.
func TestEachResampleIsReadAtItsOwnMemory(t *testing.T) {
	baseline := func(f int) (int64, float64) { return 16, float64(1 + 2*(f%2)) }
	curves, _ := sweep(1, 100, []simulation{baseline}, []simulation{alike(10, 1), alike(6, 3)})
	wantInterval(t, "memory", curves[0].Points[0].IdleInterval, closed(180, 220), 2)
	wantInterval(t, "gain", curves[1].AtBaseline.GainInterval, closed(1600.0/840, 1600.0/760), 0.012)
	wantInterval(t, "the same pair", curves[1].Against[0].GainInterval, curves[1].AtBaseline.GainInterval, 0)
}

func TestUnsettledResamplesOpenAnEnd(t *testing.T) {
	uneven := func(f int) (int64, float64) { return 8, float64(1 + 2*(f%2)) }
	for name, c := range map[string]struct {
		baseline simulation
		curve    []simulation
		want     *results.Interval
	}{
		// Over a third of resamples miss the one function, and 1.8% draw it more than three times.
		"the policy's count can be zero":    {alike(3, 1), []simulation{among(1)}, &results.Interval{Low: 100}},
		"the baseline's count can be zero":  {among(1), []simulation{alike(1, 1)}, closed(0, 0.03)},
		"both can":                          {among(1), []simulation{among(1)}, &results.Interval{}},
		"the curve can start above":         {uneven, []simulation{alike(2, 2), alike(2, 9)}, closed(0, 4)},
		"the curve can end below":           {uneven, []simulation{alike(2, 1), alike(2, 2)}, &results.Interval{Low: 4}},
		"a beaten point reaches the memory": {uneven, []simulation{alike(2, 1), alike(3, 9)}, closed(4, 4)},
		"there is no gain":                  {uneven, []simulation{alike(2, 2.01)}, nil},
	} {
		curves, _ := sweep(2, 100, []simulation{c.baseline}, c.curve)
		wantInterval(t, name, curves[1].AtBaseline.GainInterval, c.want, 0)
		if _, err := (results.Summary{Frontier: curves}).JSON(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTooFewCalledFunctionsHaveNoInterval(t *testing.T) {
	for called, want := range map[int]bool{0: false, 19: false, 20: true} {
		sample := results.NewSample(1, 50)
		p := sample.Add(point(50, 9, 0), func(f int) measure.Measures {
			return measure.Measures{Requests: int64(max(0, called-f)), IdleGBSeconds: 1}
		})
		curves := []results.Curve{{Policy: p.Policy, Points: []results.Point{p}}}
		results.CompareAtBaseline(curves, p.Measures)
		method := sample.SetIntervals(curves)
		got := []bool{method.Resamples > 0, curves[0].Points[0].IdleInterval != nil, curves[0].AtBaseline.GainInterval != nil}
		if slices.Contains(got, !want) || method.Called != called {
			t.Errorf("%d called: %+v, %v", called, method, got)
		}
	}
}

func TestIdenticalFunctionsGiveAPoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		functions := rapid.OneOf(rapid.IntRange(20, 60), rapid.IntRange(20, 2500)).Draw(t, "functions")
		cold, idle := rapid.Int64Range(1, 1e6).Draw(t, "cold"), rapid.Float64Range(0.001, 1e6).Draw(t, "idle")
		curves, _ := sweep(rapid.Uint64().Draw(t, "seed"), functions,
			[]simulation{alike(6*cold, 2*idle)}, []simulation{alike(3*cold, idle), alike(cold, 3*idle)})
		p := curves[0].Points[0]
		wantInterval(t, "cold starts", p.LaterColdStartsInterval, closed(float64(p.ColdStarts), float64(p.ColdStarts)), 0)
		wantInterval(t, "memory", p.IdleInterval, closed(p.IdleGBSeconds, p.IdleGBSeconds), 0)
		wantInterval(t, "gain", curves[1].AtBaseline.GainInterval, closed(3, 3), 0)
	})
}

func TestPairingCancelsWhatPoliciesShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.Int64Range(1, 1e6), 20, 60).Draw(t, "sizes")
		times := func(factor int64) []simulation {
			return []simulation{func(f int) (int64, float64) { return factor * sizes[f], float64(sizes[f]) / 7 }}
		}
		curves, _ := sweep(rapid.Uint64().Draw(t, "seed"), len(sizes), times(5), times(2))
		wantInterval(t, "gain", curves[1].AtBaseline.GainInterval, closed(2.5, 2.5), 0)
		wantInterval(t, "loss", curves[0].Against[0].GainInterval, closed(0.4, 0.4), 0)
	})
}

// population draws functions of log-normal size. At the baseline's mean memory, half-way along the
// curve, the mean cold starts are a quarter of the baseline's.
func population(random *rand.Rand, functions int) (baseline, curve []simulation) {
	sizes := make([]float64, functions)
	for f := range sizes {
		sizes[f] = math.Exp(random.NormFloat64())
	}
	around := func(meanCold, meanIdle float64) simulation {
		cold, idle := make([]int64, functions), make([]float64, functions)
		for f, size := range sizes {
			cold[f], idle[f] = int64(meanCold*size*random.ExpFloat64()+random.Float64()), meanIdle*(0.5+random.Float64())
		}
		return func(f int) (int64, float64) { return cold[f], idle[f] }
	}
	return []simulation{around(40, 2)}, []simulation{around(15, 1), around(5, 3)}
}

func TestCoverageOfAKnownGain(t *testing.T) {
	const trials, truth = 400, 4
	for functions, atLeast := range map[int]float64{20: 0.85, 150: 0.9} {
		random, covered := rand.New(rand.NewPCG(1, 2)), 0.0
		for seed := range uint64(trials) {
			baseline, curve := population(random, functions)
			curves, _ := sweep(seed, functions, baseline, curve)
			if got := curves[1].AtBaseline.GainInterval; got.Low <= truth && (got.High == nil || truth <= *got.High) {
				covered++
			}
		}
		t.Logf("%d functions: %.1f%%", functions, 100*covered/trials)
		if share := covered / trials; share < atLeast || share > 0.98 {
			t.Errorf("%d functions: %v of the intervals hold the true gain", functions, share)
		}
	}
}

func TestOrderMattersNoMoreThanTheSeed(t *testing.T) {
	const functions = 200
	random := rand.New(rand.NewPCG(3, 4))
	baseline, curve := population(random, functions)
	gain := func(seed uint64, order []int) *results.Interval {
		reorder := func(simulate simulation) simulation {
			return func(f int) (int64, float64) { return simulate(order[f]) }
		}
		curves, _ := sweep(seed, functions, []simulation{reorder(baseline[0])}, []simulation{reorder(curve[0]), reorder(curve[1])})
		return curves[1].AtBaseline.GainInterval
	}
	order := random.Perm(functions)
	want := gain(1, order)
	if !cmp.Equal(want, gain(1, order)) || cmp.Equal(want, gain(2, order)) {
		t.Error("the seed does not decide the draw")
	}
	for range 20 {
		wantInterval(t, "shuffled", gain(1, random.Perm(functions)), want, (*want.High-want.Low)/8)
	}
}

func TestColdRateP75(t *testing.T) {
	// Each function has ten requests, but for a count of -1, which stands for one with none.
	for _, c := range []struct {
		cold []int64
		want *float64
	}{
		{[]int64{-1}, nil},
		{[]int64{3}, new(0.3)},
		{[]int64{10, 0, 2, 5}, new(0.5)},
		{[]int64{10, 0, 2, 5, 7}, new(0.7)},
		{[]int64{-1, -1, -1, -1, -1, -1, 1, 4}, new(0.4)},
	} {
		p := results.NewSample(1, len(c.cold)).Add(results.Point{}, func(f int) measure.Measures {
			if c.cold[f] < 0 {
				return measure.Measures{}
			}
			return measure.Measures{Requests: 10, ColdStarts: c.cold[f], FirstCalls: min(1, c.cold[f])}
		})
		if diff := cmp.Diff(c.want, p.ColdRateP75); diff != "" {
			t.Errorf("%v: %s", c.cold, diff)
		}
	}
}

func BenchmarkSweepOf8By14(b *testing.B) {
	policies := make([][]simulation, 8)
	for i := range policies {
		for j := range 14 {
			policies[i] = append(policies[i], func(f int) (int64, float64) { return int64((20 - j) * (f % 9)), float64((j + i + 1) * (f % 7)) })
		}
	}
	for _, functions := range []int{330, 10_000, 75_000} {
		b.Run(fmt.Sprint(functions), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				sweep(1, functions, policies...)
			}
		})
	}
}
