package scenario

import (
	"time"

	"github.com/thaw/thaw/harness/workload"
)

// group is the functions that follow one arrivals block.
type group struct {
	*arrivals
	// name selects the draws for the group's runs. It is empty for the shared arrivals.
	name      string
	functions []int
}

func (s *Scenario) groups() []group {
	var groups []group
	if s.shared != nil {
		groups = append(groups, group{arrivals: s.shared, functions: s.sharing()})
	}
	for i, function := range s.Functions {
		if function.own != nil {
			groups = append(groups, group{function.own, function.Name, []int{i}})
		}
	}
	return groups
}

func (s *Scenario) sharing() []int {
	var indexes []int
	for i, function := range s.Functions {
		if function.own == nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Workload generates the scenario's traffic. Call Select first, since it may fill Functions.
func (s *Scenario) Workload(seed uint64) workload.Workload {
	w := workload.Workload{History: s.History}
	for _, g := range s.groups() {
		w.Length = max(w.Length, g.length())
		a, history := *g.arrivals, s.History
		if a.pattern == sequential && len(g.functions) > 0 {
			w.Streams = append(w.Streams, workload.Stream{Functions: g.functions, Closed: true, Open: func() workload.Cursor {
				return a.runCursor(history, newDraws(seed, g.name), g.functions)
			}})
			continue
		}
		for _, function := range g.functions {
			only, name := []int{function}, s.Functions[function].Name
			w.Streams = append(w.Streams, workload.Stream{Functions: only, Open: func() workload.Cursor {
				if a.pattern == poisson {
					return a.poissonCursor(history, newDraws(seed, name), function)
				}
				return a.runCursor(history, newDraws(seed, g.name), only)
			}})
		}
	}
	return shorten(w, s.window)
}

// runCursor plays one run a period. Run 1's period begins when the history ends, and the history's count down from 0.
func (a *arrivals) runCursor(history time.Duration, d draws, functions []int) workload.Cursor {
	margin := (a.every - a.span(len(functions))) / 2
	run := -int((history + a.every - 1) / a.every)
	var start time.Duration
	function, sent, invocations := len(functions), 0, a.invocations
	return func() (workload.Call, bool) {
		for function == len(functions) {
			if run == a.runs {
				return workload.Call{}, false
			}
			start = history + time.Duration(run)*a.every + margin + uniform(d.of(run >= 0), a.jitter)
			if a.pattern == ramp {
				invocations = upTo(d.of(run >= 0), a.invocations)
			}
			run++
			// The history's first period may be only partly there.
			if start >= 0 {
				function = 0
			}
		}
		call := workload.Call{At: start, Function: functions[function], Run: max(run, 0)}
		switch a.pattern {
		case parallel:
			call.At += time.Duration(float64(sent) * float64(time.Second) / a.rate)
		case ramp:
			call.At += time.Duration(float64(sent) * float64(a.rampUp) / float64(invocations))
		}
		if sent++; sent == invocations {
			function, sent = function+1, 0
		}
		return call, true
	}
}

// poissonCursor starts afresh when the history ends, which a process without memory cannot tell from going on.
func (a *arrivals) poissonCursor(history time.Duration, d draws, function int) workload.Cursor {
	var at time.Duration
	scored := false
	return func() (workload.Call, bool) {
		if !scored {
			if at += exponential(d.history, a.meanGap); at < history {
				return workload.Call{At: at, Function: function}, true
			}
			at, scored = history, true
		}
		end := history + a.duration
		if at = min(end, at+exponential(d.scored, a.meanGap)); at == end {
			return workload.Call{}, false
		}
		return workload.Call{At: at, Function: function, Run: 1}, true
	}
}
