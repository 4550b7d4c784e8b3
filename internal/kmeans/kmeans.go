// Package kmeans clusters numbers on a line.
//
// In one dimension the best clusters are runs of the sorted values, so dynamic programming finds the
// exact optimum that Lloyd's iteration only approaches, and needs no random start.
package kmeans

import (
	"math"
	"slices"
)

// Centres are the means of clusters, in ascending order.
type Centres []float64

// Fit returns the k centres with the least sum of squared distances to the values, which must be
// finite. With fewer than k distinct values, each is a centre. It takes O(k n log n) time and sorts
// values in place.
func Fit(values []float64, k int) Centres {
	slices.Sort(values)
	points := newLine(values)
	k = min(k, points.len())
	if k < 1 {
		return nil
	}
	starts := points.partition(k)
	centres := make(Centres, k)
	for c := range centres {
		centres[c] = mean(values[points.count[starts[c]]:points.count[starts[c+1]]])
	}
	return centres
}

// Nearest returns the index of the centre closest to value, the lower one in a tie.
func (c Centres) Nearest(value float64) int {
	i := 0
	for i+1 < len(c) && c[i+1]-value < value-c[i] {
		i++
	}
	return i
}

// mean sums offsets from the first value, so that equal values give exactly that value.
func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v - values[0]
	}
	return values[0] + sum/float64(len(values))
}

// line holds the count and the sum of all values before each distinct one, and after the last.
// Working on distinct values keeps equal ones in one cluster.
type line struct {
	count []int
	sum   []float64
}

func newLine(sorted []float64) line {
	l := line{count: make([]int, 1, len(sorted)+1), sum: make([]float64, 1, len(sorted)+1)}
	var sum float64
	for i, v := range sorted {
		// Sums are taken about the median, or a large common offset would drown the differences.
		sum += v - sorted[len(sorted)/2]
		if i+1 == len(sorted) || sorted[i+1] != v {
			l.count, l.sum = append(l.count, i+1), append(l.sum, sum)
		}
	}
	return l
}

func (l line) len() int { return len(l.count) - 1 }

// gain is how much of the total sum of squares a cluster of the points [from, to) explains.
func (l line) gain(from, to int) float64 {
	sum := l.sum[to] - l.sum[from]
	return sum * sum / float64(l.count[to]-l.count[from])
}

// partition returns the first point of each of the k best clusters, and then the number of points.
func (l line) partition(k int) []int {
	n := l.len()
	// best[end] is the greatest gain of the first end points in the number of clusters reached so far.
	best := make([]float64, n+1)
	for end := 1; end <= n; end++ {
		best[end] = l.gain(0, end)
	}
	lastStart := make([][]int, k)
	for c := 1; c < k-1; c++ {
		best, lastStart[c] = l.addCluster(best, c)
	}
	starts := make([]int, k+1)
	starts[k] = n
	if k > 1 {
		starts[k-1], _ = l.bestStart(best, k-1, n-1, n)
	}
	for c := k - 2; c > 0; c-- {
		starts[c] = lastStart[c][starts[c+1]]
	}
	return starts
}

// addCluster extends the best gains in some number of clusters to one more. The last cluster's
// start never moves left as its end moves right, which halves the search at each step.
func (l line) addCluster(best []float64, clusters int) (next []float64, starts []int) {
	next, starts = make([]float64, len(best)), make([]int, len(best))
	var fill func(firstEnd, lastEnd, firstStart, lastStart int)
	fill = func(firstEnd, lastEnd, firstStart, lastStart int) {
		if firstEnd > lastEnd {
			return
		}
		end := (firstEnd + lastEnd) / 2
		starts[end], next[end] = l.bestStart(best, firstStart, min(lastStart, end-1), end)
		fill(firstEnd, end-1, firstStart, starts[end])
		fill(end+1, lastEnd, starts[end], lastStart)
	}
	fill(clusters+1, l.len(), clusters, l.len()-1)
	return next, starts
}

// bestStart chooses, from first to last, where a cluster that stops at end should start.
func (l line) bestStart(best []float64, first, last, end int) (start int, gain float64) {
	gain = math.Inf(-1)
	for s := first; s <= last; s++ {
		if g := best[s] + l.gain(s, end); g > gain {
			start, gain = s, g
		}
	}
	return start, gain
}
