package report

import (
	"fmt"
	"maps"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

// Marks follow a policy's name in a table, and the footnote explains them.
const (
	emulatedMark   = "*"
	incompleteMark = "†"
	boundMark      = "‡"
	otherRunMark   = "§"
)

// arm is a policy's result under the name that one report gives it.
type arm struct {
	results.Arm
	// name is the SPEC, with the arm's number in front if it had to be shortened or occurs twice.
	name      string
	shortened bool
	// functions has only those that the report lists.
	functions map[string]*measure.Measures
}

func newArms(stored []results.Arm, listed []string, fit func(spec string) string) []arm {
	blank := make(map[string]*measure.Measures, len(listed))
	for _, name := range listed {
		blank[name] = nil
	}
	uses := map[string]int{}
	for _, a := range stored {
		uses[a.Policy]++
	}
	arms := make([]arm, len(stored))
	for i, a := range stored {
		arms[i] = arm{Arm: a, name: a.Policy, functions: maps.Clone(blank)}
		if spec := plain.Printable(a.Policy); fit(spec) != spec || uses[a.Policy] > 1 {
			numbered := fmt.Sprintf("[%d] %s", i+1, spec)
			arms[i].name = fit(numbered)
			arms[i].shortened = arms[i].name != numbered
		}
		for f := range a.Functions {
			if _, isListed := blank[a.Functions[f].Name]; isListed {
				arms[i].functions[a.Functions[f].Name] = &a.Functions[f].Measures
			}
		}
	}
	return arms
}

// started is false for an arm that stopped before it measured anything. Its zeros are not results.
func (a arm) started() bool { return a.Complete || a.Measures != measure.Measures{} }

// comparable is false for an arm that no ratio or chart may set beside the others.
func (a arm) comparable() bool { return a.Complete && a.Unlike == nil }

// label is the arm's name in a table.
func (a arm) label() string { return a.marked(a.name) }

func (a arm) marked(label string) string {
	if a.Emulated {
		label += emulatedMark
	}
	if a.Bound {
		label += boundMark
	}
	if !a.Complete {
		label += incompleteMark
	}
	if a.Unlike != nil {
		label += otherRunMark
	}
	return label
}

// legend spells out the SPECs that were shortened.
func legend(arms []arm) []entry {
	var list []entry
	for i, a := range arms {
		if a.shortened {
			list = append(list, entry{fmt.Sprintf("[%d]", i+1), a.Policy})
		}
	}
	return list
}

// rankFunctions gives the first few functions, and how many there are in all.
func rankFunctions(arms []results.Arm, few int) (names []string, total int) {
	names = results.RankFunctions(arms)
	return names[:min(few, len(names))], len(names)
}

// replays pairs each live function with the trace's function whose calls it got.
func replays(arms []results.Arm) []entry {
	var list []entry
	if len(arms) > 0 {
		for _, f := range arms[0].Functions {
			if f.TraceName != "" {
				list = append(list, entry{f.Name, f.TraceName})
			}
		}
	}
	return list
}
