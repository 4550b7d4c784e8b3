package policytest

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
)

// Platform is how a function runs and is measured. Times are in seconds.
type Platform struct {
	// Slots is control.DefaultSlots if zero. With Refuses, it is also the function's max_inflight.
	Slots   int
	Refuses bool
	// Capacity is how many requests a replica serves in a second, with its slots full. Zero means any number.
	Capacity int
	// Startup is how long a replica takes to be ready, and Lag how late the request metrics are.
	Startup, Lag int
	// MilliCPU is what a replica uses with its slots full, reported CPULag late. Zero means no usage is reported.
	MilliCPU, CPULag int
	// Resized gives the counts that someone else sets, by second.
	Resized map[int]int
	// The metrics cannot be read after BlindFrom and before BlindUntil.
	BlindFrom, BlindUntil int
}

// idleMilliCPU is what a replica that does nothing shows.
const idleMilliCPU = 1

func (t Traffic) describe(name string) (policy.Function, error) {
	settings, slots := openfaas.Settings{Labels: t.Labels}, cmp.Or(t.Slots, control.DefaultSlots)
	if t.Refuses {
		settings.EnvVars = map[string]string{"max_inflight": strconv.Itoa(slots)}
	}
	return control.Describe(name, settings, slots)
}

// function serves requests as a fluid, and keeps its counters as a gateway does.
type function struct {
	Platform
	described policy.Function
	// readyAt has an entry for each replica, oldest first.
	readyAt []int
	// held wait for a cold start, and queued for a slot.
	held, queued int64
	// recent is what happened in the last few seconds, oldest first, and unread the load that no reading has shown.
	recent []moment
	unread policy.Load
	readAt int
}

type moment struct {
	policy.Load
	inFlight int64
}

func newFunction(described policy.Function, platform Platform) *function {
	return &function{
		Platform: platform, described: described, readyAt: make([]int, described.Scaling.Min),
		recent: make([]moment, max(platform.Lag, platform.CPULag)+1), readAt: -1,
	}
}

func (f *function) scale(second, replicas int) {
	for len(f.readyAt) < replicas {
		f.readyAt = append(f.readyAt, second+f.Startup)
	}
	f.readyAt = f.readyAt[:replicas]
}

func (f *function) ready(second int) int {
	count, _ := slices.BinarySearch(f.readyAt, second+1)
	return count
}

// serve runs the second that ends at a tick, and reports whether its calls found no replica.
func (f *function) serve(second, calls int) (cold bool) {
	if replicas, resized := f.Resized[second]; resized {
		f.scale(second, replicas)
	}
	cold = calls > 0 && f.ready(second) == 0
	if f.held += int64(calls); f.held+f.queued > 0 && len(f.readyAt) == 0 {
		f.scale(second, f.described.Scaling.Min)
	}
	var load policy.Load
	if ready := f.ready(second); ready > 0 {
		load = f.admit(ready)
	}
	copy(f.recent, f.recent[1:])
	f.recent[len(f.recent)-1] = moment{Load: load, inFlight: f.queued}

	shown := f.ago(f.Lag)
	f.unread.Started += shown.Started
	f.unread.Finished += shown.Finished
	f.unread.Errors += shown.Errors
	f.unread.Refused += shown.Refused
	f.unread.Busy += shown.Busy
	return cold
}

func (f *function) admit(ready int) policy.Load {
	started, offered := f.held, f.held+f.queued
	served, duration := offered, 0.01
	if f.Capacity > 0 {
		served, duration = min(offered, int64(ready*f.Capacity)), float64(f.described.Slots)/float64(f.Capacity)
	}
	f.held, f.queued = 0, offered-served
	var refused int64
	if f.Refuses {
		refused, f.queued = f.queued, 0
	}
	return policy.Load{Started: started, Finished: served + refused, Errors: refused, Refused: refused, Busy: duration * float64(served)}
}

func (f *function) ago(seconds int) moment { return f.recent[len(f.recent)-1-seconds] }

func (f *function) read(second int) (reading policy.Reading, readable bool) {
	if second > f.BlindFrom && second < f.BlindUntil {
		return reading, false
	}
	reading = policy.Reading{
		Now: Start + policy.Time(second), Span: policy.Seconds(second - f.readAt), Load: f.unread,
		InFlight: f.ago(f.Lag).inFlight, Desired: len(f.readyAt), Ready: f.ready(second),
	}
	f.unread, f.readAt = policy.Load{}, second
	if f.MilliCPU > 0 && reading.Ready > 0 {
		working := float64(f.MilliCPU) * f.ago(f.CPULag).Busy / float64(f.described.Slots)
		reading.Usage = &policy.Usage{MilliCPU: max(working, float64(idleMilliCPU*reading.Ready))}
	}
	return reading, true
}
