// Package oracle names the bound that knows the future. No scaler can, so the simulator plays it itself.
package oracle

import (
	"time"

	"github.com/thaw/thaw/agentd/policy"
)

// Kind describes the bound.
var Kind = policy.Kind{
	Name:    "oracle",
	Summary: "Knows the future; a bound, in the simulator only",
	Bound:   true,
	Keys: []policy.Key{
		{Name: "prewarm", Default: "true", Help: "false lets it only keep or release, as a keep-alive does"},
		{Name: "cold-cost", Default: "10m", Help: "how much idle time of a 128 MiB replica one cold start is worth"},
	},
	Sweep: policy.Sweep{Key: "cold-cost", Values: policy.IdleTimes},
	New: func(options *policy.Options) policy.Policy {
		return Settings{Prewarm: options.Bool("prewarm"), ColdCost: options.Duration("cold-cost")}
	},
}

// Settings are what the SPEC said.
type Settings struct {
	// Policy is nil: a bound makes no scalers.
	policy.Policy
	Prewarm  bool
	ColdCost time.Duration
}
