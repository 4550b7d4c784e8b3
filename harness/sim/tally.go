package sim

import (
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
)

// Observer is told what was scored of one function. Different functions' may be called at the same time.
type Observer interface {
	// Request is called in order of arrival, unless the queue is full. The replica's number is 0 if the request reached none.
	Request(due time.Duration, run, replica int, request measure.Request)
	// Resized is called before the replica's Life is reported. Busy is its scored busy time so far.
	Resized(at time.Duration, replica int, busy time.Duration, limits policy.Limits)
	Replica(Life)
}

// Life is a replica's, reported when it goes or when scoring ends.
type Life struct {
	// Number counts a function's replicas from 1.
	Number int
	// Asked is negative for a replica that the history began with. Ready is after Gone if it never was.
	Asked, Ready, Gone time.Duration
	// Busy is the scored time in which it had a request.
	Busy time.Duration
	// Limits are those that it began with, or that the history left it.
	Limits policy.Limits
}

// initial is when the replicas that the history begins with were asked for.
const initial time.Duration = -1

// tally scores one function.
type tally struct {
	score    measure.Accumulator
	observer Observer
	from     time.Duration
	closed   bool
}

func (t *tally) request(r *request, replica int) {
	if !r.scored {
		return
	}
	t.score.AddRequest(r.Request)
	if t.observer != nil {
		t.observer.Request(r.due, r.run, replica, r.Request)
	}
}

func (t *tally) replica(life Life, counted *measure.Replica) {
	if t.closed || life.Gone < t.from {
		return
	}
	if life.Asked >= t.from {
		t.score.AddStart()
	}
	t.score.AddReplica(counted, t.scored(life.Asked, life.Gone), life.Busy)
	if t.observer != nil {
		t.observer.Replica(life)
	}
}

// resize counts a change of the function's limits, which the replicas take on unless they are draining.
func (t *tally) resize(now time.Duration, limits policy.Limits, replicas []*replica) {
	if t.closed {
		return
	}
	if t.score.Limits = limits; now >= t.from {
		t.score.Resizes++
	}
	for _, r := range replicas {
		if r.state == draining {
			continue
		}
		busy := r.Busy
		if r.inFlight > 0 {
			busy += t.scored(r.busySince, now)
		}
		t.score.AddReplica(&r.counted, t.scored(r.Asked, now), busy)
		if r.counted.Limits = limits; now < t.from {
			r.Limits = limits
		} else if t.observer != nil {
			t.observer.Resized(now, r.Number, busy, limits)
		}
	}
}

// scored is the part of a period that comes after the history.
func (t *tally) scored(from, to time.Duration) time.Duration { return max(0, to-max(from, t.from)) }
