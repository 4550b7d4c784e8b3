package mlp

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/thaw/thaw/internal/progress"
)

const (
	batch        = 128
	learningRate = 0.004
	// shrinkage pulls weights towards zero, in step with the learning rate.
	shrinkage = 0.03
	// blockCases is how many examples share an allocation.
	blockCases = 4096
)

// Examples are weighted cases of an event and its absence.
type Examples struct {
	// blocks have each case's inputs, one after another. A single slice would need several times its size to grow.
	blocks   [][]float32
	width    int
	Happened []bool
	Weights  []float32
}

// Add keeps a copy of the inputs.
func (e *Examples) Add(inputs []float32, happened bool, weight float32) {
	i := len(e.Happened)
	if i%blockCases == 0 {
		e.width, e.blocks = len(inputs), append(e.blocks, make([]float32, blockCases*len(inputs)))
	}
	copy(e.inputs(i), inputs)
	e.Happened, e.Weights = append(e.Happened, happened), append(e.Weights, weight)
}

func (e *Examples) inputs(i int) []float32 {
	return e.blocks[i/blockCases][i%blockCases*e.width:][:e.width]
}

// Chance turns log-odds into a probability.
func Chance(odds float32) float64 { return 1 / (1 + math.Exp(-float64(odds))) }

// Loss is the weighted mean surprise at the examples, in bits.
func (n Net) Loss(examples *Examples) float64 {
	var loss, weight float64
	for i, happened := range examples.Happened {
		odds := n.Odds(examples.inputs(i))
		if !happened {
			odds = -odds
		}
		loss -= float64(examples.Weights[i]) * math.Log2(Chance(odds))
		weight += float64(examples.Weights[i])
	}
	return loss / weight
}

// Fit trains a net with hidden layers of those sizes on at least one example, by so many steps of AdamW on the log loss.
func Fit(ctx context.Context, examples *Examples, hidden []int, steps int, random *rand.Rand) (Net, error) {
	f := newFitter(slices.Concat([]int{examples.width}, hidden, []int{1}), random)
	mean, spread := examples.moments()
	for step := 1; step <= steps; step++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		progress.Report(ctx, step-1, steps)
		for range batch {
			i := random.IntN(len(examples.Happened))
			for j, input := range examples.inputs(i) {
				f.outputs[0][j] = (input - mean[j]) * spread[j]
			}
			f.accumulate(examples.Happened[i], examples.Weights[i])
		}
		f.descend(step, learningRate*min(float64(step)/200, 1-float64(step-1)/float64(steps)))
	}
	// The first layer takes over the scaling of the inputs.
	for _, row := range f.net[0] {
		for j := range mean {
			row[j] *= spread[j]
			row[len(mean)] -= row[j] * mean[j]
		}
	}
	return f.net, nil
}

// moments are each input's mean, and the factor that gives it a deviation of 1. That is 0 for one that never varies.
func (e *Examples) moments() (mean, factor []float32) {
	sums, squares := make([]float64, e.width), make([]float64, e.width)
	for i := range e.Happened {
		for j, input := range e.inputs(i) {
			sums[j] += float64(input)
			squares[j] += float64(input) * float64(input)
		}
	}
	mean, factor = make([]float32, e.width), make([]float32, e.width)
	for j, count := 0, float64(len(e.Happened)); j < len(mean); j++ {
		average := sums[j] / count
		mean[j] = float32(average)
		if variance := squares[j]/count - float64(average*average); variance > 1e-6 {
			factor[j] = float32(1 / math.Sqrt(variance))
		}
	}
	return mean, factor
}

func shaped(sizes []int) (net Net) {
	for i, units := range sizes[1:] {
		net = append(net, slices.Collect(slices.Chunk(make([]float32, units*(sizes[i]+1)), sizes[i]+1)))
	}
	return net
}

type fitter struct {
	net, gradient, momentum, variance Net
	// outputs has the inputs and then each layer's, and blame the loss's slope in each.
	outputs, blame [][]float32
}

func newFitter(sizes []int, random *rand.Rand) *fitter {
	f := &fitter{net: shaped(sizes), gradient: shaped(sizes), momentum: shaped(sizes), variance: shaped(sizes)}
	for _, layer := range f.net {
		for _, row := range layer {
			for i := range len(row) - 1 {
				row[i] = float32(random.NormFloat64() / math.Sqrt(float64(len(row))))
			}
		}
	}
	for _, size := range sizes {
		f.outputs, f.blame = append(f.outputs, make([]float32, size)), append(f.blame, make([]float32, size))
	}
	return f
}

func (f *fitter) accumulate(happened bool, weight float32) {
	last := len(f.net) - 1
	for i, layer := range f.net[:last] {
		layer.activate(f.outputs[i], f.outputs[i+1])
	}
	miss := Chance(sum(f.net[last][0], f.outputs[last]))
	if happened {
		miss--
	}
	f.blame[last+1][0] = float32(miss) * weight
	for i := last; i >= 0; i-- {
		clear(f.blame[i])
		for unit, blame := range f.blame[i+1] {
			if i < last && f.outputs[i+1][unit] == 0 {
				continue
			}
			addScaled(f.gradient[i][unit], f.outputs[i], blame)
			f.gradient[i][unit][len(f.outputs[i])] += blame
			if i > 0 {
				addScaled(f.blame[i], f.net[i][unit][:len(f.blame[i])], blame)
			}
		}
	}
}

func addScaled(to, from []float32, scale float32) {
	to = to[:len(from)]
	for i, value := range from {
		to[i] += scale * value
	}
}

func (f *fitter) descend(step int, rate float64) {
	const keepMomentum, keepVariance = 0.9, 0.999
	pace := float32(rate * math.Sqrt(1-math.Pow(keepVariance, float64(step))) / (1 - math.Pow(keepMomentum, float64(step))))
	kept := float32(1 - rate*shrinkage)
	for i, layer := range f.net {
		for unit, row := range layer {
			momentum, variance := f.momentum[i][unit], f.variance[i][unit]
			for j, slope := range f.gradient[i][unit] {
				// The constants keep a dead unit's sums from sinking to where arithmetic is slow.
				momentum[j] += (1 - keepMomentum) * (slope + 1e-20 - momentum[j])
				variance[j] += (1 - keepVariance) * (slope*slope + 1e-12 - variance[j])
				row[j] = kept*row[j] - pace*momentum[j]/float32(math.Sqrt(float64(variance[j])))
			}
			clear(f.gradient[i][unit])
		}
	}
}
