// Package experiment runs a scenario under each policy in turn, live or simulated, and stores the results.
package experiment

import (
	"errors"
	"fmt"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/calibrate"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/stack"
)

// Inputs are what the user chose.
type Inputs struct {
	Scenario *scenario.Scenario
	// Stack is nil if a trace's functions stand for themselves.
	Stack *stack.Stack
	// Policies replace the scenario's, if there are any.
	Policies []string
	Kinds    []policy.Kind
	Quick    bool
	Seed     uint64
	// Trace is needed if the scenario is a replay.
	Trace TraceSource
	// Measured is nil unless a live run gives the simulator its times.
	Measured  *calibrate.Times
	Overrides Overrides
	// Repeats is how often each policy plays, if more than once.
	Repeats int
	// Price is that of a GiB for an hour, or zero.
	Price float64
}

// Plan is an experiment whose inputs are known to be valid. Close it when it has run.
type Plan struct {
	Inputs
	specs []policy.Spec
	// members are in the order of the model's functions.
	members []member
	model   sim.Model
	traffic workload.Workload
	// trace is nil unless the scenario is a replay.
	trace *trace.Trace
	notes []string
	// notRun are the policies that have been taken out of specs.
	notRun []results.NotRun
	// pretrained holds the SPECs that were given a model.
	pretrained map[string]bool
	// requests counts the scored ones, if each is to have a record.
	requests int
	// detailed names the functions whose timelines are stored in full, once there is a need to choose.
	detailed []string
}

// member is a function of the experiment.
type member struct {
	stack.Function
	request workload.Request
	// traced is the trace's function whose calls it gets, if there is one.
	traced *trace.Function
	// recordedExec says that its scored requests take as long as the trace has them.
	recordedExec bool
}

// NewPlan checks the inputs against each other, and reads any trace. It starts and writes nothing.
func NewPlan(inputs Inputs) (*Plan, error) {
	p := &Plan{Inputs: inputs}
	if err := errors.Join(p.selectMembers(), p.parseSpecs()); err != nil {
		return nil, err
	}
	var err error
	if p.Scenario.Replay != nil {
		err = p.planReplay()
	} else {
		if p.Quick {
			p.Scenario.Quick()
		}
		p.traffic = p.Scenario.Workload(p.Seed)
		if p.Overrides.Exec != nil {
			err = p.Scenario.CheckExec(p.Overrides.Exec.Mean())
		}
	}
	if err == nil {
		err = p.buildModel()
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close releases the trace, if there is one.
func (p *Plan) Close() error {
	if p.trace == nil {
		return nil
	}
	return p.trace.Close()
}

func (p *Plan) selectMembers() error {
	if p.Stack == nil {
		return nil
	}
	deployments, err := p.Scenario.Select(p.Stack)
	for i, deployment := range deployments {
		p.members = append(p.members, member{Function: deployment, request: p.Scenario.Functions[i].Request})
	}
	return err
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
	if errors.Is(err, builtin.ErrNoBinary) {
		return err
	}
	if p.Stack == nil {
		return fmt.Errorf("function %q: %w", function.Service, err)
	}
	return fmt.Errorf("%s:%d: function %s: %w", p.Stack.File, function.Line, function.Service, err)
}
