package docker

import (
	"fmt"
	"testing"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/openfaas"
)

func conform(t *testing.T, prepare func(*fixture)) {
	runtimetest.NeedDocker(t)
	runtimetest.Conform(t, func(t *testing.T) runtimetest.Subject {
		f := open(t)
		prepare(f)
		return runtimetest.Subject{
			Runtime: f.Pool, Crashing: runtimetest.Crashing(), MissingImage: serveRegistry(t, nil) + "/missing:1",
			Kill: func(replica string) {
				_, err := f.engine.ContainerKill(t.Context(), f.inspect(replica).ID, client.ContainerKillOptions{})
				must(t, err)
			},
			Leftovers: func() int { return len(f.containers(runLabel, f.run.id)) },
		}
	})
}

func TestConforms(t *testing.T) { conform(t, func(*fixture) {}) }

func TestConformsThroughPublishedPorts(t *testing.T) {
	conform(t, func(f *fixture) { f.engine.native = false })
}

func TestNothingIsExposedBeyondLoopback(t *testing.T) {
	f := open(t)
	probe := f.probe("EXPOSE 8080 8081")
	for _, native := range []bool{f.engine.native, false} {
		f.engine.native = native
		container := f.inspect(f.deploy(probe).Start().Replica)
		var published []string
		for _, bindings := range container.NetworkSettings.Ports {
			for _, binding := range bindings {
				published = append(published, binding.HostIP.String())
			}
		}
		want := map[bool]string{true: "[]", false: "[127.0.0.1]"}[native]
		if fmt.Sprint(published) != want || container.HostConfig.NetworkMode != "bridge" {
			t.Errorf("a user's image is on network %s and published on %v, want bridge and %s", container.HostConfig.NetworkMode, published, want)
		}
	}
}

func TestLimits(t *testing.T) {
	f := open(t)
	spec := runtimetest.Hello()
	spec.Limits = openfaas.Limits{MemoryBytes: 64 << 20, MilliCPU: 500}
	d := f.deploy(spec)
	want := func(replica string, memory, milliCPU int64) {
		t.Helper()
		got := f.inspect(replica).HostConfig
		if got.Memory != memory || got.NanoCPUs != milliCPU*1e6 || got.MemorySwap > memory {
			t.Errorf("memory %d, with swap %d, CPU %d; want %d and %dm", got.Memory, got.MemorySwap, got.NanoCPUs, memory, milliCPU)
		}
	}
	first := d.Start().Replica
	want(first, 64<<20, 500)

	spec.Limits = openfaas.Limits{MemoryBytes: 512 << 20, MilliCPU: 4096_000}
	must(t, d.Update(t.Context(), spec))
	want(first, 512<<20, int64(f.engine.info.NCPU)*1000)

	spec.Limits = openfaas.Limits{MemoryBytes: 32 << 20, MilliCPU: 1}
	must(t, d.Update(t.Context(), spec))
	want(first, 32<<20, runtimes.LeastMilliCPU)

	spec.Limits = openfaas.Limits{}
	must(t, d.Update(t.Context(), spec))
	want(d.Await(runtimetest.Ready, 2).Replica, 0, 0)
}

func TestEnvironmentSecretsAndReadOnlyRoot(t *testing.T) {
	t.Setenv("OPENFAAS_PASSWORD", "private")
	f := open(t)
	spec := f.probe()
	spec.Env = map[string]string{"colour": "a=b $HOME\n"}
	spec.Secrets = map[string][]byte{"api-key": []byte("\x00binary\n")}
	spec.ReadOnlyRoot = true
	ready := f.deploy(spec).Start()

	wantAnswer(t, ready, "/uid", "1000")
	wantAnswer(t, ready, "/env?colour", "a=b $HOME\n")
	wantAnswer(t, ready, "/env?OPENFAAS_PASSWORD", "")
	wantAnswer(t, ready, "/read?/var/openfaas/secrets/api-key", "\x00binary\n")
	wantAnswer(t, ready, "/write?/var/openfaas/secrets/api-key", "false")
	wantAnswer(t, ready, "/write?/tmp/file", "true")
	container := f.inspect(ready.Replica)
	if !container.HostConfig.ReadonlyRootfs {
		t.Error("the root is writable")
	}

	volume := container.Mounts[0].Name
	_, err := f.engine.VolumeInspect(t.Context(), volume, client.VolumeInspectOptions{})
	must(t, err)
	must(t, f.Pool.Close(t.Context()))
	if _, err := f.engine.VolumeInspect(t.Context(), volume, client.VolumeInspectOptions{}); !errdefs.IsNotFound(err) {
		t.Errorf("the secrets' volume is still there (%v)", err)
	}
}

func TestCauses(t *testing.T) {
	f := open(t)
	spec := f.probe()
	spec.Limits.MemoryBytes = 32 << 20
	d := f.deploy(spec)
	// Neither request is answered.
	_, _, _ = runtimetest.Get(d.Start().Address, "/exit?farewell")
	d.AwaitCause(1, "exit status 7", "farewell")
	_, _, _ = runtimetest.Get(d.Await(runtimetest.Ready, 2).Address, "/gorge")
	d.AwaitCause(2, "out of memory at a limit of 32 MiB")

	crashing := f.deploy(runtimetest.Crashing())
	crashing.Scale(1)
	crashing.AwaitCause(1, "died while starting", "exit status", "no-such-function")
}

func TestReplicaThatIgnoresSIGTERMIsKilled(t *testing.T) {
	f := open(t)
	d := f.deploy(f.probe())
	ready := d.Start()
	d.Scale(0)
	if cause := d.Await(runtimetest.Gone, 1).Cause; cause != nil {
		t.Error(cause)
	}
	if left := f.containers(runLabel, f.run.id); len(left) != 0 {
		t.Errorf("%s is gone, but its container is %s", ready.Replica, left[0].State)
	}
}

// BenchmarkTenReplicas starts ten replicas at once and stops them again.
func BenchmarkTenReplicas(b *testing.B) {
	for _, way := range []string{"bridge", "published"} {
		b.Run(way, func(b *testing.B) {
			f := open(b)
			f.engine.native = f.engine.native && way == "bridge"
			d := f.deploy(runtimetest.Hello())
			for started := 10; b.Loop(); started += 10 {
				d.Scale(10)
				d.Await(runtimetest.Ready, started)
				d.Scale(0)
				d.Await(runtimetest.Gone, started)
			}
		})
	}
}
