package results_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
)

func idleRatio(own, base []float64) results.Ratio {
	arms := make([]results.Arm, 2)
	for i, values := range [][]float64{base, own} {
		for _, value := range values {
			arms[i].Turns = append(arms[i].Turns, results.Turn{Measures: measure.Measures{IdleGBSeconds: value}})
		}
	}
	results.SetRatios(arms)
	return arms[1].Ratios["idle_gb_seconds"]
}

func holds(interval results.Interval, value float64) bool {
	return interval.Low <= value && (interval.High == nil || value <= *interval.High)
}

func poisson(random *rand.Rand, mean float64) (count float64) {
	for at := random.ExpFloat64(); at < mean; at += random.ExpFloat64() {
		count++
	}
	return count
}

func TestRepeatCoverage(t *testing.T) {
	const trials = 2000
	for _, repeats := range []int{2, 3, 5, 10, 30} {
		for _, truth := range []float64{0.2, 1} {
			random := rand.New(rand.NewPCG(1, uint64(repeats)))
			var held, differed float64
			for range trials {
				var own, base []float64
				for range repeats {
					// A repeat's traffic is busier or quieter for both arms.
					mean := 50 * math.Exp(0.3*random.NormFloat64())
					own, base = append(own, poisson(random, truth*mean)), append(base, poisson(random, mean))
				}
				ratio := idleRatio(own, base)
				if holds(ratio.Interval, truth) {
					held++
				}
				if ratio.Differs {
					differed++
				}
			}
			t.Logf("%d repeats, a ratio of %v: held in %.1f%%, and called different in %.1f%%", repeats, truth, 100*held/trials, 100*differed/trials)
			if held < 0.93*trials || held > 0.97*trials && repeats > 2 || truth == 1 && differed > 0.07*trials || truth < 1 && repeats >= 5 && differed < 0.9*trials {
				t.Error("that is out of bounds")
			}
		}
	}
}

func TestAnIntervalHoldsItsRatio(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 12).Draw(t, "repeats")
		counts := rapid.SliceOfN(rapid.Map(rapid.IntRange(0, 40), func(i int) float64 { return float64(i) }), n, n)
		ratio := idleRatio(counts.Draw(t, "own"), counts.Draw(t, "base"))
		if ratio.Value != nil && (!holds(ratio.Interval, *ratio.Value) || ratio.Low < 0) {
			t.Fatalf("%v is in %v to %v, and differs is %v", *ratio.Value, ratio.Low, ratio.High, ratio.Differs)
		}
	})
}

func TestASteadyBaselineGivesThePlainTInterval(t *testing.T) {
	// The mean is 20 and its standard error 10/√3.
	ratio, reach := idleRatio([]float64{10, 20, 30}, []float64{1, 1, 1}), 4.303*10/math.Sqrt(3)
	if ratio.Low != 0 || math.Abs(*ratio.High-20-reach) > 1e-9 {
		t.Errorf("got %v to %v", ratio.Low, *ratio.High)
	}
}

func TestFewColdEventsAreNotEnough(t *testing.T) {
	cold := func(starts, events int64) measure.Measures {
		return measure.Measures{ColdStarts: starts, ColdEvents: events}
	}
	for _, c := range []struct {
		a, b measure.Measures
		want bool
	}{
		{cold(0, 0), cold(0, 0), false}, {cold(0, 0), cold(5, 5), false}, {cold(0, 0), cold(6, 6), true},
		{cold(0, 0), cold(500, 2), false}, {cold(4, 4), cold(50, 50), true}, {cold(970, 970), cold(1000, 1000), false},
	} {
		if got := results.EnoughColdStarts(c.a, c.b); got != c.want || results.EnoughColdStarts(c.b, c.a) != got {
			t.Errorf("%d against %d: got %v", c.a.ColdStarts, c.b.ColdStarts, got)
		}
	}
}

func TestALimitHoldsForEachRepeatAndARatioForTheTotals(t *testing.T) {
	arm := func(first, second int64) results.Arm {
		return results.Arm{Complete: true, Measures: measure.Measures{ColdStarts: first + second}, Turns: []results.Turn{
			{Measures: measure.Measures{ColdStarts: first}}, {Measures: measure.Measures{ColdStarts: second}},
		}}
	}
	checks := results.CheckThresholds([]measure.Threshold{{Measure: "cold_starts", Max: new(5.0)}, {Measure: "cold_starts", MaxRatio: new(0.7)}},
		[]results.Arm{arm(5, 5), arm(0, 6)})
	for i, want := range []results.Outcome{results.Met, results.Missed, results.Met} {
		if checks[i].Outcome != want {
			t.Errorf("check %d is %+v", i, checks[i])
		}
	}
}
