package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

const intervalHeader = "95%\ninterval"

// spreadHeaders head spreadCells.
var spreadHeaders = []string{laterColdHeader, intervalHeader, idleMemory.header, intervalHeader, replicaColumns[0].header, "p75 cold\nrate"}

func spreadCells(p results.Point, write style) []string {
	rate := noCell
	if p.ColdRateP75 != nil {
		rate = number(100**p.ColdRateP75) + "%"
	}
	return []string{
		write.figure(float64(results.LaterColdStarts(p.Measures)), true), intervalCell(p.LaterColdStartsInterval, true, write),
		write.figure(p.IdleGBSeconds, false), intervalCell(p.IdleInterval, false, write), write.figure(float64(p.ReplicaStarts), true), rate,
	}
}

func intervalCell(interval *results.Interval, isCount bool, write style) string {
	if interval == nil || interval.High == nil {
		return noCell
	}
	return write.figure(interval.Low, isCount) + "–" + write.figure(*interval.High, isCount)
}

// gainIntervalCell rounds outwards.
func gainIntervalCell(interval *results.Interval) string {
	switch {
	case interval == nil:
		return noCell
	case interval.Low == 0 && interval.High == nil:
		return "open"
	case interval.High == nil:
		return "≥" + gainRatio(interval.Low, roundDown)
	case interval.Low == 0:
		return "≤" + gainRatio(*interval.High, roundUp)
	}
	return strings.TrimSuffix(gainRatio(interval.Low, roundDown), "×") + "–" + gainRatio(*interval.High, roundUp)
}

// roundingSlack keeps an exact figure, such as 0.29, from moving for the error of its binary form.
const roundingSlack = 1e-9

func roundDown(value float64) float64 { return math.Floor(value + roundingSlack) }
func roundUp(value float64) float64   { return math.Ceil(value - roundingSlack) }

func gainRatio(gain float64, round func(float64) float64) string {
	scale := math.Pow10(placesFor(gain, 3))
	if gain < 1 {
		scale /= 10
	}
	return ratio(round(gain*scale) / scale)
}

func (g grid) withoutBlankIntervals() grid {
	for c, header := range slices.Backward(g.header) {
		if header == intervalHeader && !slices.ContainsFunc(g.rows, func(row []string) bool { return row[c] != noCell }) {
			g.header = slices.Delete(g.header, c, c+1)
			for i := range g.rows {
				g.rows[i] = slices.Delete(g.rows[i], c, c+1)
			}
		}
	}
	return g
}

// ownTable has each arm's own point.
func ownTable(curves []curve) table {
	return func(write style) grid {
		g := grid{header: append([]string{"\nPolicy"}, spreadHeaders...), names: 1}
		for _, c := range curves {
			if p, found := findPoint(c.Policy, c); found {
				g.rows = append(g.rows, append([]string{c.arm.label()}, spreadCells(p, write)...))
			}
		}
		return g.withoutBlankIntervals()
	}
}

func ownCaption(b *results.Bootstrap) string {
	const rate = "Three in four called functions have at most the p75 share of their requests cold, first calls included. "
	if b.Resamples == 0 {
		return rate + fmt.Sprintf("There are no intervals: they need %d functions with a scored request, and this run has %d.", results.FewestToResample, b.Called)
	}
	units := plain.Plural(b.Functions, "function")
	if b.Groups > 0 {
		units += ", in " + plain.Count(b.Groups) + " random groups"
	}
	return rate + "Intervals come from " + plain.Count(b.Resamples) + " resamples of the " + units + "."
}
