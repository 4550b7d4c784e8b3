// Package policytest drives a policy second by second, with replicas that start at once and requests
// that take 10 ms.
package policytest

import (
	"fmt"
	"testing"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
)

// Start is the first tick of a play: a whole hour.
const Start policy.Time = 1_700_002_800

// Traffic is one function's labels, and the calls in the second that ends at each tick after Start.
type Traffic struct {
	Labels map[string]string
	Calls  func(second int) int
}

// Step is a change to a function's replicas.
type Step struct {
	Second, Replicas int
}

// Outcome is what happened to one function.
type Outcome struct {
	// Steps are those that the policy ordered.
	Steps []Step
	// ColdAt lists the seconds at which calls found no replica.
	ColdAt []int
	// Replicas is the count after each second.
	Replicas []int
}

// Between is traffic at a rate over the seconds after from, up to and including to.
func Between(from, to, rate int) Traffic {
	return Traffic{Calls: func(second int) int {
		if second > from && second <= to {
			return rate
		}
		return 0
	}}
}

// Play runs the SPEC of a kind for some seconds, on one function for each traffic.
func Play(t testing.TB, kind policy.Kind, spec string, seconds int, traffic ...Traffic) []Outcome {
	t.Helper()
	parsed, err := policy.ParseSpec(spec, []policy.Kind{kind})
	if err != nil {
		t.Fatal(err)
	}
	group := control.NewGroup(parsed.New(), 0)
	controllers, replicas := make([]*control.Controller, len(traffic)), make([]int, len(traffic))
	for i := range traffic {
		function, err := control.Describe(fmt.Sprint(i), openfaas.Settings{Labels: traffic[i].Labels}, control.DefaultSlots)
		if err != nil {
			t.Fatal(err)
		}
		controllers[i], replicas[i] = group.Controller(function), function.Scaling.Min
	}

	outcomes := make([]Outcome, len(traffic))
	for second := range seconds {
		now := Start + policy.Time(second)
		group.Merge(now)
		for i, controller := range controllers {
			outcome, calls := &outcomes[i], int64(traffic[i].Calls(second))
			if calls > 0 && replicas[i] == 0 {
				replicas[i], outcome.ColdAt = controller.Function().Scaling.Min, append(outcome.ColdAt, second)
			}
			load := policy.Load{Started: calls, Finished: calls, Busy: 0.01 * float64(calls)}
			wanted := controller.Step(policy.Reading{Now: now, Span: 1, Load: load, Desired: replicas[i], Ready: replicas[i]})
			if wanted != replicas[i] {
				controller.Scaled(wanted)
				replicas[i], outcome.Steps = wanted, append(outcome.Steps, Step{second, wanted})
			}
			outcome.Replicas = append(outcome.Replicas, replicas[i])
		}
	}
	return outcomes
}
