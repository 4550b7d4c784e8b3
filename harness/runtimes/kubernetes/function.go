package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/thaw/thaw/harness/runtimes"
)

// function decides which of its pods are wanted. Each replica's own goroutine makes the calls to the
// watcher, and keepScaled those to the cluster, so nothing waits while holding mu.
type function struct {
	*runtime
	name    string
	watcher runtimes.Watcher
	// patience ends when replicas are to be stopped without waiting for their requests.
	patience     context.Context
	losePatience context.CancelFunc
	// scaling ends when the function has been removed, or that has been given up.
	scaling     context.Context
	stopScaling context.CancelFunc
	wake        chan struct{}
	lives       sync.WaitGroup
	// updating orders updates and removal.
	updating sync.Mutex

	mu      sync.Mutex
	spec    runtimes.Spec
	desired int
	removed bool
	// deployments ends with the current one. Those before it serve until its pods are ready.
	deployments []*deployment
}

func newFunction(r *runtime, name string, watcher runtimes.Watcher) *function {
	f := &function{runtime: r, name: name, watcher: watcher, wake: make(chan struct{}, 1)}
	f.patience, f.losePatience = context.WithCancel(context.Background())
	f.scaling, f.stopScaling = context.WithCancel(context.Background())
	return f
}

func (f *function) Scale(replicas int) {
	f.change(func() { f.desired = max(replicas, 0) })
}

func (f *function) Update(ctx context.Context, spec runtimes.Spec) error {
	if spec.Name != f.name {
		return fmt.Errorf("function %s cannot be renamed to %s", f.name, spec.Name)
	}
	if err := f.Check(ctx, spec); err != nil {
		return err
	}
	f.updating.Lock()
	defer f.updating.Unlock()
	f.mu.Lock()
	old, current, removed := f.spec, f.current(), f.removed
	f.mu.Unlock()

	switch {
	case removed:
		return fmt.Errorf("function %s has been removed", f.name)
	case current != nil && old.SameButForLimits(spec) && old.Limits == spec.Limits:
		return nil
	case current != nil && old.SameButForLimits(spec) && resizable(old.Limits, spec.Limits):
		return current.resize(ctx, spec.Limits)
	}
	// Within one Deployment, Kubernetes would stop the old pods without waiting for their requests.
	next, err := f.newDeployment(spec)
	if err != nil {
		return err
	}
	f.change(func() { f.spec, f.deployments = spec.Clone(), append(f.deployments, next) })
	return nil
}

func (f *function) Usage(ctx context.Context, name string) (runtimes.Usage, error) {
	f.mu.Lock()
	replicas := f.replicas()
	f.mu.Unlock()
	for _, r := range replicas {
		if r.name == name {
			return r.readUsage(ctx)
		}
	}
	return runtimes.Usage{}, fmt.Errorf("replica %s is not ready", name)
}

func (f *function) Remove(ctx context.Context) error {
	defer context.AfterFunc(ctx, f.losePatience)()
	f.updating.Lock()
	defer f.updating.Unlock()
	var deployments []*deployment
	f.change(func() { f.removed, deployments = true, slices.Clone(f.deployments) })
	// Each life ends within cleanupTimeout of its drain, whatever the cluster does.
	f.lives.Wait()
	f.stopScaling()

	var problems []error
	for _, d := range deployments {
		problems = append(problems, d.remove())
	}
	err := errors.Join(problems...)
	if err == nil {
		f.forget(f)
	}
	return err
}

// current needs mu.
func (f *function) current() *deployment {
	if len(f.deployments) == 0 {
		return nil
	}
	return f.deployments[len(f.deployments)-1]
}

// replicas needs mu.
func (f *function) replicas() (all []*replica) {
	for _, d := range f.deployments {
		all = append(all, d.replicas...)
	}
	return all
}

// change edits the function's state, then adopts and retires pods to match it.
func (f *function) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
	current, desired := f.current(), f.desired
	if current == nil {
		return
	}
	if f.removed {
		desired = 0
	}

	var serving, starting, spare, outdated []*replica
	accepted := 0
	for _, r := range f.replicas() {
		switch isOld := r.unresizable || r.deployment != current; {
		case r.wanted.Err() != nil:
		case r.pod.get().leaving() || (isOld && r.stage < offered):
			r.retire()
		case isOld:
			outdated = append(outdated, r)
		case r.stage == unclaimed:
			spare = append(spare, r)
		case r.stage == claimed:
			starting = append(starting, r)
		default:
			if serving = append(serving, r); r.stage == taken {
				accepted++
			}
		}
	}

	// Outdated replicas stand in for new ones that are not ready yet, and are replaced one at a time.
	standIns := min(len(outdated), max(desired-accepted, 0))
	for _, r := range outdated[standIns:] {
		r.retire()
	}
	wanted := min(desired, desired+1-standIns)

	// Those past the count are the starting replicas first, then the newest. A spare pod is Kubernetes' to remove.
	candidates := slices.Concat(serving, starting, spare)
	for i, r := range candidates {
		if i < wanted && r.stage == unclaimed {
			r.stage = claimed
			f.lives.Go(r.live)
		} else if i >= wanted && r.stage != unclaimed {
			r.retire()
		}
	}
	for _, d := range f.deployments {
		d.missing = 0
	}
	current.missing = max(wanted-len(candidates), 0)

	select {
	case f.wake <- struct{}{}:
	default:
	}
}
