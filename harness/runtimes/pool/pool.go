// Package pool supervises replicas for runtimes that have no scheduler of their own. It turns a
// Launcher, which starts one replica, into a runtimes.Runtime.
package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
)

const (
	// startTimeout leaves room for a JVM under a small CPU limit.
	startTimeout = 2 * time.Minute
	// cleanupTimeout bounds the launcher's clean-up, which must run even when the caller has given up.
	cleanupTimeout = time.Minute
)

var errClosed = errors.New("the runtime is closed")

// Pool is a runtimes.Runtime.
type Pool struct {
	launcher Launcher

	mu        sync.Mutex
	functions map[*function]struct{}
	// named counts the replicas of each function name. It outlives functions, so no name is reused.
	named  map[string]int
	closed bool

	cleanup    sync.Once
	cleanupErr error
}

// New returns a runtime that owns the launcher.
func New(launcher Launcher) *Pool {
	return &Pool{launcher: launcher, functions: map[*function]struct{}{}, named: map[string]int{}}
}

// Info implements runtimes.Runtime.
func (p *Pool) Info() runtimes.Info { return p.launcher.Info() }

// Check implements runtimes.Runtime.
func (p *Pool) Check(ctx context.Context, spec runtimes.Spec) error {
	_, err := p.check(ctx, spec)
	return err
}

func (p *Pool) check(ctx context.Context, spec runtimes.Spec) (revision string, err error) {
	if err := spec.Validate(); err != nil {
		return "", err
	}
	return p.launcher.Check(ctx, spec)
}

// Deploy implements runtimes.Runtime.
func (p *Pool) Deploy(ctx context.Context, spec runtimes.Spec, watcher runtimes.Watcher) (runtimes.Function, error) {
	revision, err := p.check(ctx, spec)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	f := newFunction(p, spec, revision, watcher)
	p.functions[f] = struct{}{}
	return f, nil
}

// Close implements runtimes.Runtime. Like Function.Remove, it drains until ctx ends and then kills.
func (p *Pool) Close(ctx context.Context) error {
	p.mu.Lock()
	p.closed = true
	functions := slices.Collect(maps.Keys(p.functions))
	p.mu.Unlock()

	var removals sync.WaitGroup
	for _, f := range functions {
		removals.Go(func() { f.remove(ctx) })
	}
	removals.Wait()

	p.cleanup.Do(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		p.cleanupErr = p.launcher.Close(ctx)
	})
	return p.cleanupErr
}

func (p *Pool) nameReplica(function string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.named[function]++
	return fmt.Sprintf("%s-%d", function, p.named[function])
}

func (p *Pool) forget(f *function) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.functions, f)
}
