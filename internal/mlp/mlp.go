// Package mlp is a small neural network that gives the log-odds of an event.
package mlp

import "math"

// Widest is the most units that a layer may have.
const Widest = 128

// Net is layers of rectified units, of which the last is a single plain one.
type Net []Layer

// Layer has a row for each unit: a weight for each input, and then its bias.
type Layer [][]float32

// Odds is the log-odds for the inputs. A net is safe for concurrent use.
func (n Net) Odds(inputs []float32) float32 {
	var buffers [2][Widest]float32
	last := len(n) - 1
	for i, layer := range n[:last] {
		outputs := buffers[i%2][:len(layer)]
		layer.activate(inputs, outputs)
		inputs = outputs
	}
	return sum(n[last][0], inputs)
}

// activate takes four units at a time, so that their sums do not wait for each other. The count must divide by four.
// The conversions keep products from being fused into sums, which only some processors would do.
func (l Layer) activate(inputs, outputs []float32) {
	width := len(inputs)
	for unit := 0; unit < len(l); unit += 4 {
		a, b, c, d := l[unit][width], l[unit+1][width], l[unit+2][width], l[unit+3][width]
		rowA, rowB, rowC, rowD := l[unit][:width], l[unit+1][:width], l[unit+2][:width], l[unit+3][:width]
		for i, input := range inputs {
			a += float32(rowA[i] * input)
			b += float32(rowB[i] * input)
			c += float32(rowC[i] * input)
			d += float32(rowD[i] * input)
		}
		outputs[unit], outputs[unit+1], outputs[unit+2], outputs[unit+3] = max(a, 0), max(b, 0), max(c, 0), max(d, 0)
	}
}

func sum(row, inputs []float32) float32 {
	total := row[len(inputs)]
	for i, input := range inputs {
		total += float32(row[i] * input)
	}
	return total
}

// Overflows reports whether inputs up to a size, which is at least 1, could give odds that are not a finite number.
func (n Net) Overflows(size float64) bool {
	for _, layer := range n {
		gain := 1.0
		for _, row := range layer {
			total := 0.0
			for _, weight := range row {
				total += math.Abs(float64(weight))
			}
			gain = max(gain, total)
		}
		size *= gain
	}
	return size > math.MaxFloat32/2
}

// Fits reports whether the net is well formed, and takes so many inputs.
func (n Net) Fits(inputs int) bool {
	for i, layer := range n {
		if last := i == len(n)-1; last && len(layer) != 1 || !last && (len(layer) == 0 || len(layer)%4 != 0 || len(layer) > Widest) {
			return false
		}
		for _, row := range layer {
			if len(row) != inputs+1 {
				return false
			}
		}
		inputs = len(layer)
	}
	return len(n) > 0
}
