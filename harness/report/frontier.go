package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

const (
	unlikeMark = "!"
	noGain     = "none"
	bestCell   = "yes"

	laterColdHeader = "Later cold\nstarts"
)

// curve is a sweep, with the arm whose policy it swept.
type curve struct {
	results.Curve
	arm   arm
	index int
}

func newCurves(arms []arm, stored []results.Curve) []curve {
	var curves []curve
	for i, c := range stored[:min(len(stored), len(arms))] {
		if len(c.Points) > 0 {
			curves = append(curves, curve{c, arms[i], i})
		}
	}
	return curves
}

// compared are the curves that were read at the baseline's idle memory.
func compared(curves []curve) []curve {
	return slices.DeleteFunc(slices.Clone(curves), func(c curve) bool { return c.AtBaseline == nil })
}

func findPoint(spec string, curves ...curve) (results.Point, bool) {
	for _, c := range curves {
		if i := slices.IndexFunc(c.Points, func(p results.Point) bool { return p.Policy == spec }); i >= 0 {
			return c.Points[i], true
		}
	}
	return results.Point{}, false
}

func (c curve) setting(p results.Point) string {
	if c.Key == "" {
		return noCell
	}
	return cmp.Or(p.Value, "labels")
}

// plot has a column for each place on the curve: its settings, its cold starts and its idle memory.
func (c curve) plot() [][3]string {
	var columns [][3]string
	best := c.Best()
	for rest := c.Points; len(rest) > 0; {
		p := rest[0]
		tied := 1
		for tied < len(rest) && rest[tied].Ties(p) {
			tied++
		}
		setting := c.setting(p)
		if last := c.setting(rest[tied-1]); last != setting {
			setting += "…" + last
		}
		if len(columns) == 0 && c.Key != "" {
			setting = c.Key + "=" + setting
		}
		if !slices.ContainsFunc(best, p.Ties) {
			setting = "(" + setting + ")"
		}
		columns = append(columns, [3]string{
			setting, abbreviated(float64(results.LaterColdStarts(p.Measures)), true), abbreviated(p.IdleGBSeconds, false),
		})
		rest = rest[tied:]
	}
	return columns
}

func pointTable(curves []curve) table {
	columns := []column{firstCalls, waitSeconds, failed, p99}
	return func(write style) grid {
		g, _ := newGrid(nil, columns, "Policy", "Point", "Best")
		g.header = slices.Insert(g.header, g.names, spreadHeaders...)
		for _, c := range curves {
			label, best := c.arm.label(), c.Best()
			for _, p := range c.Points {
				isBest := ""
				if slices.ContainsFunc(best, p.Ties) {
					isBest = bestCell
				}
				g.add(row{own: &p.Measures}, columns, write, append([]string{label, p.Policy, isBest}, spreadCells(p, write)...)...)
				label = write.ditto(label)
			}
		}
		return g.withoutBlankIntervals()
	}
}

func gainCaption(baseline arm) string {
	return fmt.Sprintf("Leaving out first calls, %s has %s for %s idle GiB·s. Gain is that count divided by a policy's own, "+
		"read off the best of its curve at that memory; higher is better.",
		baseline.name, plain.Plural(results.LaterColdStarts(baseline.Measures), "cold start"), number(baseline.IdleGBSeconds))
}

func gainTable(curves []curve, baseline arm) table {
	return func(write style) grid {
		g := readingGrid("\nPolicy")
		for _, c := range curves {
			g.addReading(c.arm.label(), c.AtBaseline, baseline, write)
		}
		return g.withoutBlankIntervals()
	}
}

const settingCaption = "Each row is one simulated setting, with its own figures: of those that fit, the one with fewest " +
	"later cold starts. The gains above may lie between two settings. " + unlikeMark +
	" Not like for like: see its wait and failures."

