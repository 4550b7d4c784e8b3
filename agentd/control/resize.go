package control

import "github.com/thaw/thaw/agentd/policy"

// Resize is a change of limits to make.
type Resize struct {
	Limits policy.Limits
	Reason string
}

// Resize is the change that the last Step asks for, if any. One that is not made is not asked for again.
func (c *Controller) Resize() (Resize, bool) {
	if c.sizing == nil || !c.sizing.due {
		return Resize{}, false
	}
	return c.sizing.order, true
}

// Resized records that the function's limits have changed as ordered. Group.Controller sees that by itself.
func (c *Controller) Resized(limits policy.Limits) { c.function.Limits = limits }

func (c *Controller) ordered(limits policy.Limits) bool {
	return c.sizing != nil && limits != policy.Limits{} && limits == c.sizing.order.Limits
}

// sizing keeps a resizer's limits safe.
type sizing struct {
	resizer        policy.Resizer
	deployedMemory int64
	// peak is the most memory that one replica may have used. It means little until one has served a request.
	peak   int64
	served bool

	order Resize
	due   bool
}

func (s *sizing) watch(reading policy.Reading, limits policy.Limits) {
	s.due = false
	if reading.Usage != nil && reading.Usage.MemoryBytes > 0 {
		// Only the replicas' sum is known, and any one of them may hold nearly all of it.
		s.peak = max(s.peak, int64(min(reading.Usage.MemoryBytes, float64(limits.MemoryBytes))))
		s.served = s.served || reading.Finished > 0
	}
	// A replica that was killed for memory left no reading, only failed requests.
	if reading.Errors > reading.Refused && limits.MemoryBytes < s.deployedMemory {
		s.peak = max(s.peak, limits.MemoryBytes)
	}
}

func (s *sizing) decide(function policy.Function) {
	current := function.Limits
	floor := policy.Limits{MilliCPU: function.RequestedMilliCPU, MemoryBytes: current.MemoryBytes}
	if s.served {
		const mebibyte = 1 << 20
		floor.MemoryBytes = max(function.RequestedMemoryBytes, (policy.MemoryFloor(s.peak)+mebibyte-1)/mebibyte*mebibyte)
	}
	wanted, reason := s.resizer.Resize(current, floor)
	wanted.MilliCPU = above(floor.MilliCPU, current.MilliCPU, wanted.MilliCPU)
	wanted.MemoryBytes = above(floor.MemoryBytes, current.MemoryBytes, wanted.MemoryBytes)
	if wanted.MemoryBytes < min(floor.MemoryBytes, s.deployedMemory) {
		// Doubling keeps a slow rise from costing a resize for each mebibyte.
		wanted.MemoryBytes = min(max(floor.MemoryBytes, 2*current.MemoryBytes), s.deployedMemory)
		reason = "memory use or a failed request has shown the lowered memory limit to be too near the peak"
	}
	if wanted != current {
		s.order, s.due = Resize{wanted, reason}, true
	}
}

// above keeps a limit from falling past the floor, and from being added or taken away.
func above(floor, current, wanted int64) int64 {
	if current == 0 || wanted <= 0 {
		return current
	}
	return max(wanted, min(floor, current))
}
