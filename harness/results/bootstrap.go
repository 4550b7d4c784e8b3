package results

import (
	"math"
	"slices"

	"github.com/thaw/thaw/harness/measure"
)

const (
	resamples = 1000
	// tail is the rank of an interval's ends among the resamples, counted from either side.
	tail = 25
	// FewestToResample is how many functions must have a scored request for there to be intervals.
	FewestToResample = 20
)

// Bootstrap says how a sweep's intervals were made.
type Bootstrap struct {
	Functions int `json:"functions"`
	// Called is how many of them had a scored request.
	Called int `json:"called_functions"`
	// Resamples is zero if too few had, and there are then no intervals.
	Resamples int `json:"resamples"`
	// Groups is zero unless groups of functions were resampled in their place.
	Groups int `json:"groups,omitempty"`
}

// Interval is a 95% percentile interval over functions. An open end is a Low of zero, or no High.
type Interval struct {
	Low  float64  `json:"low"`
	High *float64 `json:"high"`
}

// newInterval takes the least and the most that a figure can be in each resample.
func newInterval(bounds func(resample int) (least, most float64)) *Interval {
	lows, highs := make([]float64, resamples), make([]float64, resamples)
	for i := range resamples {
		lows[i], highs[i] = bounds(i)
	}
	slices.Sort(lows)
	slices.Sort(highs)
	var interval Interval
	if low := lows[tail-1]; !math.IsInf(low, 1) {
		interval.Low = low
	}
	if high := highs[resamples-tail]; !math.IsInf(high, 1) {
		interval.High = &high
	}
	return &interval
}

// SetIntervals gives one to each point, and to each gain that Compare found. Every point and arm must have been added.
func (s *Sample) SetIntervals(curves []Curve) *Bootstrap {
	method := &Bootstrap{Functions: len(s.groupOf), Called: s.called}
	if s.called < FewestToResample {
		return method
	}
	method.Resamples = resamples
	if len(s.sizes) < method.Functions {
		method.Groups = len(s.sizes)
	}
	totals, scales := s.resample()
	for _, c := range curves {
		for i, p := range c.Points {
			drawn := totals[p.Policy]
			scaled := func(figure func(cost) float64) *Interval {
				return newInterval(func(r int) (float64, float64) {
					value := figure(drawn[r]) * scales[r]
					return value, value
				})
			}
			c.Points[i].LaterColdStartsInterval = scaled(func(c cost) float64 { return float64(c.laterColdStarts) })
			c.Points[i].IdleInterval = scaled(func(c cost) float64 { return c.idleGBSeconds })
		}
		redrawn := c.redraw(totals)
		set := func(reading *Reading, arm string) {
			if reading != nil && reading.Gain != nil {
				reading.GainInterval = newInterval(func(r int) (float64, float64) { return redrawn[r].gainBounds(totals[arm][r]) })
			}
		}
		set(c.AtBaseline, curves[0].Policy)
		for i := range c.Against {
			set(&c.Against[i].Reading, c.Against[i].Policy)
		}
	}
	return method
}

func (c cost) measures() measure.Measures {
	return measure.Measures{ColdStarts: c.laterColdStarts, IdleGBSeconds: c.idleGBSeconds}
}

// redrawnCurve is a curve in one resample, where other points may be the best.
type redrawnCurve struct {
	best       []Point
	mostMemory float64
}

func (c Curve) redraw(totals map[string][]cost) []redrawnCurve {
	redrawn := make([]redrawnCurve, resamples)
	drawn := Curve{Points: make([]Point, len(c.Points))}
	for r := range redrawn {
		for i, p := range c.Points {
			drawn.Points[i].Measures = totals[p.Policy][r].measures()
			redrawn[r].mostMemory = max(redrawn[r].mostMemory, drawn.Points[i].IdleGBSeconds)
		}
		redrawn[r].best = drawn.Best()
	}
	return redrawn
}

// gainBounds differ where a resample does not settle the gain. A curve that stops short of the baseline's
// memory bounds it on one side only, and two counts of zero on neither.
func (c redrawnCurve) gainBounds(baseline cost) (least, most float64) {
	r := read(c.best, baseline.measures())
	gain := float64(r.BaselineColdStarts) / r.ColdStarts
	switch {
	case math.IsNaN(gain):
		return 0, math.Inf(1)
	case r.Memory == MoreMemory:
		return 0, gain
	case c.mostMemory < baseline.idleGBSeconds:
		return gain, math.Inf(1)
	}
	return gain, gain
}
