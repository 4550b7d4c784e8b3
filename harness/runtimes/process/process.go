// Package process runs the built-in functions as child processes, for machines without Docker.
package process

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/pool"
	"github.com/thaw/thaw/internal/openfaas"
)

// Name is what users call this runtime.
const Name = "process"

// New returns the runtime.
func New() runtimes.Runtime { return pool.New(&launcher{}) }

type launcher struct {
	mu     sync.Mutex
	binary string
}

func (*launcher) Info() runtimes.Info {
	return runtimes.Info{
		Name:       Name,
		Unenforced: []string{runtimes.CPULimits, runtimes.MemoryLimits, "read-only root file systems", "secrets"},
	}
}

func (l *launcher) Check(ctx context.Context, spec runtimes.Spec) (string, error) {
	if spec.Image != builtin.Image {
		return "", fmt.Errorf("image %q needs the docker runtime: the process runtime runs only the built-in functions, %s",
			spec.Image, builtin.Image)
	}
	return l.findBinary(ctx)
}

func (l *launcher) findBinary(ctx context.Context) (path string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.binary == "" {
		l.binary, err = builtin.Binary(ctx, runtime.GOOS, runtime.GOARCH)
	}
	return l.binary, err
}

func (l *launcher) Launch(ctx context.Context, spec runtimes.Spec, replica string) (pool.Instance, error) {
	binary, err := l.findBinary(ctx)
	if err != nil {
		return nil, err
	}
	c := &child{command: exec.Command(binary), exited: make(chan struct{})}
	c.announcement = newAnnouncement(&c.output)
	c.command.Stdout, c.command.Stderr = c.announcement, &c.output
	// Our own environment may hold the gateway's password.
	c.command.Env = pool.Environ(spec.Env, supervised(replica))
	// Ctrl-C signals a terminal's whole process group, which would end replicas before they were drained.
	c.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The command holds the pipe open for as long as both processes live.
	if _, err := c.command.StdinPipe(); err != nil {
		return nil, err
	}
	if err := c.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = c.command.Wait() // ExitCause reads the outcome from ProcessState.
		close(c.exited)
	}()
	return c, nil
}

func (*launcher) Close(context.Context) error { return nil }

type child struct {
	*announcement
	command *exec.Cmd
	output  pool.Tail
	exited  chan struct{}
}

func (c *child) Exited() <-chan struct{} { return c.exited }
func (c *child) Output() string          { return c.output.String() }

func (c *child) ExitCause(context.Context) error {
	return errors.New(c.command.ProcessState.String())
}

// Resize has nothing to do, since no limit is enforced.
func (*child) Resize(context.Context, openfaas.Limits) error { return nil }

func (c *child) Usage(ctx context.Context) (runtimes.Usage, error) {
	running := &process.Process{Pid: int32(c.command.Process.Pid)}
	cpu, err := cpuTime(ctx, running)
	if err != nil {
		return runtimes.Usage{}, fmt.Errorf("reading CPU time: %w", err)
	}
	memory, err := running.MemoryInfoWithContext(ctx)
	if err != nil {
		return runtimes.Usage{}, fmt.Errorf("reading memory use: %w", err)
	}
	return runtimes.Usage{CPU: cpu, MemoryBytes: int64(memory.RSS)}, nil
}

// Stop ignores signalling errors: one's own child can be signalled unless it has already exited.
func (c *child) Stop(ctx context.Context) {
	_ = c.command.Process.Signal(syscall.SIGTERM)
	defer context.AfterFunc(ctx, func() { _ = c.command.Process.Kill() })()
	<-c.exited
}
