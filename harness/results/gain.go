package results

import (
	"cmp"
	"slices"

	"github.com/thaw/thaw/harness/measure"
)

// Reach says where a curve lies beside the baseline's idle memory.
type Reach string

// A curve is never extended, so one that does not pass through that memory is read at its nearer end.
const (
	SameMemory Reach = "same"
	LessMemory Reach = "less"
	MoreMemory Reach = "more"
)

// Reading is a curve's best case at the baseline's idle memory. Its cold starts leave out first calls,
// which no policy could predict.
type Reading struct {
	Memory        Reach   `json:"memory"`
	IdleGBSeconds float64 `json:"idle_gb_seconds"`
	// From has the SPEC of the point that was read, or those of the two that it lies between.
	From               []string `json:"from"`
	ColdStarts         float64  `json:"later_cold_starts"`
	BaselineColdStarts int64    `json:"baseline_later_cold_starts"`
	// Gain is the baseline's cold starts divided by these. It is nil if either is zero, or with MoreMemory.
	Gain *float64 `json:"gain"`
	// GainInterval is nil without a gain, or with too few functions.
	GainInterval *Interval `json:"gain_interval,omitempty"`
	WaitSeconds  float64   `json:"wait_seconds"`
	Failed       float64   `json:"failed"`
	// WaitsLonger and FailsMore each mean that the comparison is not like for like.
	WaitsLonger bool `json:"waits_longer"`
	FailsMore   bool `json:"fails_more"`
}

// CompareAtBaseline sets AtBaseline in each curve that has a point.
func CompareAtBaseline(curves []Curve, baseline measure.Measures) {
	for i := range curves {
		if len(curves[i].Points) > 0 {
			curves[i].AtBaseline = read(curves[i].Best(), baseline)
		}
	}
}

// LaterColdStarts are the cold starts that a policy could have avoided: all but the first calls.
func LaterColdStarts(m measure.Measures) int64 { return m.ColdStarts - m.FirstCalls }

// Best gives the points that no other beats on both idle memory and later cold starts, in order of
// idle memory. Of those that tie on both it keeps the one that served its callers best.
func (c Curve) Best() []Point {
	sorted := slices.SortedStableFunc(slices.Values(c.Points), func(a, b Point) int {
		return cmp.Or(
			cmp.Compare(a.IdleGBSeconds, b.IdleGBSeconds), cmp.Compare(LaterColdStarts(a.Measures), LaterColdStarts(b.Measures)),
			cmp.Compare(a.Failed, b.Failed), cmp.Compare(a.WaitSeconds, b.WaitSeconds),
		)
	})
	var best []Point
	for _, p := range sorted {
		if best == nil || LaterColdStarts(p.Measures) < LaterColdStarts(best[len(best)-1].Measures) {
			best = append(best, p)
		}
	}
	return best
}

// Within reads the point with the fewest later cold starts of those that need no more idle memory than
// the baseline. It interpolates nothing, and is nil if no point fits.
func (c Curve) Within(baseline measure.Measures) *Reading {
	fitting := slices.DeleteFunc(c.Best(), func(p Point) bool { return p.IdleGBSeconds > baseline.IdleGBSeconds })
	if len(fitting) == 0 {
		return nil
	}
	return read(fitting, baseline)
}

func read(best []Point, baseline measure.Measures) *Reading {
	memory := baseline.IdleGBSeconds
	next, exact := slices.BinarySearchFunc(best, memory, func(p Point, memory float64) int { return cmp.Compare(p.IdleGBSeconds, memory) })
	var r Reading
	switch {
	case exact:
		r = at(best[next], SameMemory)
	case next == 0:
		r = at(best[0], MoreMemory)
	case next == len(best):
		r = at(best[next-1], LessMemory)
	default:
		r = between(at(best[next-1], SameMemory), at(best[next], SameMemory), memory)
	}
	r.BaselineColdStarts = LaterColdStarts(baseline)
	r.WaitsLonger, r.FailsMore = r.WaitSeconds > baseline.WaitSeconds, r.Failed > float64(baseline.Failed)
	if r.Memory != MoreMemory && r.ColdStarts > 0 && r.BaselineColdStarts > 0 {
		r.Gain = new(float64(r.BaselineColdStarts) / r.ColdStarts)
	}
	return &r
}

func at(p Point, reach Reach) Reading {
	return Reading{
		Memory: reach, IdleGBSeconds: p.IdleGBSeconds, From: []string{p.Policy},
		ColdStarts: float64(LaterColdStarts(p.Measures)), WaitSeconds: p.WaitSeconds, Failed: float64(p.Failed),
	}
}

func between(low, high Reading, memory float64) Reading {
	share := (memory - low.IdleGBSeconds) / (high.IdleGBSeconds - low.IdleGBSeconds)
	// The conversion rules out a fused multiply-add, so that every processor gives the same figure.
	mix := func(a, b float64) float64 { return a + float64(share*(b-a)) }
	return Reading{
		Memory: SameMemory, IdleGBSeconds: memory, From: slices.Concat(low.From, high.From),
		ColdStarts: mix(low.ColdStarts, high.ColdStarts), WaitSeconds: mix(low.WaitSeconds, high.WaitSeconds), Failed: mix(low.Failed, high.Failed),
	}
}
