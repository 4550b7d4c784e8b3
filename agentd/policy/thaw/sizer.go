package thaw

import (
	"fmt"
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	targetUtilisation                = 0.7
	demandWindow      policy.Seconds = 5
	scaleDownDelay    policy.Seconds = 30
)

// sizer says how many replicas a busy function needs.
type sizer struct {
	perReplica float64
	// refuses says that a full replica answers 429, so that demand past its slots takes no time and is not seen.
	refuses     bool
	concurrency *policy.Window
	peak        policy.Peak
	refused     int64
}

func newSizer(function policy.Function) *sizer {
	// A single request at a time never needs a second replica.
	perReplica := max(1, targetUtilisation*float64(function.Slots))
	return &sizer{perReplica: perReplica, refuses: function.Scaling.MaxInflight > 0, concurrency: policy.NewWindow(demandWindow)}
}

func (s *sizer) replicas(seen policy.Observation) int {
	s.concurrency.Add(seen.Now, seen.Span, seen.Concurrency*float64(seen.Span))
	needed := s.concurrency.Mean() / s.perReplica
	if s.refused = 0; s.refuses && seen.Refused > 0 {
		// Growing from the ready count does not overshoot behind a slow start.
		growth := float64(seen.Refused) / float64(max(seen.Started-seen.Refused, seen.Refused))
		s.refused, needed = seen.Refused, max(needed, float64(seen.Ready)*(1+growth))
	}
	return s.peak.Hold(seen.Now, scaleDownDelay, int(math.Ceil(needed)))
}

func (s *sizer) reason() string {
	if s.refused > 0 {
		return fmt.Sprintf("%d requests found every replica at its max_inflight", s.refused)
	}
	return fmt.Sprintf("%.1f requests at a time, at %.3g for each replica", s.concurrency.Mean(), s.perReplica)
}
