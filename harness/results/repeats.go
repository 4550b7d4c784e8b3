package results

import (
	"math"

	"github.com/thaw/thaw/harness/measure"
)

// Repeat is one round of a run, in which every policy got the same arrivals.
type Repeat struct {
	Seed uint64 `json:"seed"`
	// Order has the SPECs as they took their turns.
	Order []string `json:"order"`
}

// Turn is an arm's part in one repeat.
type Turn struct {
	measure.Measures
	Folder         string `json:"folder,omitempty"`
	TimelineFolder string `json:"timeline_folder,omitempty"`
}

// Ratio is an arm's total over the repeats divided by the baseline's, with its 95% confidence interval.
type Ratio struct {
	// Value is nil if the baseline's total is zero.
	Value *float64 `json:"ratio"`
	Interval
	// Differs is set if the repeats show, with 95% confidence, that the two arms are not alike.
	Differs bool `json:"differs"`
}

// SetRatios compares each arm with the first, repeat by repeat. Percentiles do not add up, and so have no ratio.
func SetRatios(arms []Arm) {
	for i := range arms {
		arm, baseline := &arms[i], arms[0]
		arm.Ratios = nil
		if i == 0 || len(arm.Turns) < 2 || len(arm.Turns) != len(baseline.Turns) || arm.Unlike != nil {
			continue
		}
		arm.Ratios = map[string]Ratio{}
		sums := arm.Measures
		sums.Latency = nil
		for name := range sums.ByName() {
			arm.Ratios[name] = pairedRatio(perTurn(*arm, name), perTurn(baseline, name))
		}
	}
}

func perTurn(arm Arm, name string) []float64 {
	values := make([]float64, len(arm.Turns))
	for i, turn := range arm.Turns {
		values[i], _ = turn.Value(name)
	}
	return values
}

// pairedRatio is Fieller's interval: every r for which a paired t-test cannot tell own from r × base.
func pairedRatio(own, base []float64) Ratio {
	n := float64(len(own))
	var x, y, xx, yy, xy float64
	for i := range own {
		x, y = x+base[i], y+own[i]
	}
	x, y = x/n, y/n
	for i := range own {
		dx, dy := base[i]-x, own[i]-y
		xx, yy, xy = xx+dx*dx, yy+dy*dy, xy+dx*dy
	}
	t := studentT(len(own) - 1)
	k := t * t / (n * (n - 1))
	// The interval is where a·r² − 2b·r + c ≤ 0.
	a, b, c := x*x-k*xx, x*y-k*xy, y*y-k*yy
	if x == 0 {
		return Ratio{Differs: c > 0}
	}
	ratio := Ratio{Value: new(y / x)}
	root := math.Sqrt(max(b*b-a*c, 0))
	if c > 0 && b+root > 0 {
		// This form of the lower root also holds where the interval has no upper end.
		ratio.Low = min(c/(b+root), y/x)
	}
	if a > 0 {
		ratio.High = new(max((b+root)/a, y/x))
	}
	ratio.Differs = ratio.Low > 1 || ratio.High != nil && *ratio.High < 1
	return ratio
}

// studentT is the 97.5th percentile of Student's distribution. Past the table, a series is within 0.1% of it.
func studentT(freedom int) float64 {
	if table := [...]float64{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306}; freedom <= len(table) {
		return table[freedom-1]
	}
	v := float64(freedom)
	return 1.96 + 2.372/v + 2.823/(v*v) + 2.556/(v*v*v)
}

// EnoughColdStarts reports whether two counts of cold starts differ by more than chance would make them, with 95%
// confidence. Requests that wait for one start are not independent, so each cold event counts as one draw.
func EnoughColdStarts(a, b measure.Measures) bool {
	var starts, events, variance float64
	for _, m := range []measure.Measures{a, b} {
		cold, draws := float64(m.ColdStarts), float64(max(m.ColdEvents, min(m.ColdStarts, 1)))
		starts, events, variance = starts+cold, events+draws, variance+cold*cold/max(draws, 1)
	}
	// Allowing for one event brings this close to the exact binomial test.
	return math.Abs(float64(a.ColdStarts-b.ColdStarts))-starts/max(events, 1) > 1.96*math.Sqrt(variance)
}
