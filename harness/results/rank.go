package results

import (
	"cmp"
	"slices"
	"strings"
)

// RankFunctions orders the functions by cold starts, then idle memory, over all arms, so that it favours no policy.
func RankFunctions(arms []Arm) []string {
	type cost struct {
		name string
		cold int64
		idle float64
	}
	var costs []cost
	places := map[string]int{}
	for _, a := range arms {
		for i := range a.Functions {
			f := &a.Functions[i]
			place, seen := places[f.Name]
			if !seen {
				place = len(costs)
				places[f.Name], costs = place, append(costs, cost{name: f.Name})
			}
			costs[place].cold += f.ColdStarts
			costs[place].idle += f.IdleGBSeconds
		}
	}
	slices.SortFunc(costs, func(x, y cost) int {
		return cmp.Or(cmp.Compare(y.cold, x.cold), cmp.Compare(y.idle, x.idle), strings.Compare(x.name, y.name))
	})
	names := make([]string, len(costs))
	for i, c := range costs {
		names[i] = c.name
	}
	return names
}
