package tracecmd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/progress"
)

const descriptionFormat = 1

// description is what info says of a trace. What the trace does not know is null.
type description struct {
	Format        int        `json:"format"`
	Name          string     `json:"name"`
	Layout        string     `json:"layout"`
	Credit        string     `json:"credit"`
	Synthetic     bool       `json:"synthetic"`
	Start         *time.Time `json:"start"`
	SpanSeconds   float64    `json:"span_seconds"`
	StepSeconds   float64    `json:"step_seconds"`
	Requests      int64      `json:"requests"`
	BusiestMinute struct {
		Requests  int64   `json:"requests"`
		AtSeconds float64 `json:"at_seconds"`
	} `json:"busiest_minute"`
	PerFunction quantiles `json:"requests_per_function"`
	// MedianDuration is of the functions' means.
	MedianDuration *float64       `json:"median_duration_seconds"`
	Triggers       map[string]int `json:"triggers"`
	Known          struct {
		Durations int `json:"durations"`
		Startups  int `json:"startups"`
		Memory    int `json:"memory"`
	} `json:"known"`
	Notes     []string   `json:"notes"`
	Simulate  string     `json:"simulate"`
	Functions []function `json:"functions"`
}

type quantiles struct {
	Min int64 `json:"min"`
	P25 int64 `json:"p25"`
	P50 int64 `json:"p50"`
	P75 int64 `json:"p75"`
	P99 int64 `json:"p99"`
	Max int64 `json:"max"`
}

type function struct {
	Name            string   `json:"name"`
	Trigger         *string  `json:"trigger"`
	Requests        int64    `json:"requests"`
	BusiestMinute   int64    `json:"busiest_minute"`
	DurationSeconds *float64 `json:"mean_duration_seconds"`
	StartupSeconds  *float64 `json:"mean_startup_seconds"`
	MemoryBytes     *int64   `json:"memory_bytes"`
}

func describe(ctx context.Context, t *trace.Trace) (description, error) {
	d := description{
		Format: descriptionFormat, Name: t.Name, Layout: t.Layout, Credit: t.Credit, Synthetic: t.Synthetic,
		SpanSeconds: t.Length.Seconds(), StepSeconds: t.Step.Seconds(), Triggers: map[string]int{}, Notes: append([]string{}, t.Notes...),
	}
	if !t.Start.IsZero() {
		d.Start = new(t.Start.UTC())
	}
	var requests []int64
	var means []float64
	ctx, task := progress.Begin(ctx, "Counting calls")
	defer task.End()
	for i, f := range t.Functions {
		progress.Report(ctx, i, len(t.Functions))
		if err := ctx.Err(); err != nil {
			return d, err
		}
		stats := f.Stats(0, t.Length)
		duration := stats.MeanExec.Seconds()
		if duration == 0 {
			duration = meanSeconds(f.Profile.Exec)
		}
		if duration > 0 {
			means = append(means, duration)
		}
		described := function{
			Name: f.Name, Requests: stats.Requests, BusiestMinute: stats.BusiestMinute,
			DurationSeconds: known(duration, &d.Known.Durations),
			StartupSeconds:  known(meanSeconds(f.Profile.ColdStart), &d.Known.Startups),
			MemoryBytes:     known(f.Limits.MemoryBytes, &d.Known.Memory),
		}
		if f.Trigger != "" {
			described.Trigger = &f.Trigger
			d.Triggers[f.Trigger]++
		}
		d.Functions, d.Requests, requests = append(d.Functions, described), d.Requests+stats.Requests, append(requests, stats.Requests)
	}
	if slices.Sort(means); len(means) > 0 {
		d.MedianDuration = &means[(len(means)-1)/2]
	}
	slices.Sort(requests)
	nearestRank := func(percent int) int64 { return requests[max(0, (percent*len(requests)+99)/100-1)] }
	d.PerFunction = quantiles{nearestRank(0), nearestRank(25), nearestRank(50), nearestRank(75), nearestRank(99), nearestRank(100)}
	at, calls := t.BusiestMinute()
	d.BusiestMinute.AtSeconds, d.BusiestMinute.Requests = at.Seconds(), calls
	return d, t.Err()
}

// known is nil for zero, and otherwise adds one to the tally.
func known[N int64 | float64](value N, tally *int) *N {
	if value == 0 {
		return nil
	}
	*tally++
	return &value
}

func meanSeconds(times timing.Distribution) float64 {
	if times == nil {
		return 0
	}
	return times.Mean().Seconds()
}

// simulateCommand replays the same selection, with about three quarters of it as history.
func simulateCommand(path string, s trace.Selection, span time.Duration) string {
	if path != SyntheticPath {
		path = pathArgument(path)
	}
	line := "thaw simulate --trace " + path
	if len(s.Functions) > 0 {
		// The flag reads a line of CSV.
		names := slices.Clone(s.Functions)
		for i, name := range names {
			if strings.ContainsAny(name, `",`) {
				names[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
			}
		}
		line += " --functions " + plain.ShellWord(strings.Join(names, ","))
	}
	if s.Sample > 0 {
		line += fmt.Sprintf(" --sample %d --seed %d", s.Sample, s.Seed)
	}
	if s.FirstDay > 0 {
		line += fmt.Sprintf(" --days %d-%d", s.FirstDay, s.LastDay)
	}
	if s.DateOrder != "" {
		line += " --date-order " + s.DateOrder
	}
	unit := time.Second
	for _, larger := range []time.Duration{time.Minute, 10 * time.Minute, time.Hour, durations.Day} {
		if span >= 4*larger {
			unit = larger
		}
	}
	return line + " --history " + durations.Format(min((span*3/4).Round(unit), span-time.Second))
}
