package platform

import (
	"context"
	"slices"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

// refusalPause is how long a replica that refused a connection is passed over. If it died, the
// runtime reports that sooner.
const refusalPause = 250 * time.Millisecond

// replica is guarded by the platform's mutex.
type replica struct {
	function *function
	name     string
	revision *revision
	// limits are those in force, which trail the revision's until the runtime has applied them.
	limits openfaas.Limits
	state  State
	paused bool
	// life ends when the replica is gone.
	life context.Context
	end  context.CancelFunc
	// These are set when it becomes ready.
	connections *connections
	meter       meter

	inFlight  int
	busy      time.Duration
	busySince time.Time
	// drained is closed when a draining replica's last request ends.
	drained chan struct{}
}

// Starting implements runtimes.Watcher.
func (f *function) Starting(name string) {
	f.platform.mu.Lock()
	defer f.platform.mu.Unlock()
	r := &replica{function: f, name: name, revision: f.revision, limits: f.revision.spec.Limits}
	r.life, r.end = context.WithCancel(context.Background())
	f.replicas = append(f.replicas, r)
	r.enter(Starting, nil)
}

// Ready implements runtimes.Watcher.
func (f *function) Ready(name, address string) {
	f.platform.mu.Lock()
	defer f.platform.mu.Unlock()
	r := f.replica(name)
	r.connections = &connections{address: address, life: r.life}
	r.startMeter(r.enter(Ready, nil))
	f.releaseHeld()
}

// Drain implements runtimes.Watcher.
func (f *function) Drain(ctx context.Context, name string) {
	f.platform.mu.Lock()
	r := f.replica(name)
	r.drained = make(chan struct{})
	if r.inFlight == 0 {
		close(r.drained)
	}
	r.enter(Draining, nil)
	f.platform.mu.Unlock()

	select {
	case <-r.drained:
		r.sample(ctx, true)
	case <-ctx.Done():
	}
}

// Resized implements runtimes.Watcher.
func (f *function) Resized(name string, limits openfaas.Limits) {
	f.platform.mu.Lock()
	r := f.replica(name)
	r.resize(limits)
	metered := r.state != Starting
	f.platform.mu.Unlock()
	if metered {
		r.sample(r.life, false)
	}
}

func (r *replica) resize(limits openfaas.Limits) {
	if limits != r.limits {
		r.limits = limits
		r.report(Resized, nil)
	}
}

// Gone implements runtimes.Watcher.
func (f *function) Gone(name string, cause error) {
	if cause != nil {
		f.platform.config.Log.Warn("replica failed", "function", f.name, "replica", name, "cause", cause)
	}
	f.platform.mu.Lock()
	defer f.platform.mu.Unlock()
	r := f.replica(name)
	f.replicas = slices.DeleteFunc(f.replicas, func(other *replica) bool { return other == r })
	delete(f.platform.unread, r)
	r.end()
	if r.state != Starting {
		r.connections.close()
	} else if cause != nil {
		f.startFailed(cause)
	}
	r.enter(Gone, cause)
}

func (f *function) replica(name string) *replica {
	return f.replicas[slices.IndexFunc(f.replicas, func(r *replica) bool { return r.name == name })]
}

func (r *replica) enter(state State, cause error) time.Time {
	r.state = state
	return r.report(state, cause)
}

// report returns the time that it gave.
func (r *replica) report(state State, cause error) time.Time {
	f := r.function
	now := f.platform.config.Now()
	busy := r.busy
	if r.inFlight > 0 {
		busy += now.Sub(r.busySince)
	}
	f.platform.config.Observer.Replica(ReplicaEvent{
		At: now, Function: f.name, Replica: r.name, State: state, Limits: r.limits, Busy: busy, Cause: cause,
	})
	f.changed()
	return now
}

func (r *replica) available() bool { return r.state == Ready && !r.paused }

func (r *replica) beginRequest(now time.Time) {
	if r.inFlight == 0 {
		r.busySince = now
	}
	r.inFlight++
}

func (r *replica) endRequest(now time.Time) {
	if r.inFlight--; r.inFlight == 0 {
		r.busy += now.Sub(r.busySince)
		if r.drained != nil {
			close(r.drained)
		}
	}
	if r.state != Gone {
		r.meter.served++
		r.function.platform.unread[r] = struct{}{}
	}
}

// pause takes the replica out of rotation for a moment.
func (r *replica) pause() {
	if !r.available() {
		return
	}
	f := r.function
	r.paused = true
	f.changed()
	time.AfterFunc(refusalPause, func() {
		f.platform.mu.Lock()
		defer f.platform.mu.Unlock()
		r.paused = false
		if r.available() {
			f.changed()
			f.releaseHeld()
		}
	})
}
