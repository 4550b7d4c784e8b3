package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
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
	unseen := 0
	for i := range p.members {
		m, f := &p.members[i], &p.model.Functions[i]
		f.Profile, f.RunLimit = p.scoredTimes().of(m), p.model.Timeout
		f.Earlier = p.historyTimes().of(m)
		if m.recordedExec = p.scoredTimes().takesRecordedExec(m); m.recordedExec {
			f.RunLimit = cmp.Or(p.Overrides.Timeout, recordedRunLimit)
		}
		err := p.describe(m, f)
		if err == nil && m.traced != nil {
			known := p.demandOf(m, f)
			if setTargets(m, f, known); known.peak == 0 {
				unseen++
			}
			err = p.describe(m, f)
		}
		if err != nil {
			return p.aboutFunction(m.Function, err)
		}
	}
	if unseen > 0 && p.traffic.History > 0 {
		p.notes = append(p.notes, "The history has no call to set a load target from for "+plain.Plural(int64(unseen), "function")+".")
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

// modelNotes say what the simulator assumed.
func (p *Plan) modelNotes() []string {
	start, exec := p.scoredTimes().describe()
	note := results.AssumptionsNote + fmt.Sprintf("%s. Execution: %s. A replica serves %d at once", start, exec, p.slots())
	if share := p.Overrides.Or(p.Scenario.Platform.Profile).CPUShare; share > 0 {
		note += fmt.Sprintf(", and a request keeps %g of a core busy", share)
	}
	if use := (openfaas.Limits{MemoryBytes: p.Overrides.MemoryUse}).Resources(); use != nil {
		note += ". A replica uses " + use.Memory + " of memory"
	}
	if p.Overrides.Timeout > 0 {
		note += ". The time-out is " + durations.Format(p.Overrides.Timeout)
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

func (p *Plan) assumesMemory() bool {
	return slices.ContainsFunc(p.model.Functions, func(f sim.Function) bool { return f.Limits.MemoryBytes == 0 })
}
