package histogram

import (
	"fmt"
	"math"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/internal/sizing"
)

// sizer says how many replicas a busy function needs, since the histogram only decides when to have any.
type sizer struct {
	perReplica  float64
	concurrency *policy.Window
	peak        policy.Peak
	refusals    sizing.Refusals
}

func newSizer(function policy.Function) *sizer {
	// A single request at a time never needs a second replica.
	perReplica := max(1, sizing.PlannedUse*float64(function.Slots))
	return &sizer{perReplica: perReplica, concurrency: policy.NewWindow(sizing.Window), refusals: sizing.NewRefusals(function)}
}

// replicas must be shown every observation, and asked again each tick while it wants more than one.
func (s *sizer) replicas(seen policy.Observation) int {
	s.concurrency.Add(seen.Now, seen.Span, seen.Concurrency*float64(seen.Span))
	needed := s.refusals.Raise(s.concurrency.Mean()/s.perReplica, &seen.Reading)
	return s.peak.Hold(seen.Now, sizing.ScaleDownDelay, int(math.Ceil(needed)))
}

func (s *sizer) reason() string {
	if s.refusals.Count > 0 {
		return s.refusals.Reason()
	}
	return fmt.Sprintf("%.1f requests at a time, at %.3g for each replica", s.concurrency.Mean(), s.perReplica)
}
