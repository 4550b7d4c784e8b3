// Package thaw is Thaw's own policy. It learns by Q-learning, for each function, when to keep an idle
// replica, when to release it, and when to start one ahead of the next call.
package thaw

import (
	"fmt"
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	// churnCost, in idle seconds, is charged for a start on top of its duration, so that short pauses
	// do not cycle replicas.
	churnCost = 15
	// drift is how much earlier or later than before a call is expected to come, as a share of its gap.
	drift = 0.05
	// startupRate is the weight of each new measurement of start-up time.
	startupRate = 0.25
)

// Kind describes the policy.
var Kind = policy.Kind{
	Name:    "thaw",
	Summary: "Learns from each function's traffic when to keep, release and pre-warm",
	Keys: []policy.Key{
		{Name: "cold-cost", Default: "10m", Help: "how much idle time of a 128 MiB replica one cold start is worth"},
	},
	Sweep: policy.Sweep{Key: "cold-cost", Values: policy.IdleTimes},
	New: func(options *policy.Options) policy.Policy {
		coldCost := options.Duration("cold-cost").Seconds()
		return policy.Func(func(function policy.Function) policy.Scaler {
			cost := coldCost * policy.DefaultMemory / float64(function.MemoryBytes()*int64(function.Scaling.Min))
			s := &scaler{coldCost: cost, sizer: policy.NewSizer(function), learned: learned{Startup: 1}}
			s.Table = newTable(cost, s.startCost())
			return s
		})
	},
}

type action int

const (
	serve action = iota
	keep
	prewarm
	release
)

type scaler struct {
	// coldCost is in idle seconds of this function's minimum of replicas.
	coldCost float64
	sizer    *policy.Sizer
	learned

	// wokeAt and startingSince are zero unless such a start is under way or unanswered.
	wokeAt, startingSince policy.Time
	lastAction            action
	lastSeen              policy.Time
	last                  policy.Decision
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	s.measureStartup(seen)
	s.learnFrom(seen)
	s.lastSeen = seen.Now

	busy := s.sizer.Replicas(seen)
	s.lastAction, s.last = s.choose(seen)
	if busy > 1 {
		s.lastAction, s.last.Replicas, s.last.Next = serve, busy, seen.Now+1
	}
	if seen.Desired == 0 && s.last.Replicas > 0 {
		s.startingSince = seen.Now
	}
	return s.last
}

func (s *scaler) measureStartup(seen policy.Observation) {
	switch {
	case seen.Desired == 0:
		s.wokeAt, s.startingSince = 0, 0
	case seen.Woke:
		// The request that woke it came some time in the last second.
		s.wokeAt, s.startingSince = seen.Now, seen.Now-1
	}
	if s.startingSince != 0 && seen.Ready > 0 {
		s.Startup += startupRate * (float64(seen.Now-s.startingSince) - s.Startup)
		s.startingSince = 0
	}
}

// learnFrom ends an episode when a call arrives.
func (s *scaler) learnFrom(seen policy.Observation) {
	// After missed ticks the call's time is unknown, and before the first call so is the gap's start.
	if seen.Started > 0 && s.Called && seen.Span == 1 {
		arrived := seen.Now
		if s.wokeAt > s.IdleSince {
			arrived = s.wokeAt
		}
		age := max(arrived-s.IdleSince-1, 0)
		// The calls that came together would all have waited for the same start.
		missCost := s.coldCost * float64(seen.Started)
		spread := max(1, policy.Seconds(drift*float64(age)))
		s.Table.learn(max(age-spread, 0), missCost, s.startCost(), 0.25)
		s.Table.learn(age+spread, missCost, s.startCost(), 0.25)
		s.Table.learn(age, missCost, s.startCost(), 0.5)
	}
	s.Called = s.Called || seen.Started > 0
	if seen.Active() || s.IdleSince == 0 {
		s.IdleSince = seen.Now
	}
}

func (s *scaler) startCost() float64 { return s.Startup + churnCost }

// choose follows the table, starting a replica early enough to be ready when its state begins.
func (s *scaler) choose(seen policy.Observation) (action, policy.Decision) {
	age := max(seen.Now-s.IdleSince, 0)
	lead := policy.Seconds(math.Ceil(s.Startup))
	state, ahead := stateOf(age), stateOf(age+lead)
	chosen := release
	switch {
	case seen.InFlight > 0:
		return serve, policy.Decision{Replicas: 1}
	case seen.Desired > 0 && s.Table.wantsReplica(state, 0):
		chosen = keep
	case s.Table.wantsReplica(ahead, s.startCost()):
		chosen, state = prewarm, ahead
	}

	if chosen == release {
		decision := policy.Decision{Next: policy.Never}
		if at, found := s.Table.nextChange(ahead, s.startCost(), false); found {
			decision.Next = s.IdleSince + at - lead
		}
		return release, decision
	}
	// The last state releases, so there always is a change.
	until, _ := s.Table.nextChange(state, 0, true)
	saved := s.Table[state].Release - s.Table[state].Keep
	return chosen, policy.Decision{Replicas: 1, Next: s.IdleSince + until, Value: 1 + saved/widthOf(state)}
}

func (s *scaler) Reason() string {
	idle := (s.lastSeen - s.IdleSince).Duration()
	switch {
	case s.lastAction == serve:
		return s.sizer.Reason()
	case s.last.Next == policy.Never:
		return fmt.Sprintf("idle for %v, and no call is likely enough to pay for a replica", idle)
	}
	until := (s.last.Next - s.lastSeen).Duration()
	switch s.lastAction {
	case release:
		return fmt.Sprintf("idle for %v; will pre-warm in %v", idle, until)
	case prewarm:
		return fmt.Sprintf("pre-warming after %v idle: a call is likely within %v", idle, until)
	default:
		return fmt.Sprintf("idle for %v; a replica is worth keeping for %v more", idle, until)
	}
}
