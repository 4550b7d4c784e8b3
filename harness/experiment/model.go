package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/openfaas"
)

// Overrides hold for every simulated function, whatever else is known of it. A zero field overrides nothing.
type Overrides struct {
	timing.Profile
	Limits      openfaas.Limits
	Concurrency int
	Timeout     time.Duration
}

// recordedRunLimit stands in for the time-out of a request whose duration a trace gives, since it did run that long.
const recordedRunLimit = durations.Day

func (p *Plan) slots() int { return cmp.Or(p.Overrides.Concurrency, p.Scenario.Platform.Concurrency) }

func (p *Plan) buildModel() error {
	assumed := p.Scenario.Platform
	p.model = sim.Model{
		Timeout: cmp.Or(p.Overrides.Timeout, assumed.Timeout), MetricsLag: policy.SecondsIn(assumed.MetricsLag),
		SLO: p.Scenario.SLO, Seed: p.Seed, Functions: make([]sim.Function, len(p.members)),
	}
	for i := range p.members {
		m, f := &p.members[i], &p.model.Functions[i]
		f.Profile, f.RunLimit = p.knownTimes(m).Or(p.pooledTimes()).Or(assumed.Profile), p.model.Timeout
		if p.takesRecordedExec(m) {
			f.RunLimit = cmp.Or(p.Overrides.Timeout, recordedRunLimit)
		}
		err := p.describe(m, f)
		if err == nil && m.traced != nil {
			p.setTargets(m, f)
			err = p.describe(m, f)
		}
		if err != nil {
			return p.aboutFunction(m.Function, err)
		}
	}
	return nil
}

func (p *Plan) describe(m *member, f *sim.Function) (err error) {
	f.Function, err = control.Describe(m.Service, m.Settings, p.slots())
	if p.Stack == nil {
		f.Limits = m.traced.Limits
	}
	f.Limits.MemoryBytes = cmp.Or(p.Overrides.Limits.MemoryBytes, f.Limits.MemoryBytes)
	f.Limits.MilliCPU = cmp.Or(p.Overrides.Limits.MilliCPU, f.Limits.MilliCPU)
	return err
}

// knownTimes are the overrides, then what a live run measured, then what a trace says of the function.
func (p *Plan) knownTimes(m *member) timing.Profile {
	known := p.givenTimes(m).Or(timing.Profile{ColdStart: p.pooledTimes().ColdStart})
	if p.standsForItself(m) {
		known = known.Or(m.traced.Profile)
	}
	return known
}

func (p *Plan) givenTimes(m *member) timing.Profile {
	var measured timing.Profile
	if p.Measured != nil {
		measured, _ = p.Measured.Of(m.Service)
	}
	return p.Overrides.Or(measured)
}

// pooledTimes leave out the share of CPU, which says nothing of another function.
func (p *Plan) pooledTimes() (pooled timing.Profile) {
	if p.Measured != nil {
		pooled = p.Measured.Pooled()
	}
	pooled.CPUShare = 0
	return pooled
}

// standsForItself is false for a function that only borrows a stranger's calls, or has no trace.
func (p *Plan) standsForItself(m *member) bool {
	return m.traced != nil && (p.Stack == nil || p.Trace.ByName)
}

// playsOwnDurations reports whether a trace's durations, if it has any, are the function's.
func (p *Plan) playsOwnDurations(m *member) bool {
	return p.standsForItself(m) && p.givenTimes(m).Exec == nil
}

func (p *Plan) takesRecordedExec(m *member) bool {
	return p.playsOwnDurations(m) && (m.traced.Profile.Exec != nil || m.traced.Stats(0, p.trace.Length).LongestExec > 0)
}

// modelNotes say what the simulator assumed.
func (p *Plan) modelNotes() []string {
	assumed := p.Overrides.Or(p.Scenario.Platform.Profile)
	starts, execs := 0, 0
	for i := range p.members {
		m := &p.members[i]
		if p.standsForItself(m) && m.traced.Profile.ColdStart != nil && p.Overrides.ColdStart == nil {
			starts++
		}
		if p.takesRecordedExec(m) {
			execs++
		}
	}
	start, exec := p.source(assumed.ColdStart, starts), p.source(assumed.Exec, execs)
	if p.Measured != nil && p.Overrides.ColdStart == nil {
		start = "as measured"
	}
	if p.Measured != nil && p.Overrides.Exec == nil {
		exec = p.source("as measured", execs)
	}
	note := fmt.Sprintf("Simulated start-up: %s. Execution: %s. A replica serves %d at once", start, exec, p.slots())
	if assumed.CPUShare > 0 {
		note += fmt.Sprintf(", and a request keeps %g of a core busy", assumed.CPUShare)
	}
	notes := []string{note + "."}
	if p.Measured != nil {
		notes = append(notes, p.Measured.Describe())
	}
	if limits := p.Overrides.Limits.Resources(); limits != nil {
		notes = append(notes, fmt.Sprintf("Every replica's memory limit is %s, and its CPU limit %s.",
			cmp.Or(limits.Memory, "its own"), cmp.Or(limits.CPU, "its own")))
	}
	return notes
}

// source says where a time came from, when so many functions had it from the trace.
func (p *Plan) source(otherwise any, fromTrace int) string {
	switch fromTrace {
	case 0:
		return fmt.Sprint(otherwise)
	case len(p.members):
		return "the trace's"
	}
	return fmt.Sprintf("the trace's for %d functions, else %v", fromTrace, otherwise)
}

func (p *Plan) assumesMemory() bool {
	return slices.ContainsFunc(p.model.Functions, func(f sim.Function) bool { return f.Limits.MemoryBytes == 0 })
}
