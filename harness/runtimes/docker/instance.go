package docker

import (
	"context"
	"errors"
	"fmt"

	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/runtimes/pool"
	"github.com/thaw/thaw/internal/openfaas"
)

// killedStatus is that of a process ended by SIGKILL.
const killedStatus = 137

// instance is one container.
type instance struct {
	*launcher
	id      string
	limits  openfaas.Limits
	address string
	// cgroup is nil if the container's cannot be read from here.
	cgroup *cgroup
	output pool.Tail

	watching     context.Context
	stopWatching context.CancelFunc
	// exit is set before exited is closed.
	exit   error
	exited chan struct{}
}

func (c *instance) Exited() <-chan struct{} { return c.exited }
func (c *instance) Output() string          { return c.output.String() }

func (c *instance) Address(ctx context.Context) (string, error) {
	if c.address == "" {
		// It has most likely exited, and the news of that will say more.
		<-ctx.Done()
		return "", errors.New("the engine gave the container no address")
	}
	return c.address, nil
}

func (c *instance) ExitCause(ctx context.Context) error {
	inspected, err := c.engine.ContainerInspect(ctx, c.id, client.ContainerInspectOptions{})
	if err != nil {
		return c.exit
	}
	state, mebibytes := inspected.Container.State, inspected.Container.HostConfig.Memory>>20
	switch {
	case state.OOMKilled:
		return fmt.Errorf("out of memory at a limit of %d MiB (%w)", mebibytes, c.exit)
	case state.ExitCode == killedStatus && mebibytes > 0:
		// The engine learns of a kill for memory apart from the exit, and sometimes later or never.
		return fmt.Errorf("killed, perhaps out of memory at a limit of %d MiB (%w)", mebibytes, c.exit)
	}
	return c.exit
}

func (c *instance) Resize(ctx context.Context, limits openfaas.Limits) error {
	// In an update, zero means "unchanged".
	if (limits.MemoryBytes == 0 && c.limits.MemoryBytes != 0) || (limits.MilliCPU == 0 && c.limits.MilliCPU != 0) {
		return errors.New("a running container cannot shed a limit")
	}
	resources := c.engine.resources(limits)
	if _, err := c.engine.ContainerUpdate(ctx, c.id, client.ContainerUpdateOptions{Resources: &resources}); err != nil {
		return err
	}
	c.limits = limits
	return nil
}

// Stop returns as soon as the container has exited, and deletes it in the background. It ignores errors:
// what is left when the runtime closes is removed, or reported, then.
func (c *instance) Stop(ctx context.Context) {
	defer c.stopWatching()
	remove := func() {
		ctx, cancel := persist(ctx)
		defer cancel()
		_ = c.engine.remove(ctx, c.id)
	}
	_, _ = c.engine.ContainerKill(ctx, c.id, client.ContainerKillOptions{Signal: "SIGTERM"})
	select {
	case <-c.exited:
		c.removals.Go(remove)
	case <-ctx.Done():
		remove()
	}
}
