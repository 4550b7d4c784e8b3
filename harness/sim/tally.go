package sim

import (
	"time"

	"github.com/thaw/thaw/harness/measure"
)

// Observer is told what was scored of one function. Different functions' may be called at the same time.
type Observer interface {
	// Request is called in order of arrival, unless the queue is full. The replica's number is 0 if the request reached none.
	Request(due time.Duration, run, replica int, request measure.Request)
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
}

// initial is when the replicas that the history begins with were asked for.
const initial time.Duration = -1

// tally scores one function.
type tally struct {
	score       measure.Accumulator
	observer    Observer
	from        time.Duration
	memoryBytes int64
	closed      bool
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

func (t *tally) replica(life Life) {
	if t.closed || life.Gone < t.from {
		return
	}
	if life.Asked >= t.from {
		t.score.AddStart()
	}
	t.score.AddReplica(t.scored(life.Asked, life.Gone), life.Busy, t.memoryBytes)
	if t.observer != nil {
		t.observer.Replica(life)
	}
}

// scored is the part of a period that comes after the history.
func (t *tally) scored(from, to time.Duration) time.Duration { return max(0, to-max(from, t.from)) }
