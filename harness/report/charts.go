package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/report/chart"
	"github.com/thaw/thaw/harness/report/digest"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

const (
	// widestLinear is the greatest ratio between values that a linear axis shows well.
	widestLinear = 30
	// longestLabel is the room for a SPEC in a chart.
	longestLabel = 30
)

// charts makes a run's figures.
type charts struct {
	results.Summary
	// drawn are the arms that may be set side by side.
	drawn []drawnArm
	// functions are those that the arms have the details of.
	functions []string
}

type drawnArm struct {
	arm
	look    chart.Look
	details *digest.Arm
}

func newCharts(s results.Summary, arms []arm, details digest.Digest) charts {
	c := charts{Summary: s, functions: details.Functions}
	brief := newArms(s.Arms, nil, func(spec string) string { return plain.Shorten(spec, longestLabel) })
	for i, a := range arms {
		if a.started() && a.Unlike == nil {
			d := drawnArm{arm: brief[i], look: chart.Look{Number: i, Hollow: a.Bound}, details: &digest.Arm{}}
			if i < len(details.Arms) {
				d.details = &details.Arms[i]
			}
			c.drawn = append(c.drawn, d)
		}
	}
	return c
}

// figure gives a chart all that a reader needs who sees nothing else of the report.
func (c charts) figure(file, heading, caption string, panels ...chart.Panel) figure {
	// Only the baseline's run and its like are drawn.
	own := c.Summary
	own.Runs, own.Arms = nil, slices.DeleteFunc(slices.Clone(own.Arms), isUnlike)
	parts := marksExplained(own)
	if len(own.Arms) < len(c.Arms) {
		parts = append(parts, "Runs that are not comparable are left out.")
	}
	if c.Trace != nil && c.Trace.Credit != "" {
		parts = append(parts, "Trace: "+c.Trace.Credit)
	}
	return figure{file, chart.Figure{Title: heading, Caption: title(own) + ". " + caption, Note: strings.Join(parts, " "), Panels: panels}}
}

func (c charts) legend() []chart.Key {
	var keys []chart.Key
	for _, a := range c.drawn {
		keys = append(keys, chart.Key{Look: a.look, Label: a.label()})
	}
	return keys
}

// trade sets cold starts against idle memory, with each policy's curve if it was swept.
func (c charts) trade(curves []curve, best choice) figure {
	plot := chart.Plot{X: chart.Axis{Label: "Idle memory (GiB·s)"}, Y: chart.Axis{Label: "Cold starts", Whole: true}}
	caption := "Lower and further left is better."
	place := func(m measure.Measures) chart.Point { return chart.Point{X: m.IdleGBSeconds, Y: float64(m.ColdStarts)} }
	if len(curves) > 0 {
		plot.Y.Label = "Cold starts, first calls left out"
		caption += " A large mark is a policy's own setting, and its line joins the best of its other settings."
		place = func(m measure.Measures) chart.Point {
			return chart.Point{X: m.IdleGBSeconds, Y: float64(results.LaterColdStarts(m))}
		}
	} else if len(c.Repeats) > 1 {
		caption += fmt.Sprintf(" Totals over %d repeats.", len(c.Repeats))
	}
	var all []chart.Point
	for _, a := range c.drawn {
		if !a.Complete {
			continue
		}
		own := place(a.Measures)
		series := chart.Series{Look: a.look, Mark: &own, Label: a.label(), Stressed: best.beaten && best.ranked[0].from == a.look.Number}
		if i := slices.IndexFunc(curves, func(c curve) bool { return c.index == a.look.Number }); i >= 0 {
			for _, p := range curves[i].Best() {
				series.Line = append(series.Line, place(p.Measures))
			}
			series.Dots = series.Line
		}
		if a.look.Number == 0 && len(c.drawn) > 1 {
			series.Label, plot.Better = series.Label+" (baseline)", &chart.Guide{Point: own, Label: "Better than the baseline on both"}
		}
		plot.Series, all = append(plot.Series, series), append(append(all, own), series.Line...)
	}
	if best.beaten && best.ranked[0].swept {
		winner := best.ranked[0]
		plot.Series = append(plot.Series, chart.Series{
			Look: chart.Look{Number: winner.from, Hollow: true}, Mark: new(place(winner.Measures)), Label: plain.Shorten(plain.Printable(winner.Policy), longestLabel), Stressed: true,
		})
		caption += " The open mark in bold is the best setting within the baseline's memory."
	}
	if all == nil {
		return figure{}
	}
	plot.X.Log = spansWidely(all, func(p chart.Point) float64 { return p.X })
	plot.Y.Log = spansWidely(all, func(p chart.Point) float64 { return p.Y })
	// The highest mark needs room for its label.
	plot.Y.Include = []float64{1.05 * slices.MaxFunc(all, func(a, b chart.Point) int { return cmp.Compare(a.Y, b.Y) }).Y}
	return c.figure("cold-starts-and-memory", "Cold starts against idle memory", caption, plot)
}

func spansWidely(points []chart.Point, value func(chart.Point) float64) bool {
	var positive []float64
	for _, p := range points {
		if value(p) > 0 {
			positive = append(positive, value(p))
		}
	}
	return len(positive) > 2 && slices.Max(positive) > widestLinear*slices.Min(positive)
}

// latencies plots the share of requests above each latency, on which cold starts show however rare they are.
func (c charts) latencies() figure {
	plot := chart.Plot{
		X: chart.Axis{Label: "Latency (ms)", Log: true}, Y: chart.Axis{Label: "Requests that took at least this long", Log: true, Suffix: "%", Include: []float64{100}},
		Limit: &chart.Guide{Point: chart.Point{X: c.Scenario.SLOSeconds * milliseconds}, Label: "SLO"},
	}
	caption, onlyPercentiles := "Lower and further left is better. A level stretch is the gap between warm and cold requests.", false
	for _, a := range c.drawn {
		series := chart.Series{Look: a.look, Line: tail(&a.details.Latencies)}
		if l := a.Latency; series.Line == nil && l != nil {
			series.Line, onlyPercentiles = percentiles(*l, a.Requests-a.Unsent), true
			series.Dots = series.Line
		}
		if series.Line != nil {
			series.Dots = append(series.Dots, series.Line[len(series.Line)-1])
			plot.Series = append(plot.Series, series)
		}
	}
	if plot.Series == nil {
		return figure{}
	}
	if onlyPercentiles {
		caption += " Where the folder has no records, a line joins p50, p95, p99 and the maximum."
	}
	f := c.figure("latency", "Distribution of latency", caption, plot)
	f.Legend = c.legend()
	return f
}

// tail is a staircase, which leaves the gap between warm and cold requests flat.
func tail(latencies *measure.Histogram) (line []chart.Point) {
	left := latencies.Count()
	for latency, count := range latencies.Buckets {
		at := chart.Point{X: latency.Seconds() * milliseconds, Y: 100 * float64(left) / float64(latencies.Count())}
		if line != nil {
			line = append(line, chart.Point{X: line[len(line)-1].X, Y: at.Y})
		}
		line, left = append(line, at), left-count
	}
	return line
}

func percentiles(l measure.Latency, sent int64) (line []chart.Point) {
	one := 100 / float64(max(sent, 1))
	for _, p := range []chart.Point{{X: l.P50, Y: 50}, {X: l.P95, Y: 5}, {X: l.P99, Y: 1}, {X: l.Max}} {
		line = append(line, chart.Point{X: p.X * milliseconds, Y: max(p.Y, one)})
	}
	return line
}
