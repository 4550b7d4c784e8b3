package docker

import (
	"net/netip"
	"strconv"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/pool"
	"github.com/thaw/thaw/internal/openfaas"
)

var functionPort = network.MustParsePort(strconv.Itoa(runtimes.Port) + "/tcp")

func (l *launcher) containerOptions(spec runtimes.Spec, image, replica string) client.ContainerCreateOptions {
	config := &container.Config{
		Image:  image,
		Labels: map[string]string{runLabel: l.run.id, replicaLabel: replica},
		// As on Kubernetes, the image's own check does not run. It would count as the function's CPU use.
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
	host := &container.HostConfig{
		NetworkMode:    network.NetworkBridge,
		Resources:      l.engine.resources(spec.Limits),
		ReadonlyRootfs: spec.ReadOnlyRoot,
		// The engine's default may be unbounded, or ship logs elsewhere.
		LogConfig: container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "10m"}},
	}
	if spec.ReadOnlyRoot {
		host.Tmpfs = map[string]string{"/tmp": "exec,mode=1777"}
	}
	if len(spec.Secrets) > 0 {
		// An anonymous volume can be filled beneath a read-only root, and is deleted with its container.
		host.Mounts = []mount.Mount{{Type: mount.TypeVolume, Target: runtimes.SecretsFolder}}
	}

	var imposed map[string]string
	if spec.Image == builtin.Image {
		imposed = map[string]string{"replica": replica, "supervised": "false", "host": "0.0.0.0", "port": functionPort.Port()}
		host.CapDrop, host.SecurityOpt = []string{"ALL"}, []string{"no-new-privileges"}
	}
	if !l.engine.native {
		config.ExposedPorts = network.PortSet{functionPort: {}}
		host.PortBindings = network.PortMap{functionPort: {{HostIP: netip.AddrFrom4([4]byte{127, 0, 0, 1})}}}
	}
	config.Env = pool.Environ(spec.Env, imposed)
	return client.ContainerCreateOptions{Name: "thaw-" + l.run.id + "-" + replica, Config: config, HostConfig: host}
}

// resources brings the limits within what the engine accepts, and drops those that it cannot enforce.
func (e *engine) resources(limits openfaas.Limits) container.Resources {
	var resources container.Resources
	if e.info.MemoryLimit {
		// Swap is the sum of both, so this forbids swapping.
		resources.Memory, resources.MemorySwap = limits.MemoryBytes, limits.MemoryBytes
	}
	if e.info.CPUCfsQuota && limits.MilliCPU > 0 {
		resources.NanoCPUs = min(max(limits.MilliCPU, runtimes.LeastMilliCPU), int64(e.info.NCPU)*1000) * 1e6
	}
	return resources
}
