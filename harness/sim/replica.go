package sim

import (
	"slices"
	"time"

	"github.com/thaw/thaw/harness/measure"
)

type replicaState int

const (
	starting replicaState = iota
	ready
	draining
)

type replica struct {
	state    replicaState
	readyAt  time.Duration
	inFlight int
	// chargedTo is how far its time has been counted. Busy is since then, less the stretch under way.
	chargedTo, busy, busySince time.Duration
}

func (r *replica) take(now time.Duration) {
	if r.inFlight++; r.inFlight == 1 {
		r.busySince = now
	}
}

func (r *replica) release(now time.Duration) {
	if r.inFlight--; r.inFlight == 0 {
		r.busy += now - r.busySince
	}
}

func (f *function) charge(r *replica, now time.Duration) {
	if r.inFlight > 0 {
		r.busy, r.busySince = r.busy+now-r.busySince, now
	}
	f.score.AddReplica(now-r.chargedTo, r.busy, f.MemoryBytes())
	r.chargedTo, r.busy = now, 0
}

func (f *function) chargeReplicas(now time.Duration) {
	for _, r := range f.replicas {
		f.charge(r, now)
	}
}

func (f *function) startScoring(now time.Duration) {
	f.chargeReplicas(now)
	f.score = &measure.Accumulator{SLO: f.model.SLO}
}

// scale sets the desired count. Like the gateway, it wakes the minimum for requests that are waiting.
func (f *function) scale(replicas int) {
	if replicas == 0 && f.waiting.len() > 0 {
		replicas = f.Scaling.Min
	}
	for ; f.desired < replicas; f.desired++ {
		f.replicas = append(f.replicas, &replica{readyAt: f.now + f.model.ColdStart, chargedTo: f.now})
		f.score.AddStart()
	}
	// The newest go first, which are those still starting.
	for i := len(f.replicas) - 1; f.desired > replicas; i-- {
		if r := f.replicas[i]; r.state != draining {
			r.state = draining
			f.desired--
		}
	}
	f.removeDrained()
}

func (f *function) becomeReady() {
	for _, r := range f.replicas {
		if r.state == starting && r.readyAt <= f.now {
			r.state = ready
		}
	}
	if f.coldEvent {
		for i := range f.waiting.all() {
			f.metrics.started(f.now, &f.waiting.all()[i])
		}
	}
	f.coldEvent, f.firstEvent = false, false
	f.recount()
}

func (f *function) removeDrained() {
	f.replicas = slices.DeleteFunc(f.replicas, func(r *replica) bool {
		gone := r.state == draining && r.inFlight == 0
		if gone {
			f.charge(r, f.now)
		}
		return gone
	})
	f.recount()
}

func (f *function) recount() {
	f.ready, f.readyAt = 0, never
	for _, r := range f.replicas {
		switch r.state {
		case ready:
			f.ready++
		case starting:
			f.readyAt = min(f.readyAt, r.readyAt)
		}
	}
}

// leastBusy is nil if no replica is ready.
func (f *function) leastBusy() *replica {
	var best *replica
	for _, r := range f.replicas {
		if r.state == ready && (best == nil || r.inFlight < best.inFlight) {
			best = r
		}
	}
	return best
}
