package platform

import (
	"net/http"
	"slices"
	"time"
)

// maxHeld bounds the requests that wait for one function.
const maxHeld = 10_000

// ticket is one request's claim on a replica. Once it is decided it has a replica or an error.
type ticket struct {
	replica *replica
	err     error
	// ahead is how many requests the least busy replica already had.
	ahead     int
	decidedAt time.Time

	// These are set only if the request was held.
	coldEvent int
	heldAt    time.Time
	decided   chan struct{}
}

// coldEvents numbers the times that a function was called with no ready replica.
type coldEvents struct {
	count        int
	open         bool
	failedStarts int
}

func (c *coldEvents) join() int {
	if !c.open {
		*c = coldEvents{count: c.count + 1, open: true}
	}
	return c.count
}

func (c *coldEvents) end() { c.open = false }

// admit decides the ticket, or else holds it and wakes the function.
func (f *function) admit(t *ticket) {
	now := f.platform.config.Now()
	*t = ticket{decidedAt: now}
	if f.removed {
		t.err = f.wasRemoved()
		return
	}
	if f.assign(t, now) {
		return
	}
	t.coldEvent, t.heldAt = f.cold.join(), now
	if len(f.held) >= maxHeld {
		t.err = refuse(http.StatusTooManyRequests, "%d requests are already waiting for function %s to start", maxHeld, f.name)
		return
	}
	t.decided = make(chan struct{})
	f.held = append(f.held, t)
	if f.desired == 0 {
		f.scale(f.revision.scaling.Min)
	}
}

// assign gives the ticket the least busy replica, or refuses it if all are full. It reports false
// if none is available.
func (f *function) assign(t *ticket, now time.Time) bool {
	var best *replica
	var bestAt int
	for i := range f.replicas {
		at := (f.next + i) % len(f.replicas)
		r := f.replicas[at]
		if r.available() && (best == nil || r.takesBefore(best)) {
			best, bestAt = r, at
			if r.inFlight == 0 {
				break
			}
		}
	}
	if best == nil {
		return false
	}
	t.ahead, t.decidedAt = best.inFlight, now
	if best.full() {
		t.err = refuse(http.StatusTooManyRequests, "every replica of function %s is at its max_inflight of %d", f.name, best.revision.scaling.MaxInflight)
		return true
	}
	f.next = bestAt + 1
	best.beginRequest(now)
	t.replica = best
	return true
}

func (r *replica) full() bool {
	limit := r.revision.scaling.MaxInflight
	return limit > 0 && r.inFlight >= limit
}

// takesBefore prefers room to a low count, because limits differ during an update.
func (r *replica) takesBefore(other *replica) bool {
	if r.full() != other.full() {
		return other.full()
	}
	return r.inFlight < other.inFlight
}

// releaseHeld follows a replica's becoming available. It assigns the held requests here, in order of
// arrival, so that no drain can come between the replica and them.
func (f *function) releaseHeld() {
	now := f.platform.config.Now()
	f.decideHeld(func(t *ticket) { f.assign(t, now) })
}

func (f *function) refuseHeld(err error) {
	now := f.platform.config.Now()
	f.decideHeld(func(t *ticket) { t.err, t.decidedAt = err, now })
}

func (f *function) decideHeld(decide func(*ticket)) {
	for _, t := range f.held {
		decide(t)
		close(t.decided)
	}
	f.held = nil
	f.cold.end()
}

// withdraw refuses one held request, unless it has just been decided.
func (f *function) withdraw(t *ticket, err error) {
	if at := slices.Index(f.held, t); at >= 0 {
		f.held = slices.Delete(f.held, at, at+1)
		t.err, t.decidedAt = err, f.platform.config.Now()
	}
}

// startFailed refuses the held requests, unless a start that began with the failed one may yet succeed.
func (f *function) startFailed(cause error) {
	f.cold.failedStarts++
	another := slices.ContainsFunc(f.replicas, func(r *replica) bool { return r.state == Starting })
	if !another || f.cold.failedStarts >= f.desired {
		f.refuseHeld(refuse(http.StatusServiceUnavailable, "function %s failed to start: %v", f.name, cause))
	}
}

func (f *function) wasRemoved() error {
	return refuse(http.StatusServiceUnavailable, "function %s was removed", f.name)
}
