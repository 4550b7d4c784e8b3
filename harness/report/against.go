package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

const curvesHeader = "\nCurve's"

// featured is the curve that a report sets against every other arm: the last that was swept and can be run.
func featured(curves []curve) (curve, bool) {
	for _, c := range slices.Backward(curves) {
		if len(c.Points) > 1 && !c.arm.Bound {
			return c, len(c.Against) > 0
		}
	}
	return curve{}, false
}

func againstTitle(c curve) string {
	return "Gains of " + c.arm.name + " at each other policy's idle memory"
}

func againstCaption(c curve) string {
	return "Each row has that policy's own figures, beside those of the curve of " + c.arm.name +
		" at the same idle memory. Cold starts leave out first calls."
}

func againstTable(c curve, arms []arm) table {
	return func(write style) grid {
		g := grid{names: 1, header: []string{
			"\nAgainst", "\nGain", intervalHeader, idleMemory.header, "Own cold\nstarts", curvesHeader, "Own wait\nseconds", curvesHeader,
		}}
		for _, r := range c.Against {
			other := arms[r.Arm-1]
			cold, wait := estimate(r.ColdStarts, write), write.figure(r.WaitSeconds, false)
			if r.Memory == results.MoreMemory {
				cold, wait = noCell, noCell
			}
			g.rows = append(g.rows, []string{
				other.label(), gainCell(&r.Reading, other, write), gainIntervalCell(r.GainInterval), write.figure(other.IdleGBSeconds, false),
				write.figure(float64(r.BaselineColdStarts), true), cold, write.figure(other.WaitSeconds, false), wait,
			})
		}
		return g.withoutBlankIntervals()
	}
}

func againstNotes(c curve, arms []arm) []entry {
	var list []entry
	for _, r := range c.Against {
		other := arms[r.Arm-1]
		if notes := caveats(&r.Reading, other); len(notes) > 0 {
			list = append(list, entry{c.arm.name + " vs " + other.name, strings.Join(notes, " ")})
		}
	}
	return list
}

// standing says whether another policy's point beats the arm's own setting, and how far that is from a bound.
func standing(c curve, curves []curve) string {
	text := fmt.Sprintf("At its own setting, %s has %s. ", c.arm.name, place(c.arm.Measures))
	if len(c.BeatenBy) == 0 {
		text += "No simulated setting of another policy that can be run is as good on both and better on one."
	} else {
		text += "It is beaten by " + c.BeatenBy[0]
		if p, found := findPoint(c.BeatenBy[0], curves...); found {
			text += ", with " + place(p.Measures)
		}
		if more := len(c.BeatenBy) - 1; more > 0 {
			text += ", and by " + plain.Plural(more, "other setting")
		}
		text += "."
	}
	sentences := []string{text}
	for _, bound := range curves {
		if r := bound.Within(c.arm.Measures); bound.arm.Bound && r != nil {
			p, _ := findPoint(r.From[0], bound)
			sentences = append(sentences, fmt.Sprintf("Within that memory, the bound %s has %s.", p.Policy, place(p.Measures)))
		}
	}
	return strings.Join(sentences, " ")
}

func place(m measure.Measures) string {
	return plain.Plural(results.LaterColdStarts(m), "later cold start") + " for " + number(m.IdleGBSeconds) + " idle GiB·s"
}
