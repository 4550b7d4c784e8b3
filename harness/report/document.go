package report

import (
	"fmt"
	"slices"

	"github.com/thaw/thaw/harness/report/chart"
	"github.com/thaw/thaw/harness/report/digest"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

// document is a format of the long report. Its methods take text as the user wrote it, and skip what is empty.
type document interface {
	layout
	heading(level int, text string)
	alert(text string)
	verdict(text string)
	figure(f figure)
	// price is zero if none was given.
	price(price float64)
	command(line string)
}

// figure is a chart, and the name of its file. One with no panel is left out.
type figure struct {
	file string
	chart.Figure
}

// writeRun is the long report of a run, with tables of so many functions at most.
func writeRun(page document, s results.Summary, details digest.Digest, functions int) {
	names, total := rankFunctions(s.Arms, functions)
	arms := newArms(s.Arms, names, func(spec string) string { return spec })
	curves := newCurves(arms, s.Frontier)
	best := choose(arms, curves)
	charts := newCharts(s, arms, details)

	page.heading(1, title(s))
	page.alert(incomplete(s))
	page.verdict(headline(s, arms, best))
	page.alert(apart(s))
	if slices.ContainsFunc(s.Checks, func(c results.Check) bool { return c.Outcome != results.Met }) {
		page.alert("Thresholds: " + tally(s.Checks) + ".")
	}
	if len(arms) > 0 {
		writeComparison(page, s, arms)
		page.figure(charts.trade(curves, best))
	}
	page.heading(2, "What was run")
	page.paragraph(s.Scenario.Description)
	page.entries(slices.Concat(facts(s), notRun(s)))
	if len(arms) == 0 {
		writeChecks(page, s, arms)
		return
	}
	writeGains(page, func(text string) { page.heading(2, text) }, s, curves, arms)
	page.heading(2, withWarnings(moneyTitle, s))
	page.price(s.Price)
	page.table(moneyTable(s, arms).savedAs("money"))
	page.paragraph(moneyCaption(s))

	page.heading(2, "Requests and latency")
	page.table(policyTable(arms, requestColumns).savedAs("requests"))
	page.figure(charts.latencies())
	writeFigures(page, "Replicas over time", charts.timelines(total))
	writeFigures(page, "Invocation by invocation", charts.invocations(total))
	writeChecks(page, s, arms)
	writeDetails(page, s, arms, curves, names)
	writeFunctions(page, arms, names, total)
	writeAdvice(page, s, best)
}

func writeComparison(page document, s results.Summary, arms []arm) {
	page.heading(2, withWarnings(comparisonTitle, s))
	page.table(policyTable(arms, costColumns).savedAs("comparison"))
	page.paragraph(footnote(s))
	page.entries(verdicts(arms))
	if hasIntervals(arms) {
		page.heading(3, repeatsTitle(s))
		page.table(intervalTable(arms).savedAs("intervals"))
		page.paragraph(intervalCaption)
	}
}

func writeChecks(page document, s results.Summary, arms []arm) {
	if len(s.Checks) > 0 {
		page.heading(2, "Thresholds: "+tally(s.Checks))
		page.entries(checkEntries(arms, s.Checks, results.Missed, results.Unchecked, results.Met))
	}
}

func writeFigures(page document, heading string, figures []figure) {
	if figures = slices.DeleteFunc(figures, func(f figure) bool { return len(f.Panels) == 0 }); len(figures) > 0 {
		page.heading(2, heading)
	}
	for _, f := range figures {
		page.figure(f)
	}
}

func writeDetails(page document, s results.Summary, arms []arm, curves []curve, names []string) {
	if list := resizings(arms); len(list) > 0 {
		page.heading(2, withWarnings("Resizing", s))
		page.entries(list)
		page.table(limitsTable(arms, names).savedAs("resizing"))
	}
	if len(arms) > 1 {
		page.heading(2, "Every measure against the baseline")
		page.paragraph("The baseline's column holds its figures, and the others their ratios to it.")
		page.table(ratioTable(arms).savedAs("ratios"))
	}
	if len(s.Repeats) > 0 {
		page.heading(2, "Each repeat")
		page.table(turnTable(s, arms).savedAs("repeats"))
	}
	if len(curves) > 0 {
		page.heading(2, withWarnings(curvesTitle, s))
		page.paragraph("Gains are read from the best points: those that no other of the curve beats on both idle memory and cold starts less first calls.")
		page.table(pointTable(curves).savedAs("curves"))
	}
	if list := replays(s.Arms); len(list) > 0 {
		page.heading(2, replaysTitle)
		page.entries(list)
	}
}

func writeFunctions(page document, arms []arm, names []string, total int) {
	if total == 0 {
		return
	}
	page.heading(2, "Functions")
	order := "Those with the most cold starts, over all policies, come first."
	if len(names) < total {
		order += fmt.Sprintf(" These are the first %s of %s; summary.json and the CSV files have them all.", plain.Count(len(names)), plain.Count(total))
	}
	page.paragraph(order)
	page.heading(3, "Cold starts and idle memory")
	page.table(functionTable(arms, names, costColumns).savedAs("functions-comparison"))
	page.heading(3, "Requests and latency")
	page.table(functionTable(arms, names, requestColumns).savedAs("functions-requests"))
}
