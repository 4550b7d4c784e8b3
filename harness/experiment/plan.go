// Package experiment runs a scenario under each policy in turn, live or simulated, and stores the results.
package experiment

import (
	"errors"
	"fmt"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/harness/stack"
	"github.com/thaw/thaw/harness/workload"
)

// Inputs are what the user chose.
type Inputs struct {
	Scenario *scenario.Scenario
	Stack    *stack.Stack
	// Policies replace the scenario's, if there are any.
	Policies []string
	Kinds    []policy.Kind
	Quick    bool
	Seed     uint64
}

// Plan is an experiment whose inputs are known to be valid.
type Plan struct {
	Inputs
	specs []policy.Spec
	// deployments and functions are in the scenario's order.
	deployments []stack.Function
	functions   []policy.Function
	traffic     workload.Workload
}

// NewPlan checks the inputs against each other. It starts and writes nothing.
func NewPlan(inputs Inputs) (*Plan, error) {
	p := &Plan{Inputs: inputs}
	var badFunctions error
	p.deployments, badFunctions = p.Scenario.Select(p.Stack)
	if err := errors.Join(badFunctions, p.parseSpecs()); err != nil {
		return nil, err
	}
	for _, deployment := range p.deployments {
		function, err := control.Describe(deployment.Service, deployment.Settings, p.Scenario.Platform.Concurrency)
		if err != nil {
			return nil, p.aboutFunction(deployment, err)
		}
		p.functions = append(p.functions, function)
	}
	if p.Quick {
		p.Scenario.Quick()
	}
	p.traffic = p.Scenario.Workload(p.Seed)
	return p, nil
}

// parseSpecs checks the scenario's policies even when they are replaced.
func (p *Plan) parseSpecs() error {
	var problems []error
	for _, written := range p.Scenario.Policies {
		spec, err := policy.ParseSpec(written.Spec, p.Kinds)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s:%d: %w", p.Scenario.File, written.Line, err))
		}
		if len(p.Policies) == 0 {
			p.specs = append(p.specs, spec)
		}
	}
	given := map[string]bool{}
	for _, text := range p.Policies {
		spec, err := policy.ParseSpec(text, p.Kinds)
		if err == nil && given[text] {
			err = fmt.Errorf("policy %q is given twice", text)
		}
		given[text] = true
		p.specs, problems = append(p.specs, spec), append(problems, err)
	}
	return errors.Join(problems...)
}

func (p *Plan) aboutFunction(function stack.Function, err error) error {
	return fmt.Errorf("%s:%d: function %s: %w", p.Stack.File, function.Line, function.Service, err)
}

// newSimulation gives a policy that has learned nothing its own simulation.
func (p *Plan) newSimulation(spec policy.Spec) (*sim.Simulation, *control.Group) {
	assumed := p.Scenario.Platform
	model := sim.Model{
		ColdStart: assumed.ColdStart, Exec: assumed.Exec, Timeout: assumed.Timeout,
		MetricsLag: policy.SecondsIn(assumed.MetricsLag), SLO: p.Scenario.SLO,
	}
	group := control.NewGroup(spec.New(), model.MetricsLag)
	return sim.New(model, group, p.functions, p.traffic), group
}
