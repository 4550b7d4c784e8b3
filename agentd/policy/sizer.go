package policy

import (
	"fmt"
	"math"
)

const (
	targetUtilisation         = 0.7
	demandWindow      Seconds = 5
	scaleDownDelay    Seconds = 30
)

// Sizer says how many replicas a busy function needs, for policies that only decide when to have any.
type Sizer struct {
	perReplica float64
	// refuses says that a full replica answers 429, so that demand past its slots takes no time and is not seen.
	refuses     bool
	concurrency *Window
	peak        Peak
	refused     int64
}

// NewSizer returns a sizer that has seen no load.
func NewSizer(function Function) *Sizer {
	// A single request at a time never needs a second replica.
	perReplica := max(1, targetUtilisation*float64(function.Slots))
	return &Sizer{perReplica: perReplica, refuses: function.Scaling.MaxInflight > 0, concurrency: NewWindow(demandWindow)}
}

// Replicas must be shown every observation, and asked again each tick while it wants more than one.
func (s *Sizer) Replicas(seen Observation) int {
	s.concurrency.Add(seen.Now, seen.Span, seen.Concurrency*float64(seen.Span))
	needed := s.concurrency.Mean() / s.perReplica
	if s.refused = 0; s.refuses && seen.Refused > 0 {
		s.refused, needed = seen.Refused, max(needed, seen.ReplicasForRefused())
	}
	return s.peak.Hold(seen.Now, scaleDownDelay, int(math.Ceil(needed)))
}

// Reason explains the last count.
func (s *Sizer) Reason() string {
	if s.refused > 0 {
		return fmt.Sprintf("%d requests found every replica at its max_inflight", s.refused)
	}
	return fmt.Sprintf("%.1f requests at a time, at %.3g for each replica", s.concurrency.Mean(), s.perReplica)
}

// ReplicasForRefused is how many replicas would have served the refused requests too, up to double those
// ready. Growing from the ready count does not overshoot behind a slow start.
func (r Reading) ReplicasForRefused() float64 {
	growth := float64(r.Refused) / float64(max(r.Started-r.Refused, r.Refused, 1))
	return float64(r.Ready) * (1 + growth)
}
