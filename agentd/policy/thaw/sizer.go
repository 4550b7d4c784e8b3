package thaw

import (
	"fmt"
	"math"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/internal/sizing"
	"github.com/thaw/thaw/internal/durations"
)

const (
	// reluctance is how much demand must fall, past what one replica fewer could take, before that one goes.
	reluctance = 1.15
	// overlapMemory is how long it is remembered that requests came on top of each other.
	overlapMemory policy.Seconds = 3600
	// kept is the weight that the measurements of capacity keep, each time that one is added.
	kept = 0.98
	// believableUse is the most CPU use, in limits of the ready replicas, that a late reading could explain.
	believableUse = 20
)

// capacity is what requests have needed while they were not in each other's way. All are fading sums.
type capacity struct {
	Seconds, Finished     float64
	MilliCPU, Concurrency float64
}

// sizer says how many replicas the present demand needs.
type sizer struct {
	*capacity
	slots, milliCPU float64

	arrivals, demand        *policy.Window
	peak                    policy.Peak
	activeFrom, activeAt    policy.Time
	overlappedAt, crowdedAt policy.Time
	refusals                sizing.Refusals
	// saturated is the fewest replicas that the last tick's demand would have fitted.
	saturated int
	held      int
}

func newSizer(function policy.Function, learned *capacity, ignoreCPU bool) sizer {
	s := sizer{
		capacity: learned, slots: float64(function.Slots), refusals: sizing.NewRefusals(function),
		arrivals: policy.NewWindow(sizing.Window), demand: policy.NewWindow(sizing.Window),
	}
	if !ignoreCPU {
		s.milliCPU = float64(function.Limits.MilliCPU)
	}
	return s
}

// fits is how many requests at once fill a replica: its slots, unless fewer use up its CPU limit.
func (s *sizer) fits() float64 {
	if s.milliCPU == 0 || s.MilliCPU*s.slots <= 1.1*s.milliCPU*s.Concurrency {
		return s.slots
	}
	return max(1, s.milliCPU*s.Concurrency/s.MilliCPU)
}

// replicas must be shown every observation, and asked again each tick while it wants more than one.
func (s *sizer) replicas(seen *policy.Observation, arrivedOver policy.Seconds) int {
	s.saturated, s.refusals.Count = 0, 0
	if seen.Active() {
		if seen.Now >= s.activeAt+sizing.Window {
			s.activeFrom = seen.Now - arrivedOver
		}
		s.activeAt = seen.Now
	}
	wanted := 0
	if seen.Now < s.activeAt+sizing.Window {
		needed := s.needed(seen, arrivedOver)
		if wanted = whole(needed); s.overlaps(seen.Now) || s.refusals.Count > 0 {
			wanted = max(wanted, min(s.held, whole(needed*reluctance)))
		}
	}
	s.held = s.peak.Hold(seen.Now, sizing.ScaleDownDelay, wanted)
	return s.held
}

// overlaps reports whether requests have lately come on top of each other.
func (s *sizer) overlaps(now policy.Time) bool { return now < s.overlappedAt+overlapMemory }

func whole(replicas float64) int { return int(math.Ceil(min(replicas, math.MaxInt32))) }

func (s *sizer) needed(seen *policy.Observation, arrivedOver policy.Seconds) float64 {
	if seen.Active() {
		s.measure(seen)
	}
	s.arrivals.Add(seen.Now, max(arrivedOver, seen.Span), float64(seen.Started))
	fits, demand, urgent := s.fits(), seen.Concurrency, 0.0
	if room := fits * float64(max(seen.Ready, 1)); demand > room {
		// Requests that have piled up say nothing of the rate, and sizing for them would overshoot. So the count is
		// for the rate of arrivals, or for that and clearing the pile in the time that the count will be held anyway.
		rate := s.arrivals.Mean() * float64(sizing.Window) / float64(min(seen.Now-s.activeFrom, sizing.Window))
		offered, pile := float64(rate*s.service()), (demand-room)*s.service()/float64(sizing.ScaleDownDelay)
		if seen.Started >= seen.Finished || offered == 0 {
			// The pile is not shrinking, so the replicas are full whatever was measured before.
			offered = max(offered, room)
		}
		demand = min(demand, offered)
		// However long a request takes, it needs only one slot.
		urgent = max(demand/sizing.PlannedUse, min(demand+pile, seen.Concurrency)) / fits
	}
	s.demand.Add(seen.Now, seen.Span, demand*float64(seen.Span))
	s.saturated = whole(demand / fits)

	if seen.Concurrency > 1.05 {
		s.overlappedAt = seen.Now
	}
	// One request at a time never needs a second replica.
	needed := min(s.demand.Mean(), 1)
	if s.overlaps(seen.Now) {
		needed = max(s.demand.Mean()/(sizing.PlannedUse*fits), urgent)
		if s.service() >= 1 {
			// A slow request holds its place for longer than a start takes, so room for the next is kept ready.
			needed = max(needed, (min(float64(seen.InFlight), demand+1)+1)/math.Round(fits))
		}
	}
	return s.refusals.Raise(needed, &seen.Reading)
}

// service is the seconds that a request takes when nothing is in its way, or zero if that is unknown.
func (s *sizer) service() float64 { return s.Seconds / max(s.Finished, 1e-9) }

func (s *sizer) measure(seen *policy.Observation) {
	ready := float64(seen.Ready)
	if seen.Usage != nil && s.milliCPU > 0 && seen.Ready > 0 && seen.Usage.MilliCPU <= believableUse*s.milliCPU*ready &&
		(seen.Concurrency <= ready || seen.Usage.MilliCPU < sizing.PlannedUse*s.milliCPU*ready) && seen.Concurrency <= s.slots*ready {
		s.MilliCPU, s.Concurrency = float64(kept*s.MilliCPU)+max(seen.Usage.MilliCPU, 0), float64(kept*s.Concurrency)+seen.Concurrency
	}
	if seen.Concurrency > s.fits()*ready {
		s.crowdedAt = seen.Now
	}
	if served := float64(seen.Finished - seen.Refused); served > 0 && seen.Busy/served < float64(seen.Now-s.crowdedAt) {
		s.Seconds, s.Finished = float64(kept*s.Seconds)+seen.Busy, float64(kept*s.Finished)+served
	}
}

func (s *sizer) reason(now policy.Time) string {
	if count, at := s.peak.Highest(); count > 1 && at < now {
		return fmt.Sprintf("%d replicas were needed %s ago", count, durations.Format((now - at).Duration()))
	}
	if s.refusals.Count > 0 {
		return s.refusals.Reason()
	}
	return fmt.Sprintf("%.1f requests at a time, and %.3g fill a replica", s.demand.Mean(), s.fits())
}
