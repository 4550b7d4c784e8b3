// Package calibrate takes the simulator's times from a live run's folder.
package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/plain"
)

// Times are what one live run measured.
type Times struct {
	functions   map[string]timing.Profile
	pooled      timing.Profile
	description string
}

// Of gives the times of a function that the run had. Exec is unknown if none of its requests succeeded.
func (t *Times) Of(name string) (timing.Profile, bool) {
	profile, had := t.functions[name]
	return profile, had
}

// Pooled gives the times of all the run's starts, stops and requests together.
func (t *Times) Pooled() timing.Profile { return t.pooled }

// Describe says which run the times came from, and their medians.
func (t *Times) Describe() string { return t.description }

// run is a live run's folder.
type run struct {
	dir string
	results.Summary
	// recorded are the arms whose records count.
	recorded []results.Arm
	// names are the functions', in order.
	names []string
}

// FromRun reads the times and memory use of a live run, which may be incomplete.
func FromRun(ctx context.Context, dir string) (*Times, error) {
	r, err := open(dir)
	if err != nil {
		return nil, err
	}
	starts, stops, err := r.readLives(ctx)
	if err != nil {
		return nil, err
	}
	work, err := r.readWork(ctx)
	if err != nil {
		return nil, err
	}
	memory, err := r.readMemoryUse(ctx)
	if err != nil {
		return nil, err
	}

	t := &Times{functions: map[string]timing.Profile{}}
	var execs histogram
	var succeeded int64
	var cpu, sampled float64
	for _, name := range r.names {
		w := work[name]
		t.functions[name] = timing.Profile{
			ColdStart: starts.of(name), Stop: stops.of(name), Exec: w.exec.distribution(), CPUShare: w.share, MemoryUse: memory[name],
		}
		execs.merge(w.exec)
		succeeded += w.succeeded
		if w.share > 0 {
			cpu, sampled = cpu+float64(w.share*w.exec.sum), sampled+w.exec.sum
		}
	}
	t.pooled = timing.Profile{ColdStart: starts.pooled().distribution(), Stop: stops.pooled().distribution(), Exec: execs.distribution()}
	if sampled > 0 {
		t.pooled.CPUShare = cpu / sampled
	}
	if t.pooled.ColdStart == nil && t.pooled.Exec == nil {
		return nil, fmt.Errorf("%s: the run has no times to take: no replica became ready, and no request succeeded", dir)
	}
	t.description = r.describe(starts, succeeded) + " " + medians(t.pooled)
	return t, nil
}

func open(dir string) (*run, error) {
	summary, err := results.ReadSummary(dir)
	if err != nil {
		return nil, err
	}
	if summary.Mode == results.Simulated {
		return nil, fmt.Errorf("%s: the run was simulated, so its times were not measured; give the folder of a 'thaw eval'", dir)
	}
	r := &run{dir: dir, Summary: summary}
	for _, arm := range summary.Arms {
		if arm.Folder != "" {
			r.recorded = append(r.recorded, arm)
			for _, function := range arm.Functions {
				r.names = append(r.names, function.Name)
			}
		}
	}
	if r.recorded == nil {
		return nil, fmt.Errorf("%s: the run has no times to take: no arm has stored its records", dir)
	}
	// Times under a policy's own limits would be taken for those at the deployed ones.
	if asDeployed := slices.DeleteFunc(slices.Clone(r.recorded), resized); len(asDeployed) > 0 {
		r.recorded = asDeployed
	}
	slices.Sort(r.names)
	r.names = slices.Compact(r.names)
	return r, nil
}

func resized(arm results.Arm) bool {
	return slices.ContainsFunc(arm.Functions, func(f results.Function) bool { return f.Resizing != nil && f.Resizing.Resizes > 0 })
}

func (r *run) describe(starts *transitions, requests int64) string {
	which := "a live run"
	if !r.Complete {
		which = "an incomplete live run"
	}
	which += " of " + cmp.Or(r.Scenario.Name, "a scenario")
	if r.Runtime != nil {
		which += " on the " + r.Runtime.Name + " runtime"
	}
	when := ""
	if starts.scored.all.count == 0 {
		when = " during set-up"
	}
	return fmt.Sprintf("Times were measured in %s, on %s: %s%s and %s.",
		which, r.Started.UTC().Format(time.DateOnly), plain.Plural(starts.pooled().count, "start"), when, plain.Plural(requests, "request"))
}

// medians is a sentence on the times that are known.
func medians(p timing.Profile) string {
	var parts []string
	add := func(name string, d timing.Distribution) {
		if d != nil {
			parts = append(parts, name+" was "+roughly(d.Quantile(0.5)).String())
		}
	}
	add("start-up", p.ColdStart)
	add("execution time", p.Exec)
	return "The median " + strings.Join(parts, ", and the median ") + "."
}

// roughly keeps three digits.
func roughly(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
