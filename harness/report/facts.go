package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

func facts(s results.Summary) []entry {
	list := slices.Concat(runFacts(s), traceFacts(s.Trace))
	if r := s.Runtime; r != nil {
		text := r.Title()
		if len(r.Unenforced) > 0 {
			text += "; could not enforce " + strings.Join(r.Unenforced, ", ")
		}
		list = append(list, entry{"Runtime", text})
	}
	history := "with no history"
	if s.Scenario.HistorySeconds > 0 {
		history = "after " + span(s.Scenario.HistorySeconds) + " of simulated history"
	}
	list = append(list,
		entry{"Scored", fmt.Sprintf("%s, %s; SLO %s", span(s.Scenario.ScoredSeconds), history, span(s.Scenario.SLOSeconds))},
		entry{"Run", fmt.Sprintf("seed %d, Thaw %s, %s", s.Seed, s.Version, date(s.Started))},
		entry{"Machine", machine(s.Machine)},
	)
	if n := len(s.Repeats); n > 0 {
		list = append(list, entry{"Repeats", fmt.Sprintf("%d, each with arrivals of its own and the policies in shuffled order. Figures are totals over them.", n)})
	}
	if lag, known := worstLag(s.Arms); known {
		list = append(list, entry{"Send lag", "p99 of " + number(lag*1000) + " ms behind schedule, in the worst arm"})
	}
	if names := emulated(s.Arms); len(names) > 0 {
		list = append(list, entry{"Emulated", strings.Join(names, ", ") + ": Thaw's rendering, not the original code"})
	}
	for _, note := range s.Notes {
		list = append(list, entry{"Note", note})
	}
	return list
}

// runFacts say where the arms of a joined comparison came from.
func runFacts(s results.Summary) []entry {
	if len(s.Runs) < 2 {
		return nil
	}
	var list []entry
	for i, run := range s.Runs {
		var policies []string
		for _, a := range s.Arms {
			if a.Run == i+1 {
				policies = append(policies, a.Policy)
			}
		}
		own := results.Summary{Mode: run.Mode, Scenario: results.Scenario{Name: run.Scenario, Quick: run.Quick}, Trace: &results.Trace{Synthetic: run.Synthetic}}
		list = append(list, entry{fmt.Sprintf("Run %d", i+1), fmt.Sprintf("%s, from %s. %s; seed %d, %s.",
			cmp.Or(strings.Join(policies, ", "), "No policy"), run.Name, title(own), run.Seed, date(run.Started))})
	}
	return append(list, entry{"Baseline", "The first policy of run 1. The lines below describe that run."})
}

func date(at time.Time) string { return at.UTC().Format("2006-01-02 15:04 UTC") }

func traceFacts(t *results.Trace) []entry {
	if t == nil {
		return nil
	}
	text := fmt.Sprintf("%s: %s, %s.", t.Name, t.Layout, plain.Plural(t.Functions, "function"))
	if t.Synthetic {
		text += " SYNTHETIC: made up, not recorded."
	}
	if t.StepSeconds > 0 {
		text += fmt.Sprintf(" It counts calls in steps of %s, so each was placed at random within its step.", span(t.StepSeconds))
	}
	list := []entry{{"Trace", text}}
	if t.Credit != "" {
		list = append(list, entry{"Credit", t.Credit})
	}
	return list
}

func machine(m results.Machine) string {
	parts := []string{m.OS + "/" + m.Arch}
	if m.CPU != "" {
		parts = append(parts, m.CPU)
	}
	parts = append(parts, plain.Plural(m.Cores, "core"))
	if m.MemoryBytes > 0 {
		parts = append(parts, fmt.Sprintf("%.1f GiB", float64(m.MemoryBytes)/(1<<30)))
	}
	return strings.Join(parts, ", ")
}

func worstLag(arms []results.Arm) (p99 float64, known bool) {
	for _, a := range arms {
		if a.SendLag != nil && a.Unlike == nil {
			p99, known = max(p99, a.SendLag.P99), true
		}
	}
	return p99, known
}
