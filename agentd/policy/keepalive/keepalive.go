// Package keepalive emulates the fixed keep-alive of AWS Lambda, Azure Functions and OpenWhisk.
//
// Those give each instance its own idle timer. If requests go to the newest instance with room, the nth is
// busy only while the load needs n, so the count is the most that were needed within the idle time.
package keepalive

import (
	"fmt"
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

// roundingSlack keeps replicas that are exactly full from being rounded up by floating-point error.
const roundingSlack = 1e-9

// Kind describes the policy.
var Kind = policy.Kind{
	Name:     "keepalive",
	Summary:  "Follows concurrency, and removes each replica after a fixed idle time",
	Emulated: true,
	Keys:     []policy.Key{{Name: "idle", Default: "10m", Help: "how long an idle replica is kept"}},
	Sweep:    policy.Sweep{Key: "idle", Values: policy.IdleTimes},
	New: func(options *policy.Options) policy.Policy {
		idle := policy.SecondsIn(options.Duration("idle"))
		return policy.Func(func(function policy.Function) policy.Scaler {
			return &scaler{idle: idle, slots: float64(function.Slots), labels: function.Scaling}
		})
	},
}

type scaler struct {
	idle   policy.Seconds
	slots  float64
	labels policy.Scaling

	peak    policy.Peak
	watched bool

	replicas int
	// unneededFor is how long the last of those replicas has been idle.
	unneededFor policy.Seconds
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	now, needed := seen.Now, s.needed(seen)
	if !s.watched {
		// The replicas that are found may all have just been in use.
		s.watched, needed = true, max(needed, seen.Desired)
	}
	if seen.Desired == 0 && needed == 0 {
		// Only a request starts a replica, even if someone else removed the last one early.
		s.replicas = s.peak.Hold(now, 0, 0)
	} else {
		s.replicas = s.peak.Hold(now, s.idle, needed)
	}
	if s.replicas == 0 {
		return policy.Decision{Next: policy.Never}
	}
	_, neededAt := s.peak.Highest()
	s.unneededFor = now - neededAt
	return policy.Decision{Replicas: s.replicas, Next: seen.Now + s.idle - s.unneededFor}
}

func (s *scaler) needed(seen policy.Observation) int {
	if !seen.Active() && !seen.Woke {
		return 0
	}
	filled := seen.Concurrency / s.slots
	if s.labels.MaxInflight > 0 && seen.Refused > 0 {
		filled = max(filled, seen.ReplicasForRefused())
	}
	return max(1, min(int(math.Ceil(filled-roundingSlack)), s.labels.Max))
}

func (s *scaler) Reason() string {
	switch {
	case s.replicas == 0:
		return fmt.Sprintf("no replica has been in use within %v", s.idle.Duration())
	case s.unneededFor == 0:
		return fmt.Sprintf("requests need %d, at %.0f at a time for each replica", s.replicas, s.slots)
	default:
		return fmt.Sprintf("requests last needed %d %v ago; an idle replica is kept for %v",
			s.replicas, s.unneededFor.Duration(), s.idle.Duration())
	}
}
