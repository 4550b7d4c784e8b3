package measure

import "time"

// Accumulator sums requests and replica time in constant memory. The zero value needs only an SLO.
type Accumulator struct {
	SLO time.Duration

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

// AddReplica counts the scored part of a replica's life, and the part of that in which it was serving.
func (a *Accumulator) AddReplica(alive, busy time.Duration, memoryBytes int64) {
	a.totals.ReplicaSeconds += alive.Seconds()
	a.totals.IdleGBSeconds += (alive - busy).Seconds() * float64(memoryBytes) / (1 << 30)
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

func one(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
