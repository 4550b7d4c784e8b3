// Package report presents a run or a training: in the terminal, as a page, and as Markdown, CSV and SVG.
package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

// Long lists stop where they would cease to be read. The summary has everything.
const (
	terminalFunctionRows = 9
	terminalReplays      = 10
	terminalChecks       = 6
)

const (
	comparisonTitle = "Cold starts and idle memory"
	curvesTitle     = "Each policy's curve"
	ownTitle        = "Each policy at its own setting"
	gainsTitle      = "Gains at the baseline's idle memory"
	settingsTitle   = "Best setting within the baseline's idle memory"
	replaysTitle    = "The trace's function that each one replayed"
)

// entry is a short term and the sentence that goes with it.
type entry struct{ term, text string }

// Text writes a short report within 100 columns. A terminal's reader ends at the bottom, so the
// comparison of the policies comes last, but for a sweep's.
func Text(w io.Writer, s results.Summary) error {
	var page terminal
	shown, total := rankFunctions(s.Arms, terminalFunctionRows/max(1, len(s.Arms)))
	arms := newArms(s.Arms, shown, func(spec string) string { return plain.Shorten(spec, longestName) })

	page.title(title(s))
	page.paragraph(incomplete(s))
	page.paragraph(s.Scenario.Description)
	page.entries(facts(s))

	if list := replays(s.Arms); len(list) > 0 {
		page.heading(replaysTitle)
		page.entries(firstFew(list, terminalReplays))
	}
	if len(shown) > 1 {
		if len(shown) < total {
			page.heading(fmt.Sprintf("Functions with the most cold starts (%d of %s; more in report.md)", len(shown), plain.Count(total)))
		} else {
			page.heading("Functions")
		}
		page.table(functionTable(arms, shown, briefColumns))
	} else if total > 1 {
		// One function alone would pass for typical, though a single policy may have put it first.
		page.paragraph("Figures by function are in report.md.")
	}
	if len(arms) > 0 {
		page.heading("Requests and latency")
		outcomes := slices.DeleteFunc(slices.Clone(outcomeColumns), func(c column) bool { return c == unsent && s.Mode == results.Simulated })
		page.policyTable(arms, outcomes, latencyColumns)
	}
	if len(s.Checks) > 0 {
		page.heading("Thresholds: " + tally(s.Checks))
		page.entries(firstFew(checkEntries(arms, s.Checks, results.Missed, results.Unchecked), terminalChecks))
	}
	if s.Price > 0 && len(arms) > 0 {
		page.heading(withWarnings(moneyTitle, s))
		page.table(moneyTable(s, arms))
		page.paragraph(priceNote(s.Price) + " " + moneyCaption(s))
	}
	if hasIntervals(arms) {
		page.heading(withWarnings(repeatsTitle(s), s))
		page.table(intervalTable(arms))
		page.paragraph(intervalCaption)
	}
	if len(arms) > 0 {
		page.heading(withWarnings(comparisonTitle, s))
		page.policyTable(arms, coldColumns, replicaColumns)
		page.paragraph(footnote(s))
		page.entries(legend(arms))
		page.entries(verdicts(arms))
	}
	page.entries(slices.Concat(resizings(arms), notRun(s)))
	curves := newCurves(arms, s.Frontier)
	if len(curves) > 0 {
		page.heading(withWarnings(curvesTitle, s))
		page.paragraph("Cold starts leave out first calls. A setting in brackets is beaten by another of the same policy.")
		page.plots(curves)
	}
	writeGains(&page, page.heading, s, curves, arms)
	page.paragraph(apart(s))
	page.paragraph(incomplete(s))
	return page.writeTo(w)
}

// layout is what every format does alike.
type layout interface {
	paragraph(text string)
	entries(list []entry)
	table(build table)
}

func writeGains(page layout, heading func(string), s results.Summary, curves []curve, arms []arm) {
	if curves = compared(curves); len(curves) == 0 {
		return
	}
	if s.Bootstrap != nil {
		heading(withWarnings(ownTitle, s))
		page.table(ownTable(curves).savedAs("own-settings"))
		page.paragraph(ownCaption(s.Bootstrap))
	}
	heading(withWarnings(gainsTitle, s))
	page.table(gainTable(curves, arms[0]).savedAs("gains"))
	page.paragraph(gainCaption(arms[0]))
	page.entries(gainNotes(curves, arms[0]))
	heading(withWarnings(settingsTitle, s))
	page.table(settingTable(curves, arms[0]).savedAs("best-settings"))
	page.paragraph(settingCaption)
	if c, found := featured(curves); found {
		heading(withWarnings(againstTitle(c), s))
		page.table(againstTable(c, arms).savedAs("gains-against-others"))
		page.paragraph(againstCaption(c))
		page.entries(againstNotes(c, arms))
		page.paragraph(standing(c, curves))
	}
}

func firstFew(list []entry, few int) []entry {
	if more := len(list) - few; more > 1 {
		return append(list[:few], entry{text: fmt.Sprintf("and %d more in report.md", more)})
	}
	return list
}
