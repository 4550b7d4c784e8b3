// Package histogram is the hybrid histogram policy of Shahrad et al., "Serverless in the Wild", USENIX ATC 2020.
//
// After each execution it plans when to unload, reload and drop the function: from a histogram of its idle
// times, by a standard keep-alive while those show no pattern, or by ARIMA when most are out of range.
package histogram

import (
	"cmp"
	"fmt"
	"time"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	longestRange = 7 * 24 * time.Hour
	// longestStartup keeps one start that hung from ending all unloading, and so all further measuring.
	longestStartup policy.Seconds = 90
)

// Kind describes the policy.
var Kind = policy.Kind{
	Name:     "histogram",
	Summary:  "The hybrid histogram of Shahrad et al.: keeps and pre-warms by each function's idle times",
	Emulated: true,
	Keys: []policy.Key{
		{Name: "range", Default: "4h", Help: "the longest idle time that the histogram holds"},
		{Name: "early", Help: "how long before its time a pre-warm starts; else the measured start-up time"},
		{Name: "merge-bursts", Default: "true", Help: "count a run of idle times under a minute as one toward the 99th percentile"},
	},
	Sweep: policy.Sweep{Key: "range", Values: []string{"5m", "10m", "15m", "30m", "1h", "2h", "4h", "8h", "24h"}},
	New: func(options *policy.Options) policy.Policy {
		limit, early := options.Duration("range"), policy.SecondsIn(options.Duration("early"))
		options.Require("range", limit%time.Minute == 0 && limit <= longestRange, "whole minutes, up to 168h")
		mergeBursts := options.Bool("merge-bursts")
		return policy.Func(func(function policy.Function) policy.Scaler {
			s := &scaler{early: early, sizer: newSizer(function), startup: 1}
			s.idleTimes = idleTimes{mergeBursts: mergeBursts, bins: newBins(policy.SecondsIn(limit))}
			s.idleTimes.forecaster.series = make([]float64, 0, seriesLength)
			s.plan = s.idleTimes.plan()
			return s
		})
	},
}

type phase int

const (
	scaledOut phase = iota
	executing
	unloaded
	loaded
	dropped
)

// scaler's times are all steady ones.
type scaler struct {
	early policy.Seconds
	sizer *sizer

	idleTimes idleTimes
	plan      plan
	// idleSince is the last tick of the last execution or, until called is set, the first tick seen.
	idleSince policy.Time
	called    bool
	// uncounted says that the request that woke the function has not yet shown in the metrics.
	uncounted bool

	startup policy.Seconds
	// startingSince is zero unless a start from zero is under way.
	startingSince policy.Time

	phase phase
	idle  policy.Seconds
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	s.followExecutions(&seen)
	s.measureStartup(&seen)
	s.idle = seen.Now - s.idleSince

	decision := s.followPlan(seen.Desired)
	if busy := s.sizer.replicas(seen); busy > 1 {
		s.phase, decision = scaledOut, policy.Decision{Replicas: busy, Next: seen.Now + 1}
	}
	if seen.Desired == 0 && decision.Replicas > 0 {
		s.startingSince = seen.Now
	}
	return decision
}

// followExecutions takes a run of active ticks as one execution, and learns from the time between two.
func (s *scaler) followExecutions(seen *policy.Observation) {
	// Restored state may come from a clock that was ahead.
	if s.idleSince == 0 || s.idleSince > seen.Now {
		s.idleSince, s.called = seen.Now, false
	}
	if s.uncounted && s.startingSince != 0 {
		s.idleSince = seen.Now
	}
	if !seen.Active() && !seen.Woke {
		return
	}
	idle := seen.Now - s.idleSince
	sameExecution := idle <= seen.Span || (s.uncounted && !seen.Woke && idle < binWidth)
	// After many missed ticks, the call's bin is unknown.
	if s.called && !sameExecution && seen.Span <= binWidth {
		s.idleTimes.record(idle)
		s.plan = s.idleTimes.plan()
	}
	s.idleSince, s.called, s.uncounted = seen.Now, true, !seen.Active()
}

// measureStartup follows a slower start at once, and a faster one by halves.
func (s *scaler) measureStartup(seen *policy.Observation) {
	switch {
	case seen.Desired == 0:
		s.startingSince = 0
	case seen.Woke:
		s.startingSince = seen.Now - 1
	}
	if s.startingSince != 0 && seen.Ready > 0 {
		took := min(seen.Now-s.startingSince, longestStartup)
		s.startup, s.startingSince = max(took, (s.startup+took)/2), 0
	}
}

// startAt is the idle time at which to start a replica, for it to be ready by the plan's reload.
func (s *scaler) startAt() policy.Seconds { return s.plan.reload - cmp.Or(s.early, s.startup) }

func (s *scaler) followPlan(desired int) policy.Decision {
	// An execution is known to be over only after a quiet tick.
	unloads := s.called && s.startAt() > 1
	switch {
	case s.called && s.idle == 0:
		s.phase = executing
		if unloads {
			return policy.Decision{Replicas: 1, Next: s.idleSince + 1}
		}
	case s.idle >= s.plan.drop, desired == 0 && !unloads:
		s.phase = dropped
		return policy.Decision{Next: policy.Never}
	case unloads && s.idle < s.startAt():
		s.phase = unloaded
		return policy.Decision{Next: s.idleSince + s.startAt()}
	default:
		s.phase = loaded
	}
	return policy.Decision{Replicas: 1, Next: s.idleSince + s.plan.drop}
}

func (s *scaler) Reason() string {
	idle := s.idle.Duration()
	switch s.phase {
	case scaledOut, executing:
		return s.sizer.reason()
	case unloaded:
		return fmt.Sprintf("idle for %v; will pre-warm in %v, by %s", idle, (s.startAt() - s.idle).Duration(), s.plan.basis)
	case loaded:
		return fmt.Sprintf("idle for %v; loaded for %v more, by %s", idle, (s.plan.drop - s.idle).Duration(), s.plan.basis)
	default:
		return fmt.Sprintf("idle for %v; unloaded until the next call, by %s", idle, s.plan.basis)
	}
}
