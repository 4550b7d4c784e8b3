package docker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
)

// engine is a connection to Docker, and what it said of itself.
type engine struct {
	*client.Client
	info system.Info
	// arch is a GOARCH.
	arch string
	// native says that the engine shares this process's network, so that its bridge can be reached. It
	// is false for an engine that is rootless or in a virtual machine.
	native bool
}

func connect(ctx context.Context) (*engine, error) {
	api, err := client.New(client.FromEnv)
	if err != nil {
		return nil, err
	}
	e := &engine{Client: api}
	if err := e.describe(ctx); err != nil {
		api.Close()
		return nil, err
	}
	return e, nil
}

func (e *engine) describe(ctx context.Context) error {
	if !onThisMachine(e.DaemonHost()) {
		return fmt.Errorf("%s is not on this machine, and replicas are reached only on loopback", e.DaemonHost())
	}
	if _, err := e.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true}); err != nil {
		return err
	}
	version, err := e.ServerVersion(ctx, client.ServerVersionOptions{})
	if err != nil {
		return err
	}
	if version.Os != "linux" {
		return fmt.Errorf("it runs %s containers, and functions need Linux", version.Os)
	}
	described, err := e.Info(ctx, client.InfoOptions{})
	if err != nil {
		return err
	}
	e.info, e.arch = described.Info, version.Arch
	e.native = e.sharesNetwork(ctx)
	if _, err := os.Stat("/.dockerenv"); err == nil && !e.native && !e.rootless() {
		return errors.New("it is outside this container, whose loopback its replicas cannot reach: use --network host")
	}
	return ctx.Err()
}

func onThisMachine(host string) bool {
	address, err := url.Parse(host)
	return err == nil &&
		(address.Scheme == "unix" || address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback())
}

// sharesNetwork looks for the engine's bridge among our own interfaces. That alone proves little, since
// every engine picks the same address, and a second one may be running here.
func (e *engine) sharesNetwork(ctx context.Context) bool {
	if hostname, err := os.Hostname(); err != nil || hostname != e.info.Name || e.rootless() {
		return false
	}
	bridge, err := e.NetworkInspect(ctx, network.NetworkBridge, client.NetworkInspectOptions{})
	if err != nil {
		return false
	}
	_, err = net.InterfaceByName(bridge.Network.Options["com.docker.network.bridge.name"])
	return err == nil
}

func (e *engine) rootless() bool { return slices.Contains(e.info.SecurityOptions, "name=rootless") }

// remove kills and deletes a container, with the volume that holds its secrets.
func (e *engine) remove(ctx context.Context, id string) error {
	_, err := e.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
