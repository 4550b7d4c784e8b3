// Package kmeans sorts numbers on a line into three clusters: low, medium and high.
//
// In one dimension the best clusters are runs of the sorted values, so a search for the two cuts finds the
// exact optimum that Lloyd's iteration only approaches, and needs no random start.
package kmeans

import (
	"math"
	"slices"
)

// Centres are the means of clusters, in ascending order.
type Centres []float64

// Level is a cluster's place among the three.
type Level int

// The levels, in ascending order.
const (
	Low Level = iota
	Medium
	High
)

func (l Level) String() string { return [...]string{"low", "medium", "high"}[l] }

type float interface{ ~float32 | ~float64 }

// Fit returns the three centres with the least sum of squared distances to the values, which must be
// finite. With fewer distinct values, each is a centre. It sorts values in place, and takes O(n log n)
// time and half a byte a value.
func Fit[F float](values []F) Centres {
	slices.Sort(values)
	if centres, few := distinct(values, 3); few {
		return centres
	}
	cuts := newLine(values).bestCuts()
	return Centres{mean(values[:cuts.first]), mean(values[cuts.first:cuts.second]), mean(values[cuts.second:])}
}

// Nearest returns the index of the centre closest to value, the lower one in a tie.
func (c Centres) Nearest(value float64) int {
	i := 0
	for i+1 < len(c) && c[i+1]-value < value-c[i] {
		i++
	}
	return i
}

// Level is that of the nearest centre. Two centres are low and high, and a single one is low.
func (c Centres) Level(value float64) Level {
	level := Level(c.Nearest(value))
	if len(c) == 2 && level == Medium {
		return High
	}
	return level
}

// distinct is false if there are more than most.
func distinct[F float](sorted []F, most int) (Centres, bool) {
	var found Centres
	for i, v := range sorted {
		if i > 0 && v == sorted[i-1] {
			continue
		}
		if found = append(found, float64(v)); len(found) > most {
			return nil, false
		}
	}
	return found, true
}

// mean sums offsets from the first value, so that equal values give exactly that value.
func mean[F float](values []F) float64 {
	var sum float64
	for _, v := range values {
		sum += float64(v) - float64(values[0])
	}
	return float64(values[0]) + sum/float64(len(values))
}

const stride = 16

// line is sorted values, with the sum of those before every stride-th.
type line[F float] struct {
	values []F
	// Sums are taken about the median, or a large common offset would drown the differences.
	median float64
	sums   []float64
}

func newLine[F float](sorted []F) *line[F] {
	l := &line[F]{values: sorted, median: float64(sorted[len(sorted)/2]), sums: make([]float64, 1, len(sorted)/stride+1)}
	var sum float64
	for i, v := range sorted {
		if sum += float64(v) - l.median; (i+1)%stride == 0 {
			l.sums = append(l.sums, sum)
		}
	}
	return l
}

func (l *line[F]) sumBefore(end int) float64 {
	sum := l.sums[end/stride]
	for _, v := range l.values[end-end%stride : end] {
		sum += float64(v) - l.median
	}
	return sum
}

// gain is how much of the total sum of squares a cluster explains.
func gain(sum float64, count int) float64 { return sum * sum / float64(count) }

// cuts are where the medium and the high cluster start.
type cuts struct {
	first, second int
	gain          float64
}

// bestCuts tries every second cut. The best first cut never moves left as the second moves right, which
// halves the search for it at each step.
func (l *line[F]) bestCuts() cuts {
	n := len(l.values)
	total, best := l.sumBefore(n), cuts{gain: math.Inf(-1)}
	var search func(leastSecond, mostSecond, leastFirst, mostFirst int)
	search = func(leastSecond, mostSecond, leastFirst, mostFirst int) {
		if leastSecond > mostSecond {
			return
		}
		second := (leastSecond + mostSecond) / 2
		below := l.sumBefore(second)
		c := l.bestFirst(leastFirst, min(mostFirst, second-1), second, below)
		if c.gain += gain(total-below, n-second); c.gain > best.gain {
			best = c
		}
		search(leastSecond, second-1, leastFirst, c.first)
		search(second+1, mostSecond, c.first, mostFirst)
	}
	search(2, n-1, 1, n-2)
	return best
}

// bestFirst splits in two the values before the second cut, whose sum is below.
func (l *line[F]) bestFirst(least, most, second int, below float64) cuts {
	best, low := cuts{second: second, gain: math.Inf(-1)}, l.sumBefore(least)
	for first := least; first <= most; first++ {
		if g := gain(low, first) + gain(below-low, second-first); g > best.gain {
			best.first, best.gain = first, g
		}
		low += float64(l.values[first]) - l.median
	}
	return best
}
