package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/runtimes/runtimetest"
)

// startOwner has another process run two replicas, the second with a secret. It returns that run's id.
func startOwner(t *testing.T) (*runtimetest.Owner, string) {
	t.Helper()
	runtimetest.NeedDocker(t)
	owner := runtimetest.StartOwner(t, func() []runtimetest.Event {
		f := open(t)
		bridged := f.deploy(runtimetest.Hello()).Start()
		f.engine.native = false
		spec := runtimetest.Hello()
		spec.Name, spec.Secrets = f.run.id, map[string][]byte{"key": []byte("private")}
		return []runtimetest.Event{bridged, f.deploy(spec).Start()}
	})
	return owner, strings.TrimSuffix(owner.Replicas[1].Replica, "-1")
}

func TestTwoRunsAtOnceDoNotCollide(t *testing.T) {
	owner, _ := startOwner(t)
	f := open(t)
	ours := f.deploy(runtimetest.Hello()).Start()
	if theirs := owner.Replicas[0]; ours.Replica != theirs.Replica || ours.Address == theirs.Address || !ours.Answers() {
		t.Errorf("want replicas of one name at two addresses, got %v and %v", ours, theirs)
	}
	must(t, f.Pool.Close(t.Context()))
	for _, replica := range owner.Replicas {
		if !replica.Answers() {
			t.Errorf("the live run lost %s", replica.Replica)
		}
	}
	owner.Kill()
	open(t)
}

func TestNextRunRemovesWhatAKilledRunLeft(t *testing.T) {
	owner, id := startOwner(t)
	observer := open(t)
	if left := observer.containers(runLabel, id); len(left) != 2 {
		t.Fatalf("the owner has %d containers, want 2", len(left))
	}
	owner.Kill()
	open(t)
	// Another test's run may have got there first, and still be at it.
	if !runtimetest.Eventually(func() bool {
		_, err := os.Stat(observer.run.prefix + id)
		return errors.Is(err, os.ErrNotExist)
	}) {
		t.Error("the dead run's file is still there")
	}
	if left := observer.containers(runLabel, id); len(left) != 0 {
		t.Errorf("%d containers are left", len(left))
	}
}

func TestOtherPeoplesContainersAreLeftAlone(t *testing.T) {
	f := open(t)
	image, err := f.imageName(t.Context(), runtimetest.Hello())
	must(t, err)
	mark := rand.Text()
	for _, labels := range []map[string]string{{"thaw.test": mark}, {"thaw.test": mark, runLabel: "anotherusers"}} {
		created, err := f.engine.ContainerCreate(t.Context(), client.ContainerCreateOptions{Config: &container.Config{Image: image, Labels: labels}})
		must(t, err)
		t.Cleanup(func() { must(t, f.engine.remove(context.WithoutCancel(t.Context()), created.ID)) })
	}
	must(t, open(t).Pool.Close(t.Context()))
	if left := f.containers("thaw.test", mark); len(left) != 2 {
		t.Errorf("%d of 2 containers are left", len(left))
	}
}

func TestCancelledLaunchLeavesNothing(t *testing.T) {
	for _, call := range []string{"/create", "/archive", "/wait", "/start"} {
		t.Run(call[1:], func(t *testing.T) {
			f := open(t)
			spec := runtimetest.Hello()
			spec.Secrets = map[string][]byte{"key": nil}
			d := f.deploy(spec)
			// The engine has acted on the call by now, but the launcher has not yet heard so.
			hooked, err := client.New(client.FromEnv, client.WithHTTPResponseHook(func(response *http.Response) {
				if strings.HasSuffix(response.Request.URL.Path, call) {
					d.Scale(0)
				}
			}))
			must(t, err)
			f.engine.Close()
			f.engine.Client = hooked

			d.Scale(1)
			if cause := d.Await(runtimetest.Gone, 1).Cause; cause != nil {
				t.Error(cause)
			}
			f.removals.Wait()
			if left := f.containers(runLabel, f.run.id); len(left) != 0 {
				t.Errorf("a container is left %s", left[0].State)
			}
		})
	}
}
