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
	bestCell   = "yes"
)

// curve is a sweep, with the arm whose policy it swept.
type curve struct {
	results.Curve
	arm arm
}

func newCurves(arms []arm, stored []results.Curve) []curve {
	var curves []curve
	for i, c := range stored[:min(len(stored), len(arms))] {
		if len(c.Points) > 0 {
			curves = append(curves, curve{c, arms[i]})
		}
	}
	return curves
}

// compared are the curves that were read at the baseline's idle memory.
func compared(curves []curve) []curve {
	return slices.DeleteFunc(slices.Clone(curves), func(c curve) bool { return c.AtBaseline == nil })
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
	columns := []column{coldStarts, firstCalls, idleMemory, waitSeconds, failed, p99}
	return func(write style) grid {
		g, _ := newGrid(nil, columns, "Policy", "Point", "Best")
		for _, c := range curves {
			label, best := c.arm.label(), c.Best()
			for _, p := range c.Points {
				isBest := ""
				if slices.ContainsFunc(best, p.Ties) {
					isBest = bestCell
				}
				g.add(row{own: p.ByName()}, columns, write, label, p.Policy, isBest)
				label = ""
			}
		}
		return g
	}
}

func gainCaption(baseline arm) string {
	return fmt.Sprintf("Leaving out first calls, %s has %s for %s idle GiB·s. Gain is that count divided by a policy's own, "+
		"read off the best of its curve at that memory; higher is better.",
		baseline.name, plain.Plural(results.LaterColdStarts(baseline.Measures), "cold start"), number(baseline.IdleGBSeconds))
}

func gainTable(curves []curve) table {
	return func(write style) grid {
		g := grid{header: []string{"\nPolicy", "\nGain", "Later cold\nstarts", idleMemory.header, waitSeconds.header, failed.header}, names: 1}
		for _, c := range curves {
			r := c.AtBaseline
			g.rows = append(g.rows, []string{
				c.arm.label(), gainCell(r, write), estimate(r.ColdStarts, write), write(r.IdleGBSeconds, false),
				write(r.WaitSeconds, false), estimate(r.Failed, write),
			})
		}
		return g
	}
}

// estimate writes a count that interpolation may have made a fraction.
func estimate(value float64, write style) string { return write(value, value == math.Trunc(value)) }

func gainCell(r *results.Reading, write style) string {
	var cell string
	switch {
	case r.Memory == results.MoreMemory:
		return "none"
	case r.Gain == nil:
		cell = estimate(r.ColdStarts, write) + " vs " + write(float64(r.BaselineColdStarts), true)
	default:
		// Rounding down claims no more than was measured, and never shows a loss as 1.00×.
		scale := math.Pow10(placesFor(*r.Gain, 3))
		if *r.Gain < 1 {
			scale /= 10
		}
		cell = ratio(math.Floor(*r.Gain*scale+1e-9) / scale)
	}
	if r.WaitsLonger || r.FailsMore {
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
	if unlike != nil {
		notes = append(notes, "Not like for like ("+unlikeMark+"): it "+strings.Join(unlike, " and ")+".")
	}
	return notes
}
