package results

import (
	"math/rand/v2"
	"slices"

	"github.com/thaw/thaw/harness/measure"
)

// mostGroups bounds the bootstrap's time and memory. Past it, functions are dealt at random into so many
// groups, which are as independent as the functions were and are resampled in their place.
const mostGroups = 2000

// The seed's streams.
const (
	dealing = iota + 1
	drawing
)

// Sample keeps what a bootstrap needs of each simulation in a sweep.
type Sample struct {
	seed uint64
	// groupOf has each function's group, and sizes each group's number of functions.
	groupOf, sizes []int
	// called is how many functions had a scored request.
	called int
	// costs has each group's, by SPEC.
	costs map[string][]cost
}

// cost is a place on a curve.
type cost struct {
	laterColdStarts int64
	idleGBSeconds   float64
}

// NewSample is for simulations that each have so many functions, in one order.
func NewSample(seed uint64, functions int) *Sample {
	s := &Sample{
		seed: seed, groupOf: rand.New(rand.NewPCG(seed, dealing)).Perm(functions),
		sizes: make([]int, min(functions, mostGroups)), costs: map[string][]cost{},
	}
	for i := range s.groupOf {
		s.groupOf[i] %= mostGroups
		s.sizes[s.groupOf[i]]++
	}
	return s
}

// Add keeps a point's figures by function, and returns it with its cold rate.
func (s *Sample) Add(p Point, function func(index int) measure.Measures) Point {
	costs := make([]cost, len(s.sizes))
	var rates []float64
	for i, group := range s.groupOf {
		m := function(i)
		costs[group].laterColdStarts += LaterColdStarts(m)
		costs[group].idleGBSeconds += m.IdleGBSeconds
		if m.Requests > 0 {
			rates = append(rates, float64(m.ColdStarts)/float64(m.Requests))
		}
	}
	s.costs[p.Policy], s.called = costs, max(s.called, len(rates))
	if len(rates) > 0 {
		slices.Sort(rates)
		nearestRank := (3*len(rates) + 3) / 4
		p.ColdRateP75 = new(rates[nearestRank-1])
	}
	return p
}

// resample gives every SPEC's total in each resample. All SPECs share the draws, which pairs their ratios.
// Groups can differ in size by one, so scales has the factor that brings each total to the run's number of functions.
func (s *Sample) resample() (totals map[string][]cost, scales []float64) {
	totals = make(map[string][]cost, len(s.costs))
	random, times := rand.New(rand.NewPCG(s.seed, drawing)), make([]int64, len(s.sizes))
	for range resamples {
		clear(times)
		functions := 0
		for range times {
			group := random.IntN(len(times))
			times[group]++
			functions += s.sizes[group]
		}
		scales = append(scales, float64(len(s.groupOf))/float64(functions))
		for spec, costs := range s.costs {
			var sum cost
			for group, c := range costs {
				sum.laterColdStarts += times[group] * c.laterColdStarts
				// The conversion rules out a fused multiply-add, so that every processor gives the same figure.
				sum.idleGBSeconds += float64(float64(times[group]) * c.idleGBSeconds)
			}
			totals[spec] = append(totals[spec], sum)
		}
	}
	return totals, scales
}
