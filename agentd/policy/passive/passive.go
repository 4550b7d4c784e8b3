// Package passive is the policy "platform", which leaves scaling to whoever else does it.
package passive

import "github.com/thaw/thaw/agentd/policy"

// Kind describes the policy.
var Kind = policy.Kind{
	Name:    "platform",
	Summary: "Does nothing, leaving another autoscaler in charge",
	New: func(*policy.Options) policy.Policy {
		return policy.Func(func(policy.Function) policy.Scaler { return scaler{} })
	},
}

type scaler struct{}

func (scaler) Decide(seen policy.Observation) policy.Decision {
	return policy.Decision{Replicas: seen.Desired, Next: policy.Never}
}

func (scaler) Reason() string { return "scaling is left to the platform" }
