package experiment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/internal/plain"
)

// lack is a need of a policy that a run does not meet.
type lack struct{ reason, remedy string }

func (l *lack) Error() string { return l.reason + "; " + l.remedy }

func (l *lack) of(spec policy.Spec) results.NotRun {
	return results.NotRun{Policy: spec.Text, Reason: l.reason, Remedy: l.remedy}
}

// setResizersAside takes out the policies that resize, unless nothing is lacking. The baseline cannot be spared.
func (p *Plan) setResizersAside(lacking *lack) error {
	return p.setAside(lacking, func(spec policy.Spec) bool { return spec.Kind.Needs.Resizing })
}

func (p *Plan) setAside(lacking *lack, needs func(policy.Spec) bool) error {
	if lacking == nil {
		return nil
	}
	var kept []policy.Spec
	for i, spec := range p.specs {
		switch {
		case !needs(spec):
			kept = append(kept, spec)
		case i == 0:
			return fmt.Errorf("policy %q cannot run here: %w", spec.Text, lacking)
		default:
			p.notRun = append(p.notRun, lacking.of(spec))
		}
	}
	p.specs = kept
	return nil
}

func hasBothLimits(f sim.Function) bool { return f.Limits.MilliCPU > 0 && f.Limits.MemoryBytes > 0 }

func resizableInSimulation(f sim.Function) bool { return hasBothLimits(f) && f.MemoryUse > 0 }

const noLimits = "it resizes replicas, and no function has both a CPU and a memory limit"

func (e *Evaluation) lackToResize(runtime runtimes.Info) *lack {
	unenforced := slices.DeleteFunc([]string{runtimes.CPULimits, runtimes.MemoryLimits}, func(limits string) bool {
		return !slices.Contains(runtime.Unenforced, limits)
	})
	switch {
	case len(unenforced) > 0:
		return &lack{
			fmt.Sprintf("it resizes replicas, and the %s runtime does not enforce %s here", runtime.Name, strings.Join(unenforced, " or ")),
			"use --runtime docker, with an engine that enforces both limits, or --runtime kubernetes",
		}
	case !slices.ContainsFunc(e.model.Functions, hasBothLimits):
		return &lack{noLimits, "set limits.cpu and limits.memory in the stack"}
	}
	return nil
}

func (s *Simulation) lackToResize() *lack {
	const memoryUse = "--memory-use, or --calibrate with a live run of these functions"
	switch {
	case slices.ContainsFunc(s.model.Functions, resizableInSimulation):
		return nil
	case slices.ContainsFunc(s.model.Functions, hasBothLimits):
		return &lack{"it resizes replicas, and the simulator does not know their memory use", "give " + memoryUse}
	case slices.ContainsFunc(s.model.Functions, func(f sim.Function) bool { return f.MemoryUse > 0 }):
		return &lack{noLimits, "give --cpu and --memory"}
	}
	return &lack{noLimits, "give --cpu, --memory, and " + memoryUse}
}

// partlyResizable is a note for a run in which a policy that resizes cannot see or change every function.
func (p *Plan) partlyResizable(resizable func(sim.Function) bool, needed string) []string {
	others := 0
	for _, f := range p.model.Functions {
		if !resizable(f) {
			others++
		}
	}
	if others == 0 || !slices.ContainsFunc(p.specs, func(s policy.Spec) bool { return s.Kind.Needs.Resizing }) {
		return nil
	}
	return []string{fmt.Sprintf("A policy that resizes needs %s. That is not so for %s.", needed, plain.Plural(others, "function"))}
}

// lackOfUsage judges a live arm that has ended: only then is it known whether its replicas could be read.
func lackOfUsage(needs policy.Needs, records *results.Records) *lack {
	usable := func(s platform.UsageSample) bool { return !needs.Resizing || s.MemoryBytes > 0 }
	if needs == (policy.Needs{}) || len(records.Requests) == 0 || slices.ContainsFunc(records.Usage, usable) {
		return nil
	}
	return &lack{
		"it needs the replicas' CPU or memory use, and the runtime gave no reading of it",
		"use a runtime that reports usage: Docker if 'docker stats' shows figures, or Kubernetes with the right to get nodes/proxy",
	}
}
