package measure

import (
	"time"

	"github.com/thaw/thaw/agentd/policy"
)

// Accumulator sums requests and replica time in constant memory. The zero value needs only an SLO.
type Accumulator struct {
	SLO time.Duration
	// Resizes counts the changes to one function's limits while it was scored, and Limits are its latest.
	// Merge leaves both alone.
	Resizes int64
	Limits  policy.Limits

	totals    Measures
	latencies Histogram
}

// AddRequest counts one scheduled request.
func (a *Accumulator) AddRequest(request Request) {
	t := &a.totals
	t.Requests++
	if request.Unsent {
		t.Unsent++
		return
	}
	a.latencies.Add(request.Latency)
	if request.Wait > 0 {
		t.WaitSeconds += request.Wait.Seconds()
	}
	t.Failed += one(request.Failed)
	t.ColdStarts += one(request.Cold)
	t.ColdEvents += one(request.ColdEvent)
	t.FirstCalls += one(request.FirstCall)
	t.Queued += one(request.Queued)
	t.SLOViolations += one(!request.MeetsSLO(a.SLO))
}

// AddStart counts a replica that was asked for in the scored period.
func (a *Accumulator) AddStart() { a.totals.ReplicaStarts++ }

// Replica is what has been counted of one replica's life.
type Replica struct {
	// Limits are those that it has had since.
	Limits      policy.Limits
	alive, busy time.Duration
}

// AddReplica counts a replica's life up to now: when it goes, and before its Limits change.
// Alive is all its scored time so far, and busy the part of that in which it was serving.
func (a *Accumulator) AddReplica(replica *Replica, alive, busy time.Duration) {
	stretch := alive - replica.alive
	idle := stretch - min(busy-replica.busy, stretch)
	replica.alive, replica.busy = alive, busy
	a.totals.ReplicaSeconds += stretch.Seconds()
	a.totals.IdleGBSeconds += idle.Seconds() * float64(policy.Function{Limits: replica.Limits}.MemoryBytes()) / (1 << 30)
}

// Merge adds all that another accumulator has counted.
func (a *Accumulator) Merge(other *Accumulator) {
	t, o := &a.totals, other.totals
	t.Requests += o.Requests
	t.Failed += o.Failed
	t.Unsent += o.Unsent
	t.ColdStarts += o.ColdStarts
	t.ColdEvents += o.ColdEvents
	t.FirstCalls += o.FirstCalls
	t.Queued += o.Queued
	t.WaitSeconds += o.WaitSeconds
	t.SLOViolations += o.SLOViolations
	t.ReplicaStarts += o.ReplicaStarts
	t.ReplicaSeconds += o.ReplicaSeconds
	t.IdleGBSeconds += o.IdleGBSeconds
	a.latencies.Merge(&other.latencies)
}

// Measures are the totals so far.
func (a *Accumulator) Measures() Measures {
	measures := a.totals
	measures.Latency = a.latencies.Latency()
	return measures
}

// Latencies are those of the requests so far.
func (a *Accumulator) Latencies() *Histogram { return &a.latencies }

func one(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
