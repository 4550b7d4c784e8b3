// Package report presents a run's summary, in the terminal and as Markdown.
package report

import (
	"fmt"
	"io"

	"github.com/thaw/thaw/harness/results"
)

// Long lists stop where they would cease to be read. The summary has everything.
const (
	terminalFunctionRows = 9
	terminalChecks       = 6
	markdownFunctions    = 1000
)

// entry is a short term and the sentence that goes with it.
type entry struct{ term, text string }

// Text writes a short report within 100 columns. A terminal's reader ends at the bottom, so the
// comparison of the policies comes last.
func Text(w io.Writer, s results.Summary) error {
	var page terminal
	arms := newArms(s.Arms, func(spec string) string { return shorten(spec, longestName) })

	page.title(title(s))
	page.paragraph(incomplete(s))
	page.paragraph(s.Scenario.Description)
	page.entries(facts(s))

	if names := rankFunctions(s.Arms); len(names) > 1 {
		shown := names[:min(len(names), max(1, terminalFunctionRows/len(arms)))]
		if len(shown) < len(names) {
			page.heading(fmt.Sprintf("Functions with the most cold starts (%d of %s; more in report.md)", len(shown), count(len(names))))
		} else {
			page.heading("Functions")
		}
		page.table(functionTable(arms, shown, briefColumns))
	}
	if len(arms) > 0 {
		page.heading("Requests and latency")
		page.policyTable(arms, outcomeColumns, latencyColumns)
	}
	if len(s.Checks) > 0 {
		page.heading("Thresholds: " + tally(s.Checks))
		open := checkEntries(arms, s.Checks, results.Missed, results.Unchecked)
		if more := len(open) - terminalChecks; more > 1 {
			open = append(open[:terminalChecks], entry{text: fmt.Sprintf("and %d more in report.md", more)})
		}
		page.entries(open)
	}
	if len(arms) > 0 {
		page.heading(comparisonTitle(s))
		page.policyTable(arms, coldColumns, replicaColumns)
		page.paragraph(footnote(s))
		page.entries(legend(arms))
		page.entries(verdicts(arms))
	}
	page.paragraph(incomplete(s))
	return page.writeTo(w)
}

// Markdown returns the long report, with every measure for each function too.
func Markdown(s results.Summary) []byte {
	var page markdown
	arms := newArms(s.Arms, func(spec string) string { return spec })

	page.heading(1, title(s))
	page.alert(incomplete(s))
	page.paragraph(s.Scenario.Description)
	page.entries(facts(s))

	if len(arms) > 0 {
		page.heading(2, comparisonTitle(s))
		page.table(policyTable(arms, costColumns))
		page.paragraph(footnote(s))
		page.entries(verdicts(arms))
		page.heading(2, "Requests and latency")
		page.table(policyTable(arms, requestColumns))
	}
	if len(arms) > 1 {
		page.heading(2, "Every measure against the baseline")
		page.paragraph("The baseline's column holds its figures, and the others their ratios to it.")
		page.table(ratioTable(arms))
	}
	if names := rankFunctions(s.Arms); len(names) > 0 {
		page.heading(2, "Functions")
		order := "Those with the most cold starts, over all policies, come first."
		if len(names) > markdownFunctions {
			order += fmt.Sprintf(" These are the first %s of %s; summary.json has them all.", count(markdownFunctions), count(len(names)))
			names = names[:markdownFunctions]
		}
		page.paragraph(order)
		page.heading(3, "Cold starts and idle memory")
		page.table(functionTable(arms, names, costColumns))
		page.heading(3, "Requests and latency")
		page.table(functionTable(arms, names, requestColumns))
	}
	if len(s.Checks) > 0 {
		page.heading(2, "Thresholds: "+tally(s.Checks))
		page.entries(checkEntries(arms, s.Checks, results.Missed, results.Unchecked, results.Met))
	}
	return page.bytes()
}
