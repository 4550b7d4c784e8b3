package pool

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
)

// function decides which replicas should exist. Each replica's own goroutine, or an update's, does the
// slow work and every call to the watcher, so nothing waits while holding mu.
type function struct {
	pool    *Pool
	name    string
	watcher runtimes.Watcher
	// patience ends when replicas are to be killed instead of drained.
	patience     context.Context
	losePatience context.CancelFunc
	lives        sync.WaitGroup

	mu       sync.Mutex
	spec     runtimes.Spec
	revision string
	desired  int
	removed  bool
	// active holds the replicas that count towards desired, oldest first.
	active []*replica
	// reachable holds the replicas that passed their health check and have not yet been stopped.
	reachable map[string]Instance
	backoff   backoff
}

func newFunction(p *Pool, spec runtimes.Spec, revision string, watcher runtimes.Watcher) *function {
	f := &function{
		pool: p, name: spec.Name, watcher: watcher,
		spec: spec.Clone(), revision: revision, reachable: map[string]Instance{},
	}
	f.patience, f.losePatience = context.WithCancel(context.Background())
	return f
}

func (f *function) Scale(replicas int) {
	f.change(func() { f.desired = max(replicas, 0) })
}

func (f *function) Update(ctx context.Context, spec runtimes.Spec) error {
	if spec.Name != f.name {
		return fmt.Errorf("function %s cannot be renamed to %s", f.name, spec.Name)
	}
	revision, err := f.pool.check(ctx, spec)
	if err != nil {
		return err
	}
	var removed bool
	var kept []*replica
	f.change(func() {
		removed = f.removed
		replace := revision != f.revision || !f.spec.SameButForLimits(spec)
		f.spec, f.revision, f.backoff = spec.Clone(), revision, backoff{}
		for _, r := range f.active {
			// One that is retrying would wait out a delay that the old spec earned.
			r.outdated = r.outdated || replace || time.Now().Before(r.notBefore)
			if !r.outdated {
				kept = append(kept, r)
			}
		}
	})
	if removed {
		return fmt.Errorf("function %s has been removed", f.name)
	}
	var resizes sync.WaitGroup
	for _, r := range kept {
		resizes.Go(func() { r.resize(ctx) })
	}
	resizes.Wait()
	return nil
}

func (f *function) Usage(ctx context.Context, replica string) (runtimes.Usage, error) {
	f.mu.Lock()
	instance := f.reachable[replica]
	f.mu.Unlock()
	if instance == nil {
		return runtimes.Usage{}, fmt.Errorf("replica %s is not ready", replica)
	}
	return instance.Usage(ctx)
}

func (f *function) Remove(ctx context.Context) error {
	f.remove(ctx)
	return nil
}

func (f *function) remove(ctx context.Context) {
	f.change(func() { f.removed = true })
	defer context.AfterFunc(ctx, f.losePatience)()
	f.lives.Wait()
	f.pool.forget(f)
}

// change edits the function's state, then starts and retires replicas to match it.
func (f *function) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()

	desired := f.desired
	if f.removed {
		desired = 0
	}
	var offered, starting, outdated []*replica
	accepted := 0
	for _, r := range slices.Clone(f.active) {
		switch {
		case r.outdated && !r.offered:
			f.retire(r)
		case r.outdated:
			outdated = append(outdated, r)
		case r.offered:
			offered = append(offered, r)
			if r.accepted {
				accepted++
			}
		default:
			starting = append(starting, r)
		}
	}

	// Outdated replicas stand in for new ones that are not ready yet, and are replaced one at a time.
	standIns := min(len(outdated), max(desired-accepted, 0))
	f.retire(outdated[standIns:]...)
	wanted := min(desired, desired+1-standIns)

	// Retiring from the end takes starting replicas first, then the newest.
	current := slices.Concat(offered, starting)
	f.retire(current[min(wanted, len(current)):]...)
	for range wanted - len(current) {
		r := newReplica(f)
		f.active = append(f.active, r)
		f.lives.Go(r.live)
	}
}

// retire stops counting the replicas, and tells their goroutines to wind them down. It needs mu.
func (f *function) retire(replicas ...*replica) {
	for _, r := range replicas {
		r.dismiss()
	}
	f.active = slices.DeleteFunc(f.active, func(r *replica) bool { return r.wanted.Err() != nil })
}
