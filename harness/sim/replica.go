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
	Life
	state    replicaState
	inFlight int
	// place is its index in the balancer.
	place                  int
	busySince, quotaFreeAt time.Duration
	counted                measure.Replica
}

func (f *function) addReplica(asked, readyAt time.Duration) {
	f.desired, f.asked, f.readyAt = f.desired+1, f.asked+1, min(f.readyAt, readyAt)
	life := Life{Number: f.asked, Asked: asked, Ready: readyAt, Limits: f.limits}
	f.replicas = append(f.replicas, &replica{Life: life, quotaFreeAt: -never, counted: measure.Replica{Limits: f.limits}})
}

// scale sets the desired count. Like the gateway, it wakes the minimum for requests that are waiting.
func (f *function) scale(replicas int) {
	if replicas == 0 && f.waiting.len() > 0 {
		replicas = f.Scaling.Min
	}
	for f.desired < replicas {
		f.addReplica(f.now, f.now+f.times.at(f.now).coldStart())
	}
	if f.desired == replicas {
		return
	}
	// Those still starting go first, and then the newest.
	for _, state := range []replicaState{starting, ready} {
		for i := len(f.replicas) - 1; i >= 0 && f.desired > replicas; i-- {
			if r := f.replicas[i]; r.state == state {
				f.drain(r)
			}
		}
	}
	f.removeDrained()
	f.findNextReady()
}

func (f *function) drain(r *replica) {
	if r.state == ready {
		f.ready.remove(r)
	} else {
		r.Ready = never
	}
	r.state = draining
	f.desired--
}

func (f *function) becomeReady() {
	for _, r := range f.replicas {
		if r.state == starting && r.Ready <= f.now {
			r.state = ready
			f.ready.add(r)
		}
	}
	if f.coldEvent {
		for i := range f.waiting.all() {
			f.metrics.started(f.now, &f.waiting.all()[i])
		}
	}
	f.coldEvent, f.firstEvent = false, false
	f.findNextReady()
}

func (f *function) findNextReady() {
	f.readyAt = never
	for _, r := range f.replicas {
		if r.state == starting {
			f.readyAt = min(f.readyAt, r.Ready)
		}
	}
}

// release ends one of a replica's requests.
func (f *function) release(r *replica) {
	if r.state == ready {
		f.ready.load(r, -1)
	} else {
		r.inFlight--
	}
	if r.inFlight == 0 {
		if r.Busy += f.tally.scored(r.busySince, f.now); r.state == draining {
			f.removeDrained()
		}
	}
}

func (f *function) removeDrained() {
	f.replicas = slices.DeleteFunc(f.replicas, func(r *replica) bool {
		gone := r.state == draining && r.inFlight == 0
		if gone {
			r.Gone = f.now + f.times.at(f.now).stop()
			f.tally.replica(r.Life, &r.counted)
		}
		return gone
	})
}

// endScoring counts the replicas that are left, none of which has a request.
func (f *function) endScoring(end time.Duration) {
	for _, r := range f.replicas {
		r.Gone = end
		f.tally.replica(r.Life, &r.counted)
	}
	f.tally.closed = true
}
