package runtimetest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
)

const ownerVariable = "THAW_TEST_OWNER"

// Owner is another process that owns replicas, for tests of what happens when it is killed.
type Owner struct {
	// Replicas holds their Ready events.
	Replicas []Event
	command  *exec.Cmd
}

// StartOwner runs the calling top-level test again in a child process. There it calls start and never
// returns. Here it returns once start has.
func StartOwner(t *testing.T, start func() []Event) *Owner {
	t.Helper()
	if os.Getenv(ownerVariable) != "" {
		for _, ready := range start() {
			fmt.Println(ownerVariable, ready.Replica, ready.Address)
		}
		fmt.Println(ownerVariable)
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends if the parent dies.
		t.SkipNow()
	}

	owner := &Owner{command: exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")}
	owner.command.Env, owner.command.Stderr = append(os.Environ(), ownerVariable+"=1"), os.Stderr
	_, err := owner.command.StdinPipe()
	Must(t, err)
	output, err := owner.command.StdoutPipe()
	Must(t, err)
	Must(t, owner.command.Start())
	t.Cleanup(owner.Kill)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() == ownerVariable {
			return owner
		}
		ready := Event{Kind: Ready}
		if _, err := fmt.Sscanf(lines.Text(), ownerVariable+" %s %s", &ready.Replica, &ready.Address); err != nil {
			t.Log(lines.Text())
			continue
		}
		owner.Replicas = append(owner.Replicas, ready)
	}
	t.Fatal("the owner ended before its replicas were ready")
	return nil
}

// Kill is kill -9. It returns when the process is gone.
func (o *Owner) Kill() {
	_ = o.command.Process.Kill()
	_ = o.command.Wait()
}
