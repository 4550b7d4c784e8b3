package chart

import (
	"math"
	"slices"
	"strconv"

	"github.com/thaw/thaw/internal/plain"
)

// Axis spans the values that are drawn on it.
type Axis struct {
	// Label has the unit.
	Label string
	// Log spaces the values by their logarithm. A zero then has a place of its own, before the rest.
	Log bool
	// Tight ends a linear axis at its values. Otherwise it includes zero, and ends at ticks.
	Tight bool
	// Whole has no tick between two whole numbers.
	Whole bool
	// Include has values to span besides those that are drawn.
	Include []float64
	// Suffix follows each tick's number.
	Suffix string
}

// scale places an axis's values between two pixels.
type scale struct {
	Axis
	low, high, from, to float64
	// zeroShare is the part of a logarithmic axis that lies between zero and low.
	zeroShare float64
	ticks     []float64
}

// fit gives the axis about so many ticks.
func (a Axis) fit(values []float64, ticks int) scale {
	s, values := scale{Axis: a}, slices.Concat(values, a.Include)
	if positive := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v <= 0 }); a.Log && len(positive) > 0 {
		s.fitLog(slices.Min(positive), slices.Max(positive), ticks)
		if len(positive) < len(values) {
			s.zeroShare, s.ticks = 0.1, slices.Insert(s.ticks, 0, 0)
		}
		return s
	}
	if s.Log = false; !a.Tight || len(values) == 0 {
		values = append(values, 0)
	}
	s.fitLinear(slices.Min(values), slices.Max(values), ticks)
	return s
}

func (s *scale) fitLinear(low, high float64, ticks int) {
	if high-low <= 1e-9*math.Abs(high) {
		high = low + max(math.Abs(low), 1)
	}
	step := roundUp((high - low) / float64(ticks))
	if s.Whole && step < 1 {
		step, high = 1, max(high, low+1)
	}
	if s.low, s.high = low, high; !s.Tight {
		s.low, s.high = math.Floor(low/step+slack)*step, math.Ceil(high/step-slack)*step
	}
	for n := math.Ceil(s.low/step - slack); n*step <= s.high+slack*step; n++ {
		s.ticks = append(s.ticks, n*step)
	}
}

// slack keeps a value that lies on a tick from being moved by the error of its binary form.
const slack = 1e-9

// roundUp gives the least of 1, 2 and 5 times a power of ten that reaches the value.
func roundUp(value float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(value))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= value*(1-slack) {
			return factor * power
		}
	}
	return 10 * power
}

func (s *scale) fitLog(low, high float64, ticks int) {
	s.low, s.high = 1/roundUp(1/low), roundUp(high)
	if s.high <= s.low*(1+slack) {
		s.high = roundUp(2 * s.low)
	}
	decades := math.Log10(s.high / s.low)
	factors, stride := []float64{1}, int(math.Ceil(decades/float64(ticks+1)))
	if 3*decades <= float64(ticks+2) || decades < 1.5 {
		factors, stride = []float64{1, 2, 5}, 1
	}
	for power := int(math.Floor(math.Log10(s.low))); math.Pow10(power) <= s.high*(1+slack); power++ {
		for _, factor := range factors {
			if tick := factor * math.Pow10(power); power%stride == 0 && tick >= s.low*(1-slack) && tick <= s.high*(1+slack) {
				s.ticks = append(s.ticks, tick)
			}
		}
	}
}

func (s scale) place(value float64) float64 {
	var share float64
	if !s.Log {
		share = (value - s.low) / (s.high - s.low)
	} else if value > 0 {
		share = s.zeroShare + (1-s.zeroShare)*math.Log(value/s.low)/math.Log(s.high/s.low)
	}
	return s.from + share*(s.to-s.from)
}

func (s scale) label() string {
	if s.Log {
		return s.Label + ", log scale"
	}
	return s.Label
}

func (s scale) tickText(value float64) string {
	unit := ""
	// The ticks of a linear axis are all written one way.
	if size := max(math.Abs(s.low), s.high); size >= 20_000 {
		for _, prefix := range "kMGTPE" {
			if math.Abs(value) >= 1000 {
				value, unit = value/1000, string(prefix)
			}
		}
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 6, 64), 64)
	// Adding zero turns a negative zero into a plain one.
	return plain.Grouped(strconv.FormatFloat(rounded+0, 'f', -1, 64)) + unit + s.Suffix
}

// drawAlong puts the ticks and the label under a frame, and the ticks' lines across it.
func (s scale) drawAlong(c *canvas, frame box) {
	var lines path
	for _, tick := range s.ticks {
		lines.move(Point{s.place(tick), frame.top})
		lines.upright(frame.bottom)
		c.text(s.place(tick), frame.bottom+16, mutedPen.at("middle"), s.tickText(tick))
	}
	c.path(&lines, grid.stroke())
	c.text((frame.left+frame.right)/2, frame.bottom+34, mutedPen.at("middle"), fitted(s.label(), smallSize, frame.right-frame.left))
}

// belowAxis is the room that drawAlong needs.
const belowAxis = 40
