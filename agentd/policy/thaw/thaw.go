// Package thaw is Thaw's own policy. It learns each function's chance of a call in each minute, and has a
// replica whenever the cold starts that it would save are worth more than its memory.
package thaw

import (
	"slices"
	"strings"

	"github.com/thaw/thaw/agentd/policy"
)

// Name is the policy's.
const Name = "thaw"

// The parts that the key "without" can take out.
const (
	earlyRelease = "early-release"
	crowds       = "crowds"
	churn        = "churn"
	forecast     = "forecast"
	cpu          = "cpu"
)

// Parts are those of the policy apart from its networks' inputs.
var Parts = []string{earlyRelease, crowds, churn, forecast, cpu}

// Kind describes the policy.
var Kind = policy.Kind{
	Name:    Name,
	Summary: "Learns from each function's traffic when to keep, release and pre-warm",
	Keys: []policy.Key{
		{Name: "cold-cost", Default: "10m", Help: "how much idle time of a 128 MiB replica one cold start is worth"},
		{Name: policy.ModelKey, Help: "a file from 'thaw train --policy thaw'; else the built-in model"},
		{Name: "without", Help: "a part to take out, to see what it earns: " + strings.Join(Parts, ", ")},
	},
	Sweep: policy.Sweep{Key: "cold-cost", Values: policy.IdleTimes},
	New: func(options *policy.Options) policy.Policy {
		model, err := load(options.Model())
		options.Fail(err)
		s := &settings{model: model, coldCost: options.Duration("cold-cost").Seconds(), without: options.Text("without")}
		options.Require("without", s.without == "" || slices.Contains(Parts, s.without), "one of "+strings.Join(Parts, ", "))
		return policy.Func(s.newScaler)
	},
}

type settings struct {
	model *Model
	// coldCost is in idle seconds of a replica of the default size.
	coldCost float64
	without  string
}
