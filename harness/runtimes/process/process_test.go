package process

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/thaw/thaw/harness/runtimes/runtimetest"
)

// children lists this process's children, which are all replicas.
func children(t *testing.T) []*process.Process {
	t.Helper()
	all, err := process.Processes()
	runtimetest.Must(t, err)
	return slices.DeleteFunc(all, func(p *process.Process) bool {
		parent, _ := p.Ppid()
		return int(parent) != os.Getpid()
	})
}

func TestConforms(t *testing.T) {
	runtimetest.Conform(t, func(t *testing.T) runtimetest.Subject {
		return runtimetest.Subject{
			Runtime: New(), Crashing: runtimetest.Crashing(), MissingImage: "example/other:1",
			Kill:      func(string) { runtimetest.Must(t, children(t)[0].Kill()) },
			Leftovers: func() int { return len(children(t)) },
		}
	})
}

func TestOtherImagesAreSentToDocker(t *testing.T) {
	spec := runtimetest.Hello()
	spec.Image = "example/other:1"
	if err := New().Check(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "needs the docker runtime") {
		t.Errorf("got %v", err)
	}
}

func TestCauseHasExitStatusAndOutput(t *testing.T) {
	d := runtimetest.Deploy(t, New(), runtimetest.Crashing())
	d.Scale(1)
	d.AwaitCause(1, "died while starting", "exit status", "no-such-function")
}

func TestChildHasItsOwnProcessGroup(t *testing.T) {
	runtimetest.Deploy(t, New(), runtimetest.Hello()).Start()
	pid := int(children(t)[0].Pid)
	if group, err := syscall.Getpgid(pid); err != nil || group != pid {
		t.Errorf("process %d is in group %d (%v)", pid, group, err)
	}
}

func TestChildGetsOnlyTheSpecsEnvironment(t *testing.T) {
	t.Setenv("OPENFAAS_PASSWORD", "private")
	spec := runtimetest.Hello()
	spec.Env["host"], spec.Env["colour"] = "0.0.0.0", "green"
	l := &launcher{}
	instance, err := l.Launch(t.Context(), spec, "hello-1")
	runtimetest.Must(t, err)
	defer instance.Stop(t.Context())
	want := []string{"colour=green", "function=hello-world", "host=127.0.0.1", "port=0", "replica=hello-1", "supervised=true"}
	if diff := cmp.Diff(want, instance.(*child).command.Environ()); diff != "" {
		t.Error(diff)
	}
}

func TestReplicasEndWithAKilledOwner(t *testing.T) {
	owner := runtimetest.StartOwner(t, func() []runtimetest.Event {
		return []runtimetest.Event{runtimetest.Deploy(t, New(), runtimetest.Hello()).Start()}
	})
	replica := owner.Replicas[0]
	if !replica.Answers() {
		t.Fatal("the replica does not answer")
	}
	owner.Kill()
	if !runtimetest.Eventually(func() bool { return !replica.Answers() }) {
		t.Error("the replica outlived its owner")
	}
}
