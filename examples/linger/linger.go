// Package linger is a scaling policy: it keeps the replicas that a function has needed until it has been idle a while.
package linger

import (
	"fmt"
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

// Kind makes the policy known to thaw and agentd.
var Kind = policy.Kind{
	Name:    "linger",
	Summary: "Keeps the most replicas that were needed, until the function is idle",
	Keys:    []policy.Key{{Name: "idle", Default: "40m", Help: "how long to wait for another request"}},
	Sweep:   policy.Sweep{Key: "idle", Values: policy.IdleTimes},
	New: func(options *policy.Options) policy.Policy {
		idle := policy.SecondsIn(options.Duration("idle"))
		return policy.Func(func(f policy.Function) policy.Scaler { return &scaler{idle: idle, slots: float64(f.Slots)} })
	},
}

type scaler struct {
	idle  policy.Seconds
	slots float64
	peak  int
	until policy.Time
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	if firstSight := s.until == 0; firstSight || seen.Active() || seen.Woke {
		s.peak, s.until = max(s.peak, 1, int(math.Ceil(seen.Concurrency/s.slots))), seen.Now+s.idle
	}
	if seen.Now >= s.until {
		s.peak = 0
		return policy.Decision{Replicas: 0, Next: policy.Never}
	}
	return policy.Decision{Replicas: s.peak, Next: s.until}
}

func (s *scaler) Reason() string {
	return fmt.Sprintf("needed %d in the last %v", s.peak, s.idle.Duration())
}
