// Package runtimetest holds a runtime for other packages' tests, and the tests that every runtime must pass.
package runtimetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/pool"
	"github.com/thaw/thaw/internal/openfaas"
)

// fakeMemory is what every fake replica claims to use.
const fakeMemory = 8 << 20

// Fake is a runtimes.Runtime whose replicas are servers in this process, on loopback.
//
// The image "missing" fails Check, and the image "crash" fails every start. A stopped replica cuts its
// connections at once, so a request that was not drained fails. Usage gives a hundredth of the
// replica's age as CPU, and 8 MiB.
type Fake struct {
	*pool.Pool
	launcher *fakeLauncher
}

// NewFake returns a runtime whose replicas become healthy after startDelay. It calls handler once for
// each replica, and answers /_/health itself.
func NewFake(handler func(spec runtimes.Spec, replica string) http.Handler, startDelay time.Duration) *Fake {
	launcher := &fakeLauncher{handler: handler, startDelay: startDelay, running: map[string]*fakeInstance{}}
	return &Fake{Pool: pool.New(launcher), launcher: launcher}
}

// Kill ends a running replica as a crash would.
func (f *Fake) Kill(replica string) {
	f.launcher.mu.Lock()
	instance := f.launcher.running[replica]
	f.launcher.mu.Unlock()
	if instance != nil {
		instance.kill()
	}
}

// Running counts the replicas that are starting, ready or draining.
func (f *Fake) Running() int {
	f.launcher.mu.Lock()
	defer f.launcher.mu.Unlock()
	return len(f.launcher.running)
}

type fakeLauncher struct {
	handler    func(runtimes.Spec, string) http.Handler
	startDelay time.Duration

	mu      sync.Mutex
	running map[string]*fakeInstance
}

func (*fakeLauncher) Info() runtimes.Info         { return runtimes.Info{Name: "fake"} }
func (*fakeLauncher) Close(context.Context) error { return nil }

func (*fakeLauncher) Check(_ context.Context, spec runtimes.Spec) (string, error) {
	if strings.HasPrefix(spec.Image, "missing") {
		return "", fmt.Errorf("image %q does not exist", spec.Image)
	}
	return "", nil
}

func (l *fakeLauncher) Launch(_ context.Context, spec runtimes.Spec, replica string) (pool.Instance, error) {
	if strings.HasPrefix(spec.Image, "crash") {
		return nil, errors.New("exit status 1")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	instance := &fakeInstance{address: listener.Addr().String(), began: time.Now(), exited: make(chan struct{})}
	handler := l.handler(spec, replica)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/_/health" {
			handler.ServeHTTP(w, r)
		} else if time.Since(instance.began) < l.startDelay {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})}
	instance.kill = sync.OnceFunc(func() {
		server.Close()
		listener.Close() // The server may not have taken it over yet.
		l.mu.Lock()
		delete(l.running, replica)
		l.mu.Unlock()
		close(instance.exited)
	})
	l.mu.Lock()
	l.running[replica] = instance
	l.mu.Unlock()
	go func() {
		_ = server.Serve(listener) // It ends only by being closed.
	}()
	return instance, nil
}

type fakeInstance struct {
	address string
	began   time.Time
	exited  chan struct{}
	kill    func()
}

func (i *fakeInstance) Address(context.Context) (string, error)     { return i.address, nil }
func (i *fakeInstance) Exited() <-chan struct{}                     { return i.exited }
func (i *fakeInstance) Stop(context.Context)                        { i.kill() }
func (*fakeInstance) ExitCause(context.Context) error               { return errors.New("signal: killed") }
func (*fakeInstance) Output() string                                { return "" }
func (*fakeInstance) Resize(context.Context, openfaas.Limits) error { return nil }

func (i *fakeInstance) Usage(context.Context) (runtimes.Usage, error) {
	return runtimes.Usage{CPU: time.Since(i.began) / 100, MemoryBytes: fakeMemory}, nil
}
