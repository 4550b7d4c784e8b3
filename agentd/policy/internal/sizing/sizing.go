// Package sizing is what histogram and thaw agree on when they count the replicas that a busy function needs.
package sizing

import (
	"fmt"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	// PlannedUse is the share of a replica that is filled before another is added.
	PlannedUse = 0.7
	// Window is the time over which demand is averaged.
	Window policy.Seconds = 5
	// ScaleDownDelay is how long the highest count is held, so that it does not flap.
	ScaleDownDelay policy.Seconds = 30
)

// Refusals stand for the demand that is not seen where a full replica answers 429, since it takes no time.
type Refusals struct {
	limited bool
	// Count is the last reading's.
	Count int64
}

// NewRefusals counts none unless the function has a max_inflight.
func NewRefusals(function policy.Function) Refusals {
	return Refusals{limited: function.Scaling.MaxInflight > 0}
}

// Raise returns the replicas needed, or as many more as would have served the refused requests too.
func (r *Refusals) Raise(needed float64, seen *policy.Reading) float64 {
	if r.Count = 0; r.limited && seen.Refused > 0 {
		r.Count, needed = seen.Refused, max(needed, seen.ReplicasForRefused())
	}
	return needed
}

// Reason explains a count that Raise raised.
func (r *Refusals) Reason() string {
	return fmt.Sprintf("%d requests found every replica at its max_inflight", r.Count)
}
