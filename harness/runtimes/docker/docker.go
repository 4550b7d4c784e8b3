// Package docker runs each replica in a container of its own.
package docker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/pool"
)

// Name is what users call this runtime.
const Name = "docker"

// callTimeout bounds the calls that must outlive a cancelled context.
const callTimeout = time.Minute

// ErrUnavailable is wrapped in Open's error when there is no engine that can run replicas for this machine.
var ErrUnavailable = errors.New("no usable Docker engine")

// Open connects to the engine that DOCKER_HOST names, or the default one, waiting at most patience for
// it to answer. It then removes what dead runs left there.
func Open(ctx context.Context, patience time.Duration) (runtimes.Runtime, error) {
	l, err := newLauncher(ctx, patience)
	if err != nil {
		return nil, err
	}
	return pool.New(l), nil
}

type launcher struct {
	engine *engine
	run    *run

	imageMu      sync.Mutex
	builtinImage string

	// removals are the deletions of exited containers that are still under way.
	removals sync.WaitGroup
}

func newLauncher(ctx context.Context, patience time.Duration) (*launcher, error) {
	connecting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	engine, err := connect(connecting)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	run, err := beginRun(engine)
	if err != nil {
		engine.Close()
		return nil, fmt.Errorf("recording this run's claim on its containers: %w", err)
	}
	run.endDeadRuns(ctx)
	return &launcher{engine: engine, run: run}, nil
}

func (l *launcher) Info() runtimes.Info {
	info := runtimes.Info{Name: Name, Version: l.engine.info.ServerVersion}
	if !l.engine.info.CPUCfsQuota {
		info.Unenforced = append(info.Unenforced, runtimes.CPULimits)
	}
	if !l.engine.info.MemoryLimit {
		info.Unenforced = append(info.Unenforced, runtimes.MemoryLimits)
	}
	return info
}

func (l *launcher) Close(ctx context.Context) error {
	defer l.engine.Close()
	l.removals.Wait()
	return l.run.end(ctx)
}

// persist returns a context for a call that must not be abandoned halfway.
func persist(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
}