// settingTable names what to deploy, which an interpolated gain cannot.
func settingTable(curves []curve, baseline arm) table {
	return func(write style) grid {
		g := readingGrid("\nSetting")
		for _, c := range curves {
			if r := c.Within(baseline.Measures); r != nil {
				g.addReading(c.arm.marked(r.From[0]), r, baseline, write)
			} else {
				g.rows = append(g.rows, []string{c.arm.label(), noGain, noCell, noCell, noCell, noCell, noCell})
			}
		}
		return g.withoutBlankIntervals()
	}
}

func readingGrid(name string) grid {
	return grid{header: []string{name, "\nGain", intervalHeader, laterColdHeader, idleMemory.header, waitSeconds.header, failed.header}, names: 1}
}

func (g *grid) addReading(name string, r *results.Reading, baseline arm, write style) {
	g.rows = append(g.rows, []string{
		name, gainCell(r, baseline, write), gainIntervalCell(r.GainInterval), estimate(r.ColdStarts, write),
		write.figure(r.IdleGBSeconds, false), write.figure(r.WaitSeconds, false), estimate(r.Failed, write),
	})
}

func failsMuchLess(r *results.Reading, baseline arm) bool {
	return float64(baseline.Failed)-r.Failed > unlikeShare*float64(baseline.Requests)
}

// estimate writes a count that interpolation may have made a fraction.
func estimate(value float64, write style) string {
	return write.figure(value, value == math.Trunc(value))
}

func gainCell(r *results.Reading, baseline arm, write style) string {
	var cell string
	switch {
	case r.Memory == results.MoreMemory:
		return noGain
	case r.Gain == nil:
		cell = estimate(r.ColdStarts, write) + " vs " + write.figure(float64(r.BaselineColdStarts), true)
	default:
		// Rounding down claims no more than was measured, and never shows a loss as 1.00×.
		cell = gainRatio(*r.Gain, roundDown)
	}
	if r.WaitsLonger || r.FailsMore || failsMuchLess(r, baseline) {
		return unlikeMark + " " + cell
	}
	return cell
}

// gainNotes say what the table of gains cannot.
func gainNotes(curves []curve, baseline arm) []entry {
	var list []entry
	for _, c := range curves {
		var notes []string
		if c.arm.Bound {
			notes = append(notes, "A bound, which cannot be run.")
		}
		if r := c.AtBaseline; c.arm.name == baseline.name && r.ColdStarts < float64(r.BaselineColdStarts) {
			notes = append(notes, "It gains on itself, because another of its settings beats the baseline's.")
		}
		if notes = append(notes, caveats(c.AtBaseline, baseline)...); len(notes) > 0 {
			list = append(list, entry{c.arm.name, strings.Join(notes, " ")})
		}
	}
	return list
}

func caveats(r *results.Reading, baseline arm) []string {
	versus := func(own, base float64) string {
		a, b := distinguish(own, base, true)
		return a + " vs " + b
	}
	memory := versus(r.IdleGBSeconds, baseline.IdleGBSeconds)
	if r.Memory == results.MoreMemory {
		return []string{"No gain: it needs more idle memory, at least " + memory + " GiB·s."}
	}
	var notes, unlike []string
	if base := float64(r.BaselineColdStarts); r.ColdStarts > base {
		notes = append(notes, "A loss: more cold starts ("+versus(r.ColdStarts, base)+").")
	}
	if r.Memory == results.LessMemory {
		notes = append(notes, "Its best point uses less idle memory ("+memory+" GiB·s).")
	}
	if r.WaitsLonger {
		unlike = append(unlike, "waits longer ("+versus(r.WaitSeconds, baseline.WaitSeconds)+" seconds)")
	}
	if r.FailsMore {
		unlike = append(unlike, "fails more requests ("+versus(r.Failed, float64(baseline.Failed))+")")
	}
	if failsMuchLess(r, baseline) {
		unlike = append(unlike, "fails far fewer requests ("+versus(r.Failed, float64(baseline.Failed))+")")
	}
	if unlike != nil {
		notes = append(notes, "Not like for like ("+unlikeMark+"): it "+strings.Join(unlike, " and ")+".")
	}
	return notes
}
