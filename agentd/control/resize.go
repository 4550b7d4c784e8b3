package control

import "github.com/thaw/thaw/agentd/policy"

// Resize is a change of limits to make.
type Resize struct {
	Limits policy.Limits
	Reason string
}

// Resize is the change that the last Step asks for, if any. One that is not made is not asked for again,
// unless it undoes a lowered memory limit.
func (c *Controller) Resize() (Resize, bool) {
	if c.sizing == nil || !c.sizing.due {
		return Resize{}, false
	}
	return c.sizing.order, true
}

// Resized records that the function's limits have changed as ordered. Group.Controller sees that by itself.
func (c *Controller) Resized(limits policy.Limits) { c.function.Limits = limits }

// LoweredFrom names a memory limit that the function had before an earlier resize, and may be raised back to.
func (c *Controller) LoweredFrom(memoryBytes int64) {
	if c.sizing != nil {
		c.sizing.highest = max(c.sizing.highest, memoryBytes)
	}
}

func (c *Controller) ordered(limits policy.Limits) bool {
	return c.sizing != nil && limits != policy.Limits{} && limits == c.sizing.order.Limits
}

// sizing keeps a resizer's limits safe.
type sizing struct {
	resizer policy.Resizer
	// highest is the memory limit up to which a lowering is undone: the deployed one, unless the policy has passed that.
	highest int64
	// peak is the most memory that one replica may have used. It means little until one has served a request.
	peak   int64
	served bool

	order Resize
	due   bool
}

func (s *sizing) watch(reading policy.Reading, limits policy.Limits) {
	s.due, s.highest = false, max(s.highest, limits.MemoryBytes)
	if reading.Usage != nil && reading.Usage.MemoryBytes > 0 {
		// Only the replicas' sum is known, and any one of them may hold nearly all of it.
		s.peak = max(s.peak, int64(min(reading.Usage.MemoryBytes, float64(limits.MemoryBytes))))
		s.served = s.served || reading.Finished > 0
	}
	// A replica that was killed for memory left no reading, only failed requests.
	if reading.Errors > reading.Refused && limits.MemoryBytes < s.highest {
		s.peak = max(s.peak, limits.MemoryBytes)
	}
}

// safeMemory is the peak and its headroom, in whole mebibytes.
func (s *sizing) safeMemory() int64 {
	const mebibyte = 1 << 20
	return (policy.MemoryFloor(s.peak) + mebibyte - 1) / mebibyte * mebibyte
}

// tooLow reports whether a memory limit is a lowering that must be undone.
func (s *sizing) tooLow(memoryBytes int64) bool {
	return memoryBytes > 0 && memoryBytes < min(s.safeMemory(), s.highest)
}

func (s *sizing) decide(function policy.Function) {
	current := function.Limits
	floor := policy.Limits{MilliCPU: function.RequestedMilliCPU, MemoryBytes: current.MemoryBytes}
	if s.served {
		floor.MemoryBytes = max(function.RequestedMemoryBytes, s.safeMemory())
	}
	wanted, reason := s.resizer.Resize(current, floor)
	wanted.MilliCPU = above(floor.MilliCPU, current.MilliCPU, wanted.MilliCPU)
	wanted.MemoryBytes = above(floor.MemoryBytes, current.MemoryBytes, wanted.MemoryBytes)
	if s.tooLow(wanted.MemoryBytes) {
		// Doubling keeps a slow rise from costing a resize for each mebibyte.
		wanted.MemoryBytes = min(max(s.safeMemory(), 2*current.MemoryBytes), s.highest)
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
