// Package shadow gives a policy imagined replicas under real calls, for a dry run and for learning from
// the past. It does no I/O.
package shadow

import "github.com/thaw/thaw/agentd/policy"

// Replicas are those that one function would have if its policy were in charge.
type Replicas struct {
	// Startup is how long the first takes to become ready, and Wake how many a call starts.
	Startup policy.Seconds
	Wake    int

	desired, ready int
	readyAt        policy.Time
	// waited says that a call has found the present start under way.
	waited bool
	tally  Tally
}

// NewReplicas begins with so many ready.
func NewReplicas(function policy.Function, ready int) *Replicas {
	return &Replicas{Startup: 1, Wake: function.Scaling.Min, desired: ready, ready: ready}
}

// See puts the imagined counts in a reading. A call that finds none wakes the function. Woke says that one has
// come which the reading does not count yet.
func (r *Replicas) See(reading policy.Reading, woke bool) policy.Reading {
	if reading.Now >= r.readyAt {
		r.ready = r.desired
	}
	if (woke || reading.Started > 0) && r.ready == 0 {
		if r.desired == 0 {
			r.Scale(reading.Now-1, r.Wake)
		}
		if !r.waited {
			r.tally.ColdEvents++
		}
		r.waited = true
	}
	reading.Desired, reading.Ready = r.desired, r.ready
	return reading
}

// Scale takes an order.
func (r *Replicas) Scale(now policy.Time, replicas int) {
	if replicas > r.desired {
		r.tally.ReplicaStarts += int64(replicas - r.desired)
		if r.ready == r.desired {
			r.readyAt, r.waited = now+r.Startup, false
		}
	}
	r.desired, r.ready = replicas, min(r.ready, replicas)
}

// Desired is the imagined count.
func (r *Replicas) Desired() int { return r.desired }

// Next is when the counts change by themselves, or Never.
func (r *Replicas) Next() policy.Time {
	if r.ready < r.desired {
		return r.readyAt
	}
	return policy.Never
}
