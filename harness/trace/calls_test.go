package trace

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/workload"
)

func fromCounts(t interface{ Fatal(...any) }, step time.Duration, counts map[string][]int, selection Selection) *Trace {
	trace, err := traceOfCounts("counts", step, counts, selection)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func someCounts(t *rapid.T, least, most int) []int {
	return append(rapid.SliceOfN(rapid.IntRange(0, 3*batch), least, most).Draw(t, "counts"), 1)
}

func TestEveryCallIsInItsStepAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		step, want := time.Duration(rapid.IntRange(1, 86400).Draw(t, "step"))*time.Second, someCounts(t, 0, 20)
		trace := fromCounts(t, step, map[string][]int{"f": want}, Selection{})
		seed, until := rapid.Uint64().Draw(t, "seed"), time.Duration(rapid.Int64Range(0, int64(trace.Length)).Draw(t, "until"))
		got, before := make([]int, len(want)), time.Duration(0)
		early := trace.Functions[0].Calls(seed, 7, until)
		for _, call := range allCalls(trace.Functions[0], seed) {
			if call.At < before {
				t.Fatalf("%s follows %s", call.At, before)
			}
			got[call.At/step]++
			before = call.At
			if same, ok := early(); ok != (call.At < until) || ok && same != (workload.Call{At: call.At, Function: 7, Run: 1}) {
				t.Fatalf("until %s, got %+v and %t for %+v", until, same, ok, call)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestNothingElseMovesACall(t *testing.T) {
	const step = 6 * time.Hour
	rapid.Check(t, func(t *rapid.T) {
		seed, second := rapid.Uint64().Draw(t, "seed"), someCounts(t, 3, 3)
		among := func(selection Selection) *Trace {
			counts := slices.Concat(someCounts(t, 3, 3), second, someCounts(t, 0, 5))
			return fromCounts(t, step, map[string][]int{"f": counts, "other": someCounts(t, 0, 9)}, selection)
		}
		var want []workload.Call
		for _, call := range allCalls(among(Selection{}).Functions[0], seed) {
			if call.At -= day; call.At >= 0 && call.At < day {
				want = append(want, call)
			}
		}
		if got := allCalls(among(Selection{Functions: []string{"f"}, FirstDay: 2, LastDay: 2}).Functions[0], seed); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSeedsNamesAndStepsDrawApart(t *testing.T) {
	counts := slices.Repeat([]int{1}, 200)
	seen := map[time.Duration]bool{}
	for _, f := range fromCounts(t, time.Minute, map[string][]int{"f": counts, "g": counts}, Selection{}).Functions {
		for _, call := range append(allCalls(f, 1), allCalls(f, 2)...) {
			seen[call.At%time.Minute] = true
		}
	}
	if len(seen) != 4*len(counts) {
		t.Errorf("only %d of %d places differ", len(seen), 4*len(counts))
	}
}

// TestCallsAreSortedUniforms checks the calls together, by Kolmogorov and Smirnov's test at the 0.1% level, and each
// call's spread from step to step, which calls that were merely evenly spaced would lack.
func TestCallsAreSortedUniforms(t *testing.T) {
	const steps = 2000
	for _, n := range []int{1, 2, batch, batch + 1, 150} {
		trace := fromCounts(t, time.Second, map[string][]int{"f": slices.Repeat([]int{n}, steps)}, Selection{})
		var places []float64
		squares := make([]float64, n)
		for i, call := range allCalls(trace.Functions[0], 1) {
			places = append(places, (call.At % time.Second).Seconds())
			squares[i%n] += math.Pow(places[i]-float64(i%n+1)/float64(n+1), 2)
		}
		for k, sum := range squares {
			mean := float64(k+1) / float64(n+1)
			if ratio := sum / steps / (mean * (1 - mean) / float64(n+2)); math.Abs(ratio-1) > 0.2 {
				t.Errorf("call %d of %d has %.2f times the variance of that order statistic", k+1, n, ratio)
			}
		}
		slices.Sort(places)
		total, distance := float64(len(places)), 0.0
		for i, place := range places {
			distance = max(distance, math.Abs(place-(float64(i)+0.5)/total))
		}
		if distance > 1.95/math.Sqrt(total) {
			t.Errorf("%d calls a step are %g from uniform", n, distance)
		}
	}
}

func TestStats(t *testing.T) {
	calls := openPath(t, saveTable(t, "time,function,duration\n10,f,1\n59,f,\n60,f,2\n61,f,6\n119,f,\n"), Selection{}).Functions[0]
	steps := openPath(t, saveTable(t, "time,function,count,duration\n0,f,1,4\n30,f,3,8\n60,f,2,\n"), Selection{}).Functions[0]
	long := fromCounts(t, 5*time.Minute, map[string][]int{"f": {11}}, Selection{}).Functions[0]
	const s = time.Second
	for _, c := range []struct {
		f           *Function
		from, until time.Duration
		want        Stats
	}{
		{calls, 0, 120 * s, Stats{5, 3, 3 * s, 6 * s}},
		{calls, 59 * s, 61 * s, Stats{2, 1, 2 * s, 2 * s}},
		{steps, 0, 90 * s, Stats{6, 4, 7 * s, 8 * s}},
		{steps, 30 * s, 89 * s, Stats{3, 3, 8 * s, 8 * s}},
		{steps, 89 * s, 90 * s, Stats{2, 2, 0, 0}},
		{long, 0, day, Stats{11, 3, 0, 0}},
	} {
		if got := c.f.Stats(c.from, c.until); got != c.want {
			t.Errorf("from %s to %s: got %+v, want %+v", c.from, c.until, got, c.want)
		}
	}
}

func TestBadListsOfCounts(t *testing.T) {
	for step, counts := range map[time.Duration][]int{0: {1}, time.Second: {-1}, time.Minute: {0}, day: slices.Repeat([]int{1}, 400)} {
		if _, err := traceOfCounts("counts", step, map[string][]int{"f": counts}, Selection{}); err == nil {
			t.Errorf("took %v in steps of %s", counts, step)
		}
	}
}
