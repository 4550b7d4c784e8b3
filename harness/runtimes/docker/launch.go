package docker

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/pool"
)

func (l *launcher) Launch(ctx context.Context, spec runtimes.Spec, replica string) (pool.Instance, error) {
	image, err := l.imageName(ctx, spec)
	if err != nil {
		return nil, err
	}
	// The engine finishes a call that its client abandons, so the container could appear after the
	// clean-up had looked for it. Cancellation is heeded between calls instead.
	calls, cancel := persist(ctx)
	defer cancel()
	created, err := l.engine.ContainerCreate(calls, l.containerOptions(spec, image, replica))
	if err != nil {
		return nil, err
	}
	c := &instance{launcher: l, id: created.ID, limits: spec.Limits, exited: make(chan struct{})}
	c.watching, c.stopWatching = context.WithCancel(context.Background())

	err = c.copySecrets(calls, spec.Secrets)
	if err = errors.Join(err, ctx.Err()); err == nil {
		err = c.start(calls)
	}
	if err != nil {
		c.stopWatching()
		return nil, errors.Join(err, l.engine.remove(calls, c.id))
	}
	return c, nil
}

func (c *instance) copySecrets(ctx context.Context, secrets map[string][]byte) error {
	if len(secrets) == 0 {
		return nil
	}
	files, err := archive(secrets, 0o444)
	if err == nil {
		_, err = c.engine.CopyToContainer(ctx, c.id, client.CopyToContainerOptions{DestinationPath: runtimes.SecretsFolder, Content: files})
	}
	if err != nil {
		return fmt.Errorf("copying secrets: %w", err)
	}
	return nil
}

func (c *instance) start(ctx context.Context) error {
	// Watching takes a context that lasts, so this is what bounds the wait for it to begin.
	defer context.AfterFunc(ctx, c.stopWatching)()
	if err := c.watch(); err != nil {
		return err
	}
	if _, err := c.engine.ContainerStart(ctx, c.id, client.ContainerStartOptions{}); err != nil {
		return err
	}
	inspected, err := c.engine.ContainerInspect(ctx, c.id, client.ContainerInspectOptions{})
	if err != nil {
		return err
	}
	c.address = addressOf(inspected.Container.NetworkSettings, c.engine.native)
	c.cgroup = findCgroup(hostFiles, inspected.Container.State.Pid, c.id)
	return nil
}

// watch follows the container's output and its exit. It comes before the start, so that it misses nothing.
func (c *instance) watch() error {
	attached, err := c.engine.ContainerAttach(c.watching, c.id, client.ContainerAttachOptions{
		Stream: true, Stdout: true, Stderr: true,
	})
	if err != nil {
		return err
	}
	context.AfterFunc(c.watching, attached.Close)
	exit := c.engine.ContainerWait(c.watching, c.id, client.ContainerWaitOptions{Condition: container.WaitConditionNextExit})
	go func() {
		defer close(c.exited)
		// The stream ends with the container. If it breaks sooner, only the output is lost.
		_, _ = stdcopy.StdCopy(&c.output, &c.output, attached.Reader)
		select {
		case result := <-exit.Result:
			c.exit = fmt.Errorf("exit status %d", result.StatusCode)
		case err := <-exit.Error:
			c.exit = fmt.Errorf("lost contact with the Docker engine: %w", err)
		}
	}()
	return nil
}

// addressOf is empty for a container that has no address of its own, or has already exited.
func addressOf(settings *container.NetworkSettings, native bool) string {
	if bridge := settings.Networks[network.NetworkBridge]; native && bridge != nil && bridge.IPAddress.IsValid() {
		return net.JoinHostPort(bridge.IPAddress.String(), functionPort.Port())
	}
	if published := settings.Ports[functionPort]; len(published) > 0 {
		return net.JoinHostPort("127.0.0.1", published[0].HostPort)
	}
	return ""
}
