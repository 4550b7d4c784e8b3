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
	perReplica  float64
	concurrency *policy.Window
	peak        policy.Peak
}

func newSizer(function policy.Function) *sizer {
	// A single request at a time never needs a second replica.
	perReplica := max(1, targetUtilisation*float64(function.Slots))
	return &sizer{perReplica: perReplica, concurrency: policy.NewWindow(demandWindow)}
}

func (s *sizer) replicas(seen policy.Observation) int {
	s.concurrency.Add(seen.Now, seen.Span, seen.Concurrency*float64(seen.Span))
	return s.peak.Hold(seen.Now, scaleDownDelay, int(math.Ceil(s.concurrency.Mean()/s.perReplica)))
}

func (s *sizer) reason() string {
	return fmt.Sprintf("%.1f requests at a time, at %.3g for each replica", s.concurrency.Mean(), s.perReplica)
}
