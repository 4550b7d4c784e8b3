// Package calibrate takes the simulator's times from a live run's folder.
package calibrate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/timing"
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

// Describe says in a sentence which run the times came from.
func (t *Times) Describe() string { return t.description }

// run is a live run's folder.
type run struct {
	dir string
	results.Summary
	// recorded are the arms that stored records.
	recorded []results.Arm
	// names are the functions', in order.
	names []string
}

// FromRun reads the times of every arm of a live run, which may be incomplete.
func FromRun(dir string) (*Times, error) {
	r, err := open(dir)
	if err != nil {
		return nil, err
	}
	starts, stops, err := r.readLives()
	if err != nil {
		return nil, err
	}
	work, err := r.readWork()
	if err != nil {
		return nil, err
	}

	t := &Times{functions: map[string]timing.Profile{}}
	var execs histogram
	var succeeded int64
	var cpu, sampled float64
	for _, name := range r.names {
		w := work[name]
		t.functions[name] = timing.Profile{ColdStart: starts.of(name), Stop: stops.of(name), Exec: w.exec.distribution(), CPUShare: w.share}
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
	t.description = r.describe(starts, succeeded)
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
	slices.Sort(r.names)
	r.names = slices.Compact(r.names)
	return r, nil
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
		which, r.Started.UTC().Format(time.DateOnly), counted(starts.pooled().count, "start"), when, counted(requests, "request"))
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
