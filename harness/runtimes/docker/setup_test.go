package docker

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/pool"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/need"
)

var must = runtimetest.Must

// fixture is an open runtime, and the means to look behind it.
type fixture struct {
	*pool.Pool
	*launcher
	t testing.TB
}

func open(t testing.TB) *fixture {
	t.Helper()
	runtimetest.NeedDocker(t)
	l, err := newLauncher(t.Context(), time.Minute)
	must(t, err)
	f := &fixture{Pool: pool.New(l), launcher: l, t: t}
	t.Cleanup(func() { must(t, f.Pool.Close(t.Context())) })
	return f
}

func (f *fixture) deploy(spec runtimes.Spec) *runtimetest.Deployment {
	f.t.Helper()
	return runtimetest.Deploy(f.t, f.Pool, spec)
}

// containers lists those with the label, running or not.
func (f *fixture) containers(label, value string) []container.Summary {
	f.t.Helper()
	list, err := f.engine.ContainerList(context.WithoutCancel(f.t.Context()), client.ContainerListOptions{
		All: true, Filters: client.Filters{}.Add("label", label+"="+value),
	})
	must(f.t, err)
	return list.Items
}

func (f *fixture) inspect(replica string) container.InspectResponse {
	f.t.Helper()
	inspected, err := f.engine.ContainerInspect(f.t.Context(), "thaw-"+f.run.id+"-"+replica, client.ContainerInspectOptions{})
	must(f.t, err)
	return inspected.Container
}

func (f *fixture) probeBinary() []byte {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "probe")
	build := exec.Command(need.Program(f.t, "go"), "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "../runtimetest/testdata/probe")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+f.engine.arch)
	if output, err := build.CombinedOutput(); err != nil {
		f.t.Fatalf("%v: %s", err, output)
	}
	binary, err := os.ReadFile(path)
	must(f.t, err)
	return binary
}

// probe makes an image of the probe program, which lasts as long as the test, and returns a spec for it.
func (f *fixture) probe(instructions ...string) runtimes.Spec {
	f.t.Helper()
	name := "thaw-test-probe:" + f.run.id
	must(f.t, f.engine.importImage(f.t.Context(), name, map[string][]byte{"probe": f.probeBinary()},
		append(instructions, `ENTRYPOINT ["/probe"]`, "USER 1000")))
	f.removeImageLater(name)
	return runtimes.Spec{Name: "probe", Image: name}
}

func (f *fixture) removeImageLater(name string) {
	f.t.Helper()
	image, err := f.engine.ImageInspect(f.t.Context(), name)
	must(f.t, err)
	f.t.Cleanup(func() {
		// An image cannot go before its containers.
		must(f.t, f.Pool.Close(f.t.Context()))
		_, err := f.engine.ImageRemove(context.WithoutCancel(f.t.Context()), image.ID, client.ImageRemoveOptions{Force: true})
		must(f.t, err)
	})
}

func wantAnswer(t *testing.T, ready runtimetest.Event, path, want string) {
	t.Helper()
	if _, got, err := runtimetest.Get(ready.Address, path); err != nil || got != want {
		t.Errorf("%s answered %q (%v), want %q", path, got, err, want)
	}
}
