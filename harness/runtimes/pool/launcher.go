package pool

import (
	"context"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

// Launcher starts single replicas. Its methods, and those of its instances, are called concurrently.
type Launcher interface {
	Info() runtimes.Info
	// Check makes sure that the spec can run. The revision names what its image holds now, so that an
	// update notices an image rebuilt under the same tag.
	Check(ctx context.Context, spec runtimes.Spec) (revision string, err error)
	// Launch starts a replica of a checked spec without waiting for it to be healthy. If it fails, or
	// gives up because ctx ended, it leaves nothing running. The instance outlives ctx.
	Launch(ctx context.Context, spec runtimes.Spec, replica string) (Instance, error)
	// Close is called once, after every instance has been stopped.
	Close(ctx context.Context) error
}

// Instance is one launched process or container.
type Instance interface {
	// Address waits until the host and port at which the replica will answer are known.
	Address(ctx context.Context) (string, error)
	// Exited is closed when the replica has ended, for whatever reason.
	Exited() <-chan struct{}
	// ExitCause says how a replica that has exited ended. It is never nil.
	ExitCause(ctx context.Context) error
	// Output returns the end of what the replica has printed.
	Output() string
	// Resize changes the limits in place. A replica for which it fails is replaced instead.
	Resize(ctx context.Context, limits openfaas.Limits) error
	Usage(ctx context.Context) (runtimes.Usage, error)
	// Stop asks the replica to end, kills it once ctx has ended, and returns when it has exited.
	// It is called exactly once, also for a replica that died, and frees what the replica held.
	Stop(ctx context.Context)
}
