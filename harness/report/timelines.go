package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/thaw/thaw/harness/report/chart"
	"github.com/thaw/thaw/harness/report/digest"
	"github.com/thaw/thaw/internal/plain"
)

// mostLanes bounds the page's size, however many policies it has.
const mostLanes = 360

// timelines are the replicas of all functions together, and of each that has details.
func (c charts) timelines(functions int) []figure {
	caption := "Above each policy's line are its replicas, as a mean over each short stretch of time, and hanging below it in red are its cold starts."
	if len(c.Repeats) > 1 {
		caption += " This is the first repeat."
	}
	total := c.lanes("", func(d *digest.Arm) digest.Timeline { return d.Total })
	if total.Lanes == nil {
		return nil
	}
	figures := []figure{c.figure("replicas", "Replicas of all functions together", caption, total)}
	var panels []chart.Panel
	for _, name := range c.functions[:min(len(c.functions), mostLanes/len(total.Lanes))] {
		panels = append(panels, c.lanes(name, func(d *digest.Arm) digest.Timeline { return d.Timelines[name] }))
	}
	if functions > 1 {
		figures = append(figures, c.figure("replicas-by-function", "Replicas of each function", caption+c.selection(len(panels), functions), panels...))
	}
	return figures
}

// selection says which functions have a panel, unless all do.
func (c charts) selection(shown, functions int) string {
	if shown == functions {
		return ""
	}
	under := "over all policies"
	if c.Detailed != nil {
		under = "under the first policy that was simulated"
	}
	return fmt.Sprintf(" These are %d of %s functions, from those with most cold starts %s.", shown, plain.Count(functions), under)
}

func (c charts) lanes(function string, of func(*digest.Arm) digest.Timeline) chart.Lanes {
	unit, name := timeUnit(c.Scenario.ScoredSeconds)
	panel := chart.Lanes{Title: function, X: chart.Axis{
		Label: name + " since scoring began", Tight: true, Include: []float64{0, c.Scenario.ScoredSeconds / unit.Seconds()},
	}}
	var arrivals chart.Lane
	var mostRequests int64 = -1
	for _, a := range c.drawn {
		bins := of(a.details)
		if bins == nil {
			continue
		}
		lane, calls := chart.Lane{Label: a.label(), Look: &a.look}, chart.Lane{Label: "Arrivals"}
		var peak float64
		var cold, requests int64
		for _, bin := range bins {
			from, to := float64(bin.From)/float64(unit), float64(bin.To)/float64(unit)
			lane.Spans = append(lane.Spans, chart.Span{From: from, To: to, Level: bin.Replicas(), Events: float64(bin.ColdStarts)})
			calls.Spans = append(calls.Spans, chart.Span{From: from, To: to, Level: float64(bin.Requests)})
			peak, cold, requests = max(peak, bin.Replicas()), cold+bin.ColdStarts, requests+bin.Requests
		}
		lane.Note = fmt.Sprintf("peak %s · %s cold", significant(peak, 2), abbreviated(float64(cold), true))
		// All arms got the same, but an incomplete one has only a part.
		if panel.Lanes = append(panel.Lanes, lane); requests > mostRequests {
			calls.Note = plain.Plural(requests, "request")
			arrivals, mostRequests = calls, requests
		}
	}
	if panel.Lanes != nil {
		panel.Lanes = slices.Insert(panel.Lanes, 0, arrivals)
	}
	return panel
}

func timeUnit(seconds float64) (unit time.Duration, name string) {
	switch length := time.Duration(seconds) * time.Second; {
	case length >= 72*time.Hour:
		return 24 * time.Hour, "Days"
	case length >= 3*time.Hour:
		return time.Hour, "Hours"
	case length >= 3*time.Minute:
		return time.Minute, "Minutes"
	}
	return time.Second, "Seconds"
}
