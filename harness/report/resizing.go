package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
)

func notRun(s results.Summary) []entry {
	var list []entry
	for _, n := range s.NotRun {
		list = append(list, entry{"Not run", fmt.Sprintf("%s has no figures: %s. To include it, %s.", n.Policy, n.Reason, n.Remedy)})
	}
	return list
}

// resizings has a sentence for each arm that resizes.
func resizings(arms []arm) []entry {
	var list []entry
	for _, a := range arms {
		var resizes int64
		var final []openfaas.Limits
		for _, f := range a.Functions {
			if f.Resizing != nil {
				resizes, final = resizes+f.Resizing.Resizes, append(final, limitsOf(f.Resizing.FinalLimits))
			}
		}
		if final != nil {
			list = append(list, entry{"Limits", fmt.Sprintf("%s made %s. It ended with CPU limits of %s, and memory limits of %s.",
				a.name, plain.Plural(resizes, "resize"), cpuLimit.spread(final), memoryLimit.spread(final))})
		}
	}
	return list
}

// limitsTable shows each listed function's limits as deployed and at the end.
func limitsTable(arms []arm, functions []string) table {
	return func(write style) grid {
		g := grid{header: []string{"Function", "Policy", "CPU limit", "Memory limit", "Resizes"}, names: 2}
		byName := map[string][][]string{}
		for _, a := range arms {
			for _, f := range a.Functions {
				if _, listed := a.functions[f.Name]; listed && f.Resizing != nil {
					from, to := limitsOf(f.Limits), limitsOf(f.Resizing.FinalLimits)
					byName[f.Name] = append(byName[f.Name],
						[]string{f.Name, a.label(), cpuLimit.change(from, to), memoryLimit.change(from, to), write.figure(float64(f.Resizing.Resizes), true)})
				}
			}
		}
		for _, name := range functions {
			g.rows = append(g.rows, byName[name]...)
		}
		return g
	}
}

// limitsOf takes what cannot be read, which only an edited summary has, for no limit.
func limitsOf(stored *openfaas.Resources) openfaas.Limits {
	limits, _ := stored.Parse()
	return limits
}

// limit picks one of the two, as a number to compare and as text.
type limit func(openfaas.Limits) (amount int64, text string)

var (
	cpuLimit    limit = func(l openfaas.Limits) (int64, string) { return l.MilliCPU, written(l).CPU }
	memoryLimit limit = func(l openfaas.Limits) (int64, string) { return l.MemoryBytes, written(l).Memory }
)

func written(l openfaas.Limits) *openfaas.Resources {
	return cmp.Or(l.Resources(), &openfaas.Resources{})
}

func (l limit) between(from, to openfaas.Limits, word string) string {
	_, first := l(from)
	_, last := l(to)
	if first, last = cmp.Or(first, "none"), cmp.Or(last, "none"); first == last {
		return first
	}
	return first + word + last
}

func (l limit) change(from, to openfaas.Limits) string { return l.between(from, to, " → ") }

func (l limit) spread(all []openfaas.Limits) string {
	byAmount := func(a, b openfaas.Limits) int {
		first, _ := l(a)
		second, _ := l(b)
		// No limit is above any other.
		return cmp.Compare(uint64(first-1), uint64(second-1))
	}
	return l.between(slices.MinFunc(all, byAmount), slices.MaxFunc(all, byAmount), " to ")
}
