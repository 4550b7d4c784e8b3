package scenario

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/stack"
)

func calls(stream workload.Stream) []workload.Call {
	var all []workload.Call
	next := stream.Open()
	for call, ok := next(); ok; call, ok = next() {
		all = append(all, call)
	}
	return all
}

// scored gives the scored calls, stream after stream, timed from the start of scoring.
func scored(w workload.Workload) []workload.Call {
	var all []workload.Call
	for _, stream := range w.Streams {
		for _, call := range calls(stream) {
			if call.At -= w.History; call.At >= 0 {
				all = append(all, call)
			}
		}
	}
	return all
}

func builtin(name string) *Scenario {
	s := must(Load(name))
	must(s.Select(must(stack.Load("../../stack.yml"))))
	return s
}

func TestRunsSitInTheMiddleOfTheirPeriods(t *testing.T) {
	const ms = time.Millisecond
	for keys, want := range map[string][][]workload.Call{
		"pattern: sequential, invocations: 1": {{
			{At: 2900 * ms}, {At: 2900 * ms, Function: 1}, {At: 6900 * ms, Run: 1}, {At: 6900 * ms, Function: 1, Run: 1},
		}},
		"pattern: parallel, invocations: 2, rate: 2": {
			{{At: 2500 * ms}, {At: 3000 * ms}, {At: 6500 * ms, Run: 1}, {At: 7000 * ms, Run: 1}},
			{{At: 2500 * ms, Function: 1}, {At: 3000 * ms, Function: 1}, {At: 6500 * ms, Function: 1, Run: 1}, {At: 7000 * ms, Function: 1, Run: 1}},
		},
	} {
		w := must(fromText("functions: [a, b]\nhistory: 5s\narrivals: {runs: 1, every: 4s, " + keys + "}")).Workload(1)
		var got [][]workload.Call
		for _, stream := range w.Streams {
			got = append(got, calls(stream))
			if stream.Closed != (len(want) == 1) {
				t.Errorf("%s: Closed is %v", keys, stream.Closed)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || w.Length != 4*time.Second {
			t.Errorf("%s lasts %s: %s", keys, w.Length, diff)
		}
	}
}

var anyArrivals = rapid.Custom(func(t *rapid.T) string {
	draw := func(name string, least, most int) int { return rapid.IntRange(least, most).Draw(t, name) }
	pattern := rapid.SampledFrom([]string{sequential, "parallel, rate: 2.5", "ramp, ramp_up: 2s", poisson}).Draw(t, "pattern")
	if pattern == poisson {
		return fmt.Sprintf("{pattern: poisson, mean_gap: %dms, duration: %ds}", draw("gap", 200, 50_000), draw("duration", 1, 60))
	}
	// Five invocations take two seconds, so the tightest of these fills its period exactly.
	jitter, count := draw("jitter", 0, 5), "invocations"
	if strings.HasPrefix(pattern, ramp) {
		count = "max_invocations"
	}
	return fmt.Sprintf("{pattern: %s, runs: %d, %s: %d, every: %ds, jitter: %ds}",
		pattern, draw("runs", 1, 4), count, draw("invocations", 1, 5), 2+2*jitter+draw("slack", 0, 9), jitter)
})

func TestWorkloadKeepsItsContract(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := fmt.Sprintf("functions: [a, {name: b, arrivals: %s}, c]\narrivals: %s\n", anyArrivals.Draw(t, "own"), anyArrivals.Draw(t, "shared"))
		s := must(fromText(text + fmt.Sprintf("history: %ds", rapid.IntRange(0, 100).Draw(t, "history"))))
		without := must(fromText(text))
		if rapid.Bool().Draw(t, "quick") {
			s.Quick()
			without.Quick()
		}
		seed := rapid.Uint64().Draw(t, "seed")
		w := s.Workload(seed)
		var called []int
		for _, stream := range w.Streams {
			called = append(called, stream.Functions...)
			all, last := calls(stream), time.Duration(0)
			if !slices.Equal(all, calls(stream)) {
				t.Fatal("two cursors differ")
			}
			for _, call := range all {
				if call.At < last || call.At >= w.End() || (call.Run > 0) != (call.At >= w.History) || !slices.Contains(stream.Functions, call.Function) {
					t.Fatalf("%+v follows a call at %s, in %+v", call, last, w)
				}
				last = call.At
			}
		}
		if slices.Sort(called); !slices.Equal(called, []int{0, 1, 2}) || w.Length%time.Second != 0 || w.Length == 0 {
			t.Fatalf("calls %v for %s", called, w.Length)
		}
		if !slices.Equal(scored(w), scored(without.Workload(seed))) {
			t.Fatal("the history moved the scored calls")
		}
	})
}

func TestAWindowKeepsTheFirstPartOfTheSameCalls(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := must(fromText(fmt.Sprintf("functions: [a, {name: b, arrivals: %s}]\narrivals: %s\nhistory: 50s",
			anyArrivals.Draw(t, "own"), anyArrivals.Draw(t, "shared"))))
		whole, window := s.Workload(1), time.Duration(rapid.IntRange(1, 60).Draw(t, "window"))*time.Second
		s.SetWindow(window)
		short := s.Workload(1)
		for i, stream := range whole.Streams {
			want := slices.DeleteFunc(calls(stream), func(call workload.Call) bool { return call.At >= whole.History+window })
			if !slices.Equal(want, calls(short.Streams[i])) || short.Length != min(window, whole.Length) {
				t.Fatalf("stream %d has %v in %s, want %v", i, calls(short.Streams[i]), short.Length, want)
			}
		}
		if err := s.CheckWindow(1); (err == nil) != (window <= whole.Length && len(scored(short)) > 0) {
			t.Fatalf("a window of %s in %s, with %d calls, gives %v", window, whole.Length, len(scored(short)), err)
		}
	})
}

