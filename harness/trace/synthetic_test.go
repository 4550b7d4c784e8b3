package trace

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/internal/durations"
)

func TestSyntheticIsLabelledAndHoldsItsCounts(t *testing.T) {
	opened, err := Synthetic(Selection{})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	if !opened.Synthetic || !strings.Contains(opened.Layout, "synthetic") || len(opened.Functions) != 60 || opened.Length != 12*durations.Day || opened.Step != time.Minute {
		t.Fatalf("got %+v", opened)
	}
	counts, together, timers := syntheticCounts(), make([]int64, syntheticMinutes), 0
	for _, f := range opened.Functions {
		var want Stats
		for minute, count := range counts[f.Name] {
			want.Requests, want.BusiestMinute = want.Requests+int64(count), max(want.BusiestMinute, int64(count))
			together[minute] += int64(count)
		}
		if got := f.Stats(0, opened.Length); got != want || got.BusiestMinute > 10 {
			t.Errorf("%s has %+v, want %+v", f.Name, got, want)
		}
		if f.Trigger == "timer" {
			timers++
		}
	}
	if timers == 0 || timers > len(opened.Functions)/2 {
		t.Errorf("%d functions are timers", timers)
	}
	if at, calls := opened.BusiestMinute(); calls != slices.Max(together) || together[at/time.Minute] != calls {
		t.Errorf("the busiest minute has %d calls at %v, want %d", calls, at, slices.Max(together))
	}
}

func TestSyntheticIsTheSameWhateverTheSeed(t *testing.T) {
	var stats []Stats
	for seed := range uint64(2) {
		opened, err := Synthetic(Selection{Functions: []string{"bursty-12"}, Seed: seed})
		if err != nil {
			t.Fatal(err)
		}
		defer opened.Close()
		stats = append(stats, opened.Functions[0].Stats(0, opened.Length))
	}
	if diff := cmp.Diff(stats[0], stats[1]); diff != "" {
		t.Error(diff)
	}
}

// Counts by the hour have a variance equal to their mean if calls are independent, less if they are regular, and more if they cluster.
func TestSyntheticPatternsAreWhatTheirNamesSay(t *testing.T) {
	counts := syntheticCounts()
	for name, want := range map[string]struct{ perDay, least, most float64 }{
		"timer-02":    {288, 0, 0},
		"drifting-01": {288 / 1.05, 0.01, 0.1},
		"skipping-01": {288 * 0.8, 0.1, 0.3},
		"poisson-20":  {3 * dayMinutes, 0.75, 1.25},
		"daily-10":    {2 * 0.55 * dayMinutes, 10, 40},
		"bursty-12":   {24 * 8 * 2.5, 10, 100},
	} {
		var sum, squares, hours float64
		for hour := range slices.Chunk(counts[name], 60) {
			calls := 0.0
			for _, count := range hour {
				calls += float64(count)
			}
			sum, squares, hours = sum+calls, squares+calls*calls, hours+1
		}
		mean := sum / hours
		if dispersion := (squares/hours - mean*mean) / mean; dispersion < want.least || dispersion > want.most || math.Abs(24*mean/want.perDay-1) > 0.2 {
			t.Errorf("%s has %.0f calls a day with dispersion %.2f, want %+v", name, 24*mean, dispersion, want)
		}
	}
}
