// Package timing describes how long simulated replicas take to start, to serve and to stop.
package timing

import (
	"cmp"
	"time"
)

// Distribution is a length of time that may vary.
type Distribution interface {
	// Quantile is the time that a share u of draws fall below, for u from 0 up to but not including 1.
	Quantile(u float64) time.Duration
	Mean() time.Duration
}

// Profile is one function's times, and what it uses. A nil or zero field is unknown.
type Profile struct {
	// ColdStart runs from asking for a replica until it is ready, and Stop from its being drained until it is gone.
	ColdStart, Stop Distribution
	// Exec is a request's time in a replica whose CPU limit does not hold it back.
	Exec Distribution
	// CPUShare is the cores that a request keeps busy during Exec: 1 for one that only computes.
	CPUShare float64
	// MemoryUse is the bytes that a ready replica holds.
	MemoryUse int64
}

// Or fills what is unknown from another profile.
func (p Profile) Or(other Profile) Profile {
	first := func(a, b Distribution) Distribution {
		if a != nil {
			return a
		}
		return b
	}
	return Profile{
		ColdStart: first(p.ColdStart, other.ColdStart), Stop: first(p.Stop, other.Stop), Exec: first(p.Exec, other.Exec),
		CPUShare: cmp.Or(p.CPUShare, other.CPUShare), MemoryUse: cmp.Or(p.MemoryUse, other.MemoryUse),
	}
}

// QuotaPeriod is the period over which Linux enforces a CPU limit. Work within one period's quota runs at full speed.
const QuotaPeriod = 100 * time.Millisecond
