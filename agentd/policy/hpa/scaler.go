package hpa

import (
	"fmt"
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

type scaler struct {
	function policy.Function
	// target is in percent.
	target     float64
	downWindow policy.Seconds

	meter           meter
	recommendations policy.Peak
	// now, desired and ready are as last seen. Now is zero before that.
	now            policy.Time
	desired, ready int
}

func newScaler(function policy.Function, target float64, downWindow policy.Seconds) *scaler {
	return &scaler{function: function, target: target, downWindow: downWindow, meter: newMeter(function)}
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	if s.now == 0 {
		s.recommendations.Hold(seen.Now, s.downWindow, seen.Desired)
	}
	// Replicas that are being removed do not count.
	s.now, s.desired, s.ready = seen.Now, seen.Desired, min(seen.Ready, seen.Desired)
	s.meter.record(&seen)

	replicas := s.bounded(s.desired)
	if replicas == s.desired && s.ready > 0 && seen.Crossed(syncEvery) {
		replicas = s.sync()
	}
	return policy.Decision{Replicas: replicas, Next: s.next()}
}

func (s *scaler) sync() int {
	recommended := s.bounded(s.recommend(s.meter.use(s.now)))
	highest := s.recommendations.Hold(s.now, s.downWindow, recommended)
	if recommended > s.desired {
		return min(recommended, max(s.desired+upPods, s.desired*upFactor))
	}
	return s.bounded(min(highest, s.desired))
}

// recommend is the count at which a use, in percent of one replica, would meet the target.
func (s *scaler) recommend(use int) int {
	counted := s.ready
	ratio := float64(use/counted) / s.target
	if ratio > 1 && counted < s.desired {
		// Going up, the replicas that are still starting count as idle, and may be enough already.
		counted = s.desired
		ratio = max(float64(use/counted)/s.target, 1)
	}
	if ratio >= 1-tolerance && ratio <= 1+tolerance {
		return s.desired
	}
	return int(math.Ceil(ratio * float64(counted)))
}

func (s *scaler) bounded(replicas int) int {
	return min(max(replicas, s.function.Scaling.Min), s.function.Scaling.Max)
}

// next is the first tick that could matter if nothing happens. The use can then only fall, and a
// recommendation of the minimum holds nothing up, so those need not be recorded.
func (s *scaler) next() policy.Time {
	fewest := s.function.Scaling.Min
	switch {
	case s.now < s.meter.watchUntil:
		return s.now + 1
	case s.ready == 0:
		return policy.Never
	case s.recommend(s.meter.use(s.now)) > fewest:
		return s.now.After(syncEvery)
	case s.desired == fewest:
		return policy.Never
	}
	if highest, at := s.recommendations.Highest(); highest >= s.desired {
		return max(at+s.downWindow-1, s.now).After(syncEvery)
	}
	return s.now.After(syncEvery)
}

func (s *scaler) Reason() string {
	if labels := s.function.Scaling; s.bounded(s.desired) != s.desired {
		return fmt.Sprintf("the replicas must be between %d and %d", labels.Min, labels.Max)
	}
	if s.ready == 0 {
		return "no replica is ready to be measured"
	}
	measure := "of their requested CPU"
	if !s.meter.onCPU {
		measure = "of their slots, since the platform reports no CPU"
	}
	return fmt.Sprintf("replicas use %d%% %s; the target is %.0f%%", s.meter.use(s.now)/s.ready, measure, s.target)
}
