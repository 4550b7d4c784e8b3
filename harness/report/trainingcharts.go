package report

import (
	"fmt"
	"math"

	"github.com/thaw/thaw/harness/report/chart"
	"github.com/thaw/thaw/harness/train"
)

var (
	agentLook     = chart.Look{Number: 1}
	randomLook    = chart.Look{Number: 2, Hollow: true}
	unchangedLook = chart.Look{Hollow: true}
)

func iterationPlot(title, quantity string, series ...chart.Series) chart.Plot {
	return chart.Plot{Title: title, X: chart.Axis{Label: "Iteration", Tight: true, Whole: true, Include: []float64{0}}, Y: chart.Axis{Label: quantity}, Series: series}
}

func perIteration(p train.Phase, look chart.Look, value func(train.Iteration) float64) chart.Series {
	series := chart.Series{Look: look}
	for _, it := range thinned(p.Iterations, mostIterations) {
		series.Line = append(series.Line, chart.Point{X: float64(it.Number), Y: value(it)})
	}
	if len(series.Line) == 1 {
		series.Dots = series.Line
	}
	return series
}

// rewardPlots share one scale, which does not begin at zero, since rewards differ by little.
func (r resourcesTraining) rewardPlots() []chart.Panel {
	phases := append([]train.Phase{r.Training}, r.Evaluations...)
	low, high := math.Inf(1), math.Inf(-1)
	for _, p := range phases {
		low, high = min(low, p.Random.Mean, p.Unchanged.Mean), max(high, p.Random.Mean, p.Unchanged.Mean)
		for _, it := range p.Iterations {
			low, high = min(low, it.Reward), max(high, it.Reward)
		}
	}
	var panels []chart.Panel
	for i, p := range phases {
		plot := iterationPlot("Training", "Average reward",
			perIteration(p, unchangedLook, func(train.Iteration) float64 { return p.Unchanged.Mean }),
			perIteration(p, randomLook, func(train.Iteration) float64 { return p.Random.Mean }),
			perIteration(p, agentLook, func(it train.Iteration) float64 { return it.Reward }))
		if i > 0 {
			plot.Title = fmt.Sprint("Evaluation ", i)
		}
		margin := (high - low) / 4
		plot.Y.Tight, plot.Y.Include = true, []float64{low - margin, high + margin}
		panels = append(panels, plot)
	}
	return panels
}

// learningFigures are the thesis's 8.9 to 8.12.
func (r resourcesTraining) learningFigures() []figure {
	rewards := chart.Figure{
		Title:   "Average reward per iteration",
		Caption: "Rewards are modelled, not measured, and their axis does not begin at zero. As in figures 8.9, 8.11 and 8.12 of Kosakov 2025.",
		Legend:  []chart.Key{{Look: agentLook, Label: "The agent"}, {Look: randomLook, Label: "Acting at random (mean)"}, {Look: unchangedLook, Label: "Changing nothing (mean)"}},
		Panels:  r.rewardPlots(),
	}
	sums := chart.Figure{Title: "Sum of each Q-table during training", Caption: "A table whose states were never reached stays at zero. As in figure 8.10 of Kosakov 2025."}
	for table, name := range []string{"Low", "Medium", "High"} {
		sum := perIteration(r.Training, agentLook, func(it train.Iteration) float64 { return it.QSums[table] })
		sums.Panels = append(sums.Panels, iterationPlot(name+" table", "Sum of Q-values", sum))
	}
	return []figure{{"reward", rewards}, {"q-sums", sums}}
}

// costFigure is the thesis's 8.13 to 8.15.
func (r resourcesTraining) costFigure() figure {
	plot := func(title, quantity string, value func(train.Iteration) float64) chart.Panel {
		return iterationPlot(title, quantity, perIteration(r.Training, agentLook, value))
	}
	return figure{"cost", chart.Figure{
		Title: "Cost of each iteration of training", Caption: "CPU and memory are the whole process's. As in figures 8.13 to 8.15 of Kosakov 2025.",
		Panels: []chart.Panel{
			plot("Time", "Time (ms)", func(it train.Iteration) float64 { return it.Seconds * milliseconds }),
			plot("CPU", "CPU use (% of a core)", func(it train.Iteration) float64 { return 100 * it.CPUSeconds / max(it.Seconds, 1e-9) }),
			plot("Memory", "Resident memory (MiB)", func(it train.Iteration) float64 { return float64(it.MemoryBytes) / (1 << 20) }),
		},
	}}
}
