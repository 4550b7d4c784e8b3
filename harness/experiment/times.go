package experiment

import (
	"fmt"

	"github.com/thaw/thaw/harness/calibrate"
	"github.com/thaw/thaw/harness/timing"
)

// times choose the simulator's times for one period: the overrides, then what a live run measured of the
// function, then what a trace says of it, then what the run measured of others, then the scenario's.
type times struct {
	*Plan
	// measured is nil if no live run counts in this period.
	measured *calibrate.Times
}

func (p *Plan) scoredTimes() times { return times{p, p.Measured} }

// historyTimes leave a scenario's history as a live run plays it, so that both begin scoring alike.
func (p *Plan) historyTimes() times {
	if p.Trace.Whole {
		return p.scoredTimes()
	}
	return times{Plan: p}
}

func (t times) of(m *member) timing.Profile {
	var pooled timing.Profile
	if t.measured != nil {
		pooled = t.measured.Pooled()
	}
	// Starting belongs to the platform more than to the function, and the share of CPU only to the function.
	known := t.given(m).Or(timing.Profile{ColdStart: pooled.ColdStart, Stop: pooled.Stop})
	if t.standsForItself(m) {
		known = known.Or(m.traced.Profile)
	}
	return known.Or(timing.Profile{Exec: pooled.Exec}).Or(t.Scenario.Platform.Profile)
}

func (t times) given(m *member) timing.Profile {
	var measured timing.Profile
	if t.measured != nil {
		measured, _ = t.measured.Of(m.Service)
	}
	return t.Overrides.Or(measured)
}

// standsForItself is false for a function that only borrows a stranger's calls, or has no trace.
func (p *Plan) standsForItself(m *member) bool {
	return m.traced != nil && (p.Stack == nil || p.Trace.ByName)
}

// playsOwnDurations reports whether a trace's durations, if it has any, are the function's.
func (t times) playsOwnDurations(m *member) bool {
	return t.standsForItself(m) && t.given(m).Exec == nil
}

func (t times) takesRecordedExec(m *member) bool {
	return t.playsOwnDurations(m) && (m.traced.Profile.Exec != nil || m.traced.Stats(0, t.trace.Length).LongestExec > 0)
}

// describe says where the scored start-up and execution times came from.
func (t times) describe() (start, exec string) {
	assumed := t.Overrides.Or(t.Scenario.Platform.Profile)
	start, exec = fmt.Sprint(assumed.ColdStart), fmt.Sprint(assumed.Exec)
	if t.measured != nil && t.Overrides.ColdStart == nil {
		start = "as measured"
	}
	if t.measured != nil && t.Overrides.Exec == nil {
		exec = "as measured"
	}
	starts, execs := 0, 0
	for i := range t.members {
		m := &t.members[i]
		if t.standsForItself(m) && m.traced.Profile.ColdStart != nil && t.measured == nil && t.Overrides.ColdStart == nil {
			starts++
		}
		if m.recordedExec {
			execs++
		}
	}
	return t.fromTrace(starts, start), t.fromTrace(execs, exec)
}

func (t times) fromTrace(functions int, otherwise string) string {
	switch functions {
	case 0:
		return otherwise
	case len(t.members):
		return "the trace's"
	}
	return fmt.Sprintf("the trace's for %d of the functions, else %s", functions, otherwise)
}
