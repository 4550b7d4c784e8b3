package pool

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// stopGrace is short because a replica is drained before it is signalled, and OpenFaaS's watchdog
	// would otherwise linger for its whole write timeout.
	stopGrace = 2 * time.Second
	// requestTimeout bounds the questions and resizes that a replica's own goroutine sends to its launcher.
	requestTimeout = 10 * time.Second
)

// replica is one life, from Starting to Gone.
type replica struct {
	function *function
	name     string
	spec     runtimes.Spec
	// failures counts the replicas in a row that failed before this one, which waits until notBefore.
	failures  int
	notBefore time.Time
	// wanted ends when the replica is retired.
	wanted  context.Context
	dismiss context.CancelFunc

	// address is known once the health check has passed.
	address string

	// The function's mutex guards these. A replica is offered just before the watcher is told that it
	// is ready, and accepted once that call has returned.
	offered, accepted, outdated bool

	// resizing guards limits, which are those now in force, and keeps news of them from following Gone.
	resizing sync.Mutex
	limits   openfaas.Limits
}

// newReplica needs the function's mutex.
func newReplica(f *function) *replica {
	r := &replica{
		function: f, name: f.pool.nameReplica(f.name), spec: f.spec, limits: f.spec.Limits,
		failures: f.backoff.failures, notBefore: f.backoff.until,
	}
	r.wanted, r.dismiss = context.WithCancel(context.Background())
	return r
}

func (r *replica) live() {
	f := r.function
	f.watcher.Starting(r.name)
	failures := r.failures + 1
	instance, cause := r.start()
	if instance != nil {
		began := time.Now()
		cause = r.serve(instance)
		if time.Since(began) > stableAfter {
			failures = 1
		}
	}

	f.mu.Lock()
	if r.wanted.Err() == nil && !r.outdated {
		f.backoff.fail(failures)
	}
	f.retire(r)
	f.mu.Unlock()

	// The watcher hears of a death before the replacement starts, and may scale down instead.
	r.resizing.Lock()
	f.watcher.Gone(r.name, cause)
	r.resizing.Unlock()
	f.change(func() {})
}

// start returns a healthy instance, or why there is none, or neither if the replica was retired.
func (r *replica) start() (Instance, error) {
	if !clock.Sleep(r.wanted, time.Until(r.notBefore)) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(r.wanted, startTimeout)
	defer cancel()

	instance, err := r.function.pool.launcher.Launch(ctx, r.spec, r.name)
	if err != nil {
		err = fmt.Errorf("could not start: %w", err)
	} else if r.address, err = awaitHealth(ctx, instance); err != nil {
		if r.wanted.Err() == nil {
			err = explain(instance, err)
		}
		cancel() // It has served nobody, so it gets no grace.
		instance.Stop(ctx)
	}
	switch {
	case err == nil:
		return instance, nil
	case r.wanted.Err() != nil:
		return nil, nil
	}
	return nil, err
}

// serve offers the instance to the watcher until it is retired or dies, and then stops it.
func (r *replica) serve(instance Instance) (cause error) {
	f := r.function
	f.mu.Lock()
	f.reachable[r.name] = instance
	f.mu.Unlock()

	// The limits may have changed while it was starting.
	ctx, cancel := context.WithTimeout(r.wanted, requestTimeout)
	r.resize(ctx)
	cancel()

	f.change(func() { r.offered = true })
	if r.wanted.Err() == nil {
		f.watcher.Ready(r.name, r.address)
		// Only now that the watcher can use this replica may the one that it replaces go.
		f.change(func() { r.accepted, f.backoff = true, backoff{} })
		select {
		case <-instance.Exited():
		case <-r.wanted.Done():
			ctx, cancel := whileRunning(f.patience, instance)
			f.watcher.Drain(ctx, r.name)
			cancel()
		}
	}
	if exited(instance) {
		cause = explain(instance, errors.New("died"))
	}

	f.mu.Lock()
	delete(f.reachable, r.name)
	f.mu.Unlock()
	ctx, cancel = context.WithTimeout(f.patience, stopGrace)
	defer cancel()
	instance.Stop(ctx)
	return cause
}

// resize brings a reachable replica to the function's limits, or else has it replaced.
func (r *replica) resize(ctx context.Context) {
	r.resizing.Lock()
	defer r.resizing.Unlock()
	f := r.function
	f.mu.Lock()
	instance, limits := f.reachable[r.name], f.spec.Limits
	f.mu.Unlock()
	if instance == nil || limits == r.limits {
		return
	}
	if err := instance.Resize(ctx, limits); err != nil {
		f.change(func() { r.outdated = true })
		return
	}
	r.limits = limits
	f.watcher.Resized(r.name, limits)
}

// explain adds what the instance can tell about a failure.
func explain(instance Instance, failure error) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	if exited(instance) {
		failure = fmt.Errorf("%w: %w", failure, instance.ExitCause(ctx))
	}
	if output := instance.Output(); output != "" {
		// Quoted, so that a function's output cannot drive a terminal.
		failure = fmt.Errorf("%w; last output: %q", failure, output)
	}
	return failure
}

func exited(instance Instance) bool {
	select {
	case <-instance.Exited():
		return true
	default:
		return false
	}
}

// whileRunning returns a context that also ends when the instance exits.
func whileRunning(ctx context.Context, instance Instance) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-instance.Exited():
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
