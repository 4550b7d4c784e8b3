package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
)

// Marks follow a policy's name in a table, and the footnote explains them.
const (
	emulatedMark   = "*"
	incompleteMark = "†"
)

// arm is a policy's result under the name that one report gives it.
type arm struct {
	results.Arm
	// name is the SPEC, with the arm's number in front if it had to be shortened or occurs twice.
	name      string
	shortened bool
	functions map[string]*measure.Measures
}

func newArms(stored []results.Arm, fit func(spec string) string) []arm {
	uses := map[string]int{}
	for _, a := range stored {
		uses[a.Policy]++
	}
	arms := make([]arm, len(stored))
	for i, a := range stored {
		arms[i] = arm{Arm: a, name: a.Policy, functions: make(map[string]*measure.Measures, len(a.Functions))}
		if spec := printable(a.Policy); fit(spec) != spec || uses[a.Policy] > 1 {
			numbered := fmt.Sprintf("[%d] %s", i+1, spec)
			arms[i].name = fit(numbered)
			arms[i].shortened = arms[i].name != numbered
		}
		for f := range a.Functions {
			arms[i].functions[a.Functions[f].Name] = &a.Functions[f].Measures
		}
	}
	return arms
}

// started is false for an arm that stopped before it measured anything. Its zeros are not results.
func (a arm) started() bool { return a.Complete || a.Measures != measure.Measures{} }

// label is the arm's name in a table.
func (a arm) label() string {
	label := a.name
	if a.Emulated {
		label += emulatedMark
	}
	if !a.Complete {
		label += incompleteMark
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

// rankFunctions orders the functions by cold starts, then idle memory, over all arms, so that the
// top of the list favours no policy.
func rankFunctions(arms []results.Arm) []string {
	type cost struct {
		cold int64
		idle float64
	}
	costs := map[string]cost{}
	for _, a := range arms {
		for _, f := range a.Functions {
			costs[f.Name] = cost{costs[f.Name].cold + f.ColdStarts, costs[f.Name].idle + f.IdleGBSeconds}
		}
	}
	return slices.SortedFunc(maps.Keys(costs), func(a, b string) int {
		x, y := costs[a], costs[b]
		return cmp.Or(cmp.Compare(y.cold, x.cold), cmp.Compare(y.idle, x.idle), cmp.Compare(a, b))
	})
}
