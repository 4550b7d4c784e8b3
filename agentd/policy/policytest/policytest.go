// Package policytest drives a policy second by second. Unless told otherwise, replicas start at once and
// requests take 10 ms.
package policytest

import (
	"fmt"
	"slices"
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
	Platform
}

// Step is a change to a function's replicas.
type Step struct {
	Second, Replicas int
}

// Steps builds a list from pairs of a second and a count of replicas.
func Steps(pairs ...int) []Step {
	var steps []Step
	for pair := range slices.Chunk(pairs, 2) {
		steps = append(steps, Step{Second: pair[0], Replicas: pair[1]})
	}
	return steps
}

// Outcome is what happened to one function.
type Outcome struct {
	// Steps are those that the policy ordered.
	Steps []Step
	// ColdAt lists the seconds at which calls found no replica.
	ColdAt []int
	// Replicas is the count after each second.
	Replicas []int
	// Reasons explain the Steps.
	Reasons []string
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

// On is the same traffic on another platform.
func (t Traffic) On(platform Platform) Traffic {
	t.Platform = platform
	return t
}

// Labelled is the same traffic with scaling labels, given as pairs of a name's last part and a value.
func (t Traffic) Labelled(pairs ...string) Traffic {
	t.Labels = map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		t.Labels[openfaas.ScaleLabelPrefix+pair[0]] = pair[1]
	}
	return t
}

// Parse returns a fresh policy for the SPEC of a kind.
func Parse(t testing.TB, kind policy.Kind, spec string) policy.Policy {
	t.Helper()
	parsed, err := policy.ParseSpec(spec, []policy.Kind{kind})
	if err != nil {
		t.Fatal(err)
	}
	return parsed.New()
}

// Play runs the SPEC of a kind for some seconds, on one function for each traffic.
func Play(t testing.TB, kind policy.Kind, spec string, seconds int, traffic ...Traffic) []Outcome {
	t.Helper()
	lag := 0
	for _, one := range traffic {
		lag = max(lag, one.Lag)
	}
	group := control.NewGroup(Parse(t, kind, spec), policy.Seconds(lag))
	controllers, functions := make([]*control.Controller, len(traffic)), make([]*function, len(traffic))
	for i := range traffic {
		described, err := traffic[i].describe(fmt.Sprint(i))
		if err != nil {
			t.Fatal(err)
		}
		controllers[i], functions[i] = group.Controller(described), newFunction(described, traffic[i].Platform)
	}

	outcomes := make([]Outcome, len(traffic))
	for second := range seconds {
		group.Merge(Start + policy.Time(second))
		for i, controller := range controllers {
			outcome, function := &outcomes[i], functions[i]
			if function.serve(second, traffic[i].Calls(second)) {
				outcome.ColdAt = append(outcome.ColdAt, second)
			}
			if reading, readable := function.read(second); readable {
				if wanted := controller.Step(reading); wanted != reading.Desired {
					controller.Scaled(wanted)
					function.scale(second, wanted)
					outcome.Steps = append(outcome.Steps, Step{second, wanted})
					outcome.Reasons = append(outcome.Reasons, controller.Reason())
				}
			}
			outcome.Replicas = append(outcome.Replicas, len(function.readyAt))
		}
	}
	return outcomes
}
