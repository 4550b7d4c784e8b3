package results_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
)

// point has three first calls on top of its later cold starts.
func point(idle float64, later int64, wait float64) results.Point {
	return results.Point{
		Policy:   fmt.Sprint("p:idle=", idle),
		Measures: measure.Measures{IdleGBSeconds: idle, ColdStarts: later + 3, FirstCalls: 3, WaitSeconds: wait},
	}
}

func readAt(baseline results.Point, points ...results.Point) results.Reading {
	curves := []results.Curve{{Points: points}}
	results.CompareAtBaseline(curves, baseline.Measures)
	return *curves[0].AtBaseline
}

func TestReadings(t *testing.T) {
	failing := point(300, 10, 20)
	failing.Failed = 8
	curve := []results.Point{point(100, 50, 100), point(150, 60, 1), failing, point(900, 10, 0)}
	for name, c := range map[string]struct {
		baseline results.Point
		want     results.Reading
	}{
		"between two, past a beaten point": {point(150, 120, 80), results.Reading{
			Memory: results.SameMemory, IdleGBSeconds: 150, From: []string{"p:idle=100", "p:idle=300"},
			ColdStarts: 40, BaselineColdStarts: 120, Gain: new(3.0), WaitSeconds: 80, Failed: 2, FailsMore: true,
		}},
		"a loss, on a point": {point(100, 25, 99), results.Reading{
			Memory: results.SameMemory, IdleGBSeconds: 100, From: []string{"p:idle=100"},
			ColdStarts: 50, BaselineColdStarts: 25, Gain: new(0.5), WaitSeconds: 100, WaitsLonger: true,
		}},
		"needs more": {point(99, 500, 100), results.Reading{
			Memory: results.MoreMemory, IdleGBSeconds: 100, From: []string{"p:idle=100"}, ColdStarts: 50, BaselineColdStarts: 500, WaitSeconds: 100,
		}},
		"uses less, against none": {point(500, 0, 20), results.Reading{
			Memory: results.LessMemory, IdleGBSeconds: 300, From: []string{"p:idle=300"}, ColdStarts: 10, WaitSeconds: 20, Failed: 8, FailsMore: true,
		}},
	} {
		if diff := cmp.Diff(c.want, readAt(c.baseline, curve...)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestInterpolation(t *testing.T) {
	anyPoint := rapid.Custom(func(t *rapid.T) results.Point {
		idle := rapid.OneOf(rapid.Float64Range(0, 1e9), rapid.SampledFrom([]float64{0, 1, 2, 3, 4})).Draw(t, "idle")
		return point(idle, rapid.Int64Range(0, 1000).Draw(t, "cold"), rapid.Float64Range(0, 1e6).Draw(t, "wait"))
	})
	rapid.Check(t, func(t *rapid.T) {
		points, baseline := rapid.SliceOfN(anyPoint, 1, 15).Draw(t, "points"), anyPoint.Draw(t, "baseline")
		r := readAt(baseline, points...)

		// The fewest cold starts of any point within the baseline's memory, and of any at all.
		affordable, fewest, leastIdle := math.Inf(1), math.Inf(1), math.Inf(1)
		for _, p := range points {
			cold := float64(p.ColdStarts - p.FirstCalls)
			fewest, leastIdle = min(fewest, cold), min(leastIdle, p.IdleGBSeconds)
			if p.IdleGBSeconds <= baseline.IdleGBSeconds {
				affordable = min(affordable, cold)
			}
		}
		if r.ColdStarts > affordable || r.ColdStarts < fewest {
			t.Fatalf("%v cold starts, outside %v to %v", r.ColdStarts, fewest, affordable)
		}
		if tooDear := leastIdle > baseline.IdleGBSeconds; tooDear != (r.Memory == results.MoreMemory) ||
			tooDear && (r.Gain != nil || r.IdleGBSeconds != leastIdle) || !tooDear && r.IdleGBSeconds > baseline.IdleGBSeconds {
			t.Fatalf("%+v, with a least idle memory of %v", r, leastIdle)
		}
		if _, err := (results.Summary{Frontier: []results.Curve{{AtBaseline: &r}}}).JSON(); err != nil {
			t.Fatal(err)
		}

		beaten := rapid.SampledFrom(points).Draw(t, "beaten")
		beaten.IdleGBSeconds += rapid.Float64Range(0, 10).Draw(t, "dearer")
		beaten.ColdStarts++
		shuffled := rapid.Permutation(append(slices.Clone(points), beaten)).Draw(t, "order")
		if diff := cmp.Diff(r, readAt(baseline, shuffled...)); diff != "" {
			t.Fatalf("order, or a beaten point, mattered: %s", diff)
		}

		baseline.IdleGBSeconds += rapid.Float64Range(0, 1e9).Draw(t, "more")
		if richer := readAt(baseline, points...); richer.ColdStarts > r.ColdStarts {
			t.Fatalf("more memory gave %v cold starts for %v", richer.ColdStarts, r.ColdStarts)
		}
	})
}

func TestAStraightCurveIsReadExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		points := []results.Point{point(0, 3000, 0), point(1000, 0, 500)}
		for _, idle := range rapid.SliceOf(rapid.Int64Range(0, 1000)).Draw(t, "idle") {
			points = append(points, point(float64(idle), 3000-3*idle, float64(idle)/2))
		}
		memory := rapid.Float64Range(0, 1000).Draw(t, "memory")
		r := readAt(point(memory, 1, 0), points...)
		if math.Abs(r.ColdStarts-(3000-3*memory)) > 1e-9 || math.Abs(r.WaitSeconds-memory/2) > 1e-9 {
			t.Fatalf("%+v", r)
		}
	})
}

func TestFrontierCSV(t *testing.T) {
	first := point(1234567.25, 50, 0.5)
	first.Value, first.Latency = "-1m", &measure.Latency{P50: 0.1, P95: 0.2, P99: 0.3, Max: 0.4}
	first.ColdRateP75 = new(0.125)
	first.LaterColdStartsInterval, first.IdleInterval = &results.Interval{Low: 41, High: new(62.0)}, &results.Interval{Low: 1e6, High: new(1500000.5)}
	folder := newFolder(t)
	must(t, folder.WriteFrontier([]results.Curve{{}, {Policy: "p:a=1,b=2", Key: "idle", Points: []results.Point{first, point(2e6, 50, 0)}}}))
	want := `arm,policy,key,value,spec,best,idle_gb_seconds,cold_starts,first_calls,cold_events,wait_seconds,requests,failed,queued,slo_violations,replica_starts,replica_seconds,latency_seconds.p50,latency_seconds.p95,latency_seconds.p99,latency_seconds.max,cold_rate_p75,later_cold_starts,later_cold_starts_low,later_cold_starts_high,idle_gb_seconds_low,idle_gb_seconds_high
2,"p:a=1,b=2",idle,'-1m,p:idle=1.23456725e+06,1,1234567.25,53,3,0,0.5,0,0,0,0,0,0,0.1,0.2,0.3,0.4,0.125,50,41,62,1000000,1500000.5
2,"p:a=1,b=2",idle,,p:idle=2e+06,0,2000000,53,3,0,0,0,0,0,0,0,0,,,,,,50,,,,
`
	if diff := cmp.Diff(want, read(t, folder.Path(), "frontier.csv")); diff != "" {
		t.Error(diff)
	}
}
