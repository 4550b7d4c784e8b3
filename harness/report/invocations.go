package report

import (
	"fmt"

	"github.com/thaw/thaw/harness/report/chart"
	"github.com/thaw/thaw/harness/report/digest"
)

// invocationPanels is how many functions each of the thesis's figures has at most.
const invocationPanels = 12

// perInvocation is a pair of the thesis's figures, which differ only in their scenario.
type perInvocation struct {
	quantity            digest.Quantity
	file, title, thesis string
	axis                chart.Axis
	// scale converts to the axis's unit.
	scale float64
}

var thesisFigures = []perInvocation{
	{digest.Latency, "latency", "Latency", "8.1 and 8.2", chart.Axis{Label: "Latency (ms)"}, milliseconds},
	{digest.CPU, "cpu", "CPU use", "8.3 and 8.4", chart.Axis{Label: "Replica's CPU use (% of a core)"}, 100},
	{digest.Memory, "memory", "Memory use", "8.5 and 8.6", chart.Axis{Label: "Replica's memory use (MiB)"}, 1.0 / (1 << 20)},
	{digest.SLOMisses, "slo", "SLO misses", "8.7 and 8.8", chart.Axis{Label: "Failed, or slower than the SLO", Suffix: "%", Include: []float64{100}}, 100},
}

// invocations are the figures that the run has the data for.
func (c charts) invocations(functions int) []figure {
	var figures []figure
	shown := c.functions[:min(len(c.functions), invocationPanels)]
	for _, kind := range thesisFigures {
		var panels []chart.Panel
		for _, name := range shown {
			if plot := c.invocationPlot(kind, name); plot.Series != nil {
				panels = append(panels, plot)
			}
		}
		caption := fmt.Sprintf("The mean, over a function's runs, of its first invocation, its second, and so on, as in figures %s of Kosakov 2025.", kind.thesis)
		f := c.figure(kind.file+"-per-invocation", kind.title+" per invocation", caption+c.selection(len(shown), functions), panels...)
		f.Legend = c.legend()
		figures = append(figures, f)
	}
	return figures
}

func (c charts) invocationPlot(kind perInvocation, function string) chart.Plot {
	plot := chart.Plot{Title: function, X: chart.Axis{Label: "Invocation", Tight: true, Whole: true, Include: []float64{0}}, Y: kind.axis}
	var all []chart.Point
	for _, a := range c.drawn {
		means := a.details.Invocations[function]
		if means == nil {
			continue
		}
		series := chart.Series{Look: a.look}
		for invocation, mean := range means.Means(kind.quantity) {
			series.Line = append(series.Line, chart.Point{X: float64(invocation), Y: mean * kind.scale})
		}
		if means.Width > 1 {
			plot.X.Label = fmt.Sprintf("Invocation, in groups of %d", means.Width)
		}
		if series.Line != nil {
			series.Dots = series.Line[:1]
			plot.Series, all = append(plot.Series, series), append(all, series.Line...)
		}
	}
	// One cold start would flatten all the warm ones.
	plot.Y.Log = kind.quantity == digest.Latency && spansWidely(all, func(p chart.Point) float64 { return p.Y })
	return plot
}
