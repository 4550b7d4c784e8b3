package results

import (
	"cmp"
	"slices"

	"github.com/thaw/thaw/harness/measure"
)

// Comparison is a curve read at another arm's idle memory, with that arm as the baseline.
type Comparison struct {
	// Arm counts from 1, and Policy is its SPEC as typed.
	Arm    int    `json:"arm"`
	Policy string `json:"policy"`
	Reading
}

// Compare sets each curve beside the arms, of which there is one for each.
func Compare(curves []Curve, arms []Arm) {
	CompareAtBaseline(curves, arms[0].Measures)
	for i := range curves {
		c := &curves[i]
		c.Against, c.BeatenBy = nil, nil
		best := c.Best()
		var rivals []Point
		for j, other := range arms {
			// A bound is no one's alternative.
			if j == i || other.Bound || other.Unlike != nil || best == nil {
				continue
			}
			c.Against = append(c.Against, Comparison{Arm: j + 1, Policy: other.Policy, Reading: *read(best, other.Measures)})
			rivals = append(rivals, curves[j].Points...)
		}
		c.BeatenBy = beating(arms[i].Measures, rivals)
	}
}

// beating names the points that are no worse on later cold starts or idle memory, and better on one.
func beating(own measure.Measures, rivals []Point) (specs []string) {
	slices.SortStableFunc(rivals, func(a, b Point) int {
		return cmp.Or(cmp.Compare(LaterColdStarts(a.Measures), LaterColdStarts(b.Measures)), cmp.Compare(a.IdleGBSeconds, b.IdleGBSeconds))
	})
	for _, p := range rivals {
		noWorse := LaterColdStarts(p.Measures) <= LaterColdStarts(own) && p.IdleGBSeconds <= own.IdleGBSeconds
		if noWorse && !p.Ties(Point{Measures: own}) && !slices.Contains(specs, p.Policy) {
			specs = append(specs, p.Policy)
		}
	}
	return specs
}