func TestARampSpreadsAUniformCountEvenly(t *testing.T) {
	const runs = 4000
	byRun := map[int][]time.Duration{}
	for _, call := range scored(must(fromText("functions: [a]\narrivals: {pattern: ramp, runs: 4000, max_invocations: 4, ramp_up: 12s, every: 20s}")).Workload(1)) {
		byRun[call.Run] = append(byRun[call.Run], call.At%(20*time.Second))
	}
	var counts [5]float64
	for run := 1; run <= runs; run++ {
		counts[len(byRun[run])]++
		for i, at := range byRun[run] {
			if at != time.Duration(4+12*i/len(byRun[run]))*time.Second {
				t.Fatalf("run %d has calls at %v", run, byRun[run])
			}
		}
	}
	// 110 is four standard deviations.
	if counts[0] > 0 || slices.Min(counts[1:]) < runs/4-110 || slices.Max(counts[1:]) > runs/4+110 {
		t.Errorf("so many runs have 0 to 4 calls: %v", counts)
	}
}

func TestJitterIsSharedUniformAndFreshInTheHistory(t *testing.T) {
	const runs = 4000
	w := must(fromText("functions: [a, b]\nhistory: 40000s\n" +
		"arrivals: {pattern: parallel, runs: 4000, invocations: 1, rate: 1, every: 10s, jitter: 2s}")).Workload(1)
	a, b := calls(w.Streams[0]), calls(w.Streams[1])
	seen := map[time.Duration]bool{}
	var quarters [4]float64
	for i, call := range a {
		moved := call.At - time.Duration(i)*10*time.Second - 4500*time.Millisecond
		if moved.Abs() > 2*time.Second || call.At != b[i].At || seen[moved] {
			t.Fatalf("run %d is moved by %s; the other function's is at %s", i, moved, b[i].At)
		}
		seen[moved] = true
		quarters[(moved+2*time.Second)/time.Second]++
	}
	for _, n := range quarters {
		if math.Abs(n-runs/2) > 160 { // Four standard deviations.
			t.Errorf("the quarters of the range have %v runs", quarters)
		}
	}
}

func TestPoissonGapsAreExponential(t *testing.T) {
	w := must(fromText("functions: [a]\nhistory: 6h\narrivals: {pattern: poisson, mean_gap: 1s, duration: 6h}")).Workload(1)
	var gaps []float64
	var last time.Duration
	for _, call := range calls(w.Streams[0]) {
		gaps, last = append(gaps, (call.At-last).Seconds()), call.At
	}
	slices.Sort(gaps)
	n, distance := float64(len(gaps)), 0.0
	for i, gap := range gaps {
		distance = max(distance, math.Abs(1-math.Exp(-gap)-float64(i)/n))
	}
	// Kolmogorov and Smirnov's bound at 0.1%.
	if distance > 1.95/math.Sqrt(n) || math.Abs(n-43200) > 4*math.Sqrt(43200) {
		t.Errorf("%v gaps are %v from the exponential distribution", n, distance)
	}
}

func TestDrawsGoBySeedAndName(t *testing.T) {
	first := func(functions string, stream int, seed uint64) time.Duration {
		return calls(must(fromText(minimal + "functions: " + functions)).Workload(seed).Streams[stream])[0].At
	}
	if a := first("[a]", 0, 1); a != first("[b, a]", 1, 1) || a == first("[b, a]", 0, 1) || a == first("[a]", 0, 2) {
		t.Error("a function's draws must depend on its name and the seed, and on nothing else")
	}
}

// The digests pin each built-in's traffic: if one changes, published results cannot be reproduced from their seed.
func TestBuiltins(t *testing.T) {
	type traffic struct {
		Requests, QuickRequests int
		Length, QuickLength     time.Duration
		Digest                  string
	}
	got := map[string]traffic{}
	for _, name := range Builtins() {
		s := builtin(name)
		if s.Replay != nil {
			continue
		}
		w := s.Workload(1)
		s.Quick()
		all, quick := scored(w), s.Workload(1)
		type pinnedCall struct {
			At            time.Duration
			Function, Run int
		}
		var pinned []pinnedCall
		for _, call := range all {
			pinned = append(pinned, pinnedCall{call.At, call.Function, call.Run})
		}
		got[s.Name] = traffic{len(all), len(scored(quick)), w.Length, quick.Length, fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, pinned)))}
	}
	want := map[string]traffic{
		"sequential": {5000, 200, 150 * time.Minute, time.Hour, "39089b39"},
		"parallel":   {5000, 200, 150 * time.Minute, time.Hour, "5bd0d859"},
		"burst":      {36000, 3600, time.Hour, time.Hour, "4f757ab0"},
		"random":     {150, 11, 6 * time.Hour, 36 * time.Minute, "be556fbe"},
		"fibonacci":  {2695, 1, 4 * time.Hour, 5 * time.Minute, "e46e2be8"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkCursor(b *testing.B) {
	for name, arrivals := range map[string]string{
		sequential: "runs: 1000, invocations: 1000, every: 1h",
		parallel:   "runs: 1000, invocations: 1000, every: 1h, rate: 20",
		poisson:    "mean_gap: 1s, duration: 10d",
	} {
		b.Run(name, func(b *testing.B) {
			stream := must(fromText("functions: [a]\narrivals: {pattern: " + name + ", " + arrivals + "}")).Workload(1).Streams[0]
			for next := stream.Open(); b.Loop(); {
				if _, ok := next(); !ok {
					next = stream.Open()
				}
			}
		})
	}
}
