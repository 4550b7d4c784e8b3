package pool_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/pool"
	"github.com/thaw/thaw/internal/openfaas"
)

const launchTime = time.Second

func TestMain(m *testing.M) {
	pool.Prober.Transport = healthByAddress{}
	os.Exit(m.Run())
}

// healthByAddress finds every replica healthy but those at the address "sick".
type healthByAddress struct{}

func (healthByAddress) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host == "sick" {
		return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// stub launches replicas whose address is their image. The image "crash" fails to launch, "rigid"
// cannot be resized, and "stubborn" has to be killed.
type stub struct {
	mu       sync.Mutex
	launches int
	running  map[string]*stubInstance
}

func newStub() (*stub, *pool.Pool) {
	s := &stub{running: map[string]*stubInstance{}}
	return s, pool.New(s)
}

func (*stub) Info() runtimes.Info                                  { return runtimes.Info{} }
func (*stub) Check(context.Context, runtimes.Spec) (string, error) { return "", nil }
func (*stub) Close(ctx context.Context) error                      { return ctx.Err() }

func (s *stub) Launch(ctx context.Context, spec runtimes.Spec, replica string) (pool.Instance, error) {
	s.mu.Lock()
	s.launches++
	s.mu.Unlock()
	if spec.Image == "crash" {
		return nil, errors.New("no such file")
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(launchTime):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[replica] = &stubInstance{stub: s, name: replica, spec: spec, exited: make(chan struct{})}
	return s.running[replica], nil
}

func (s *stub) kill(replica string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if instance := s.running[replica]; instance != nil {
		close(instance.exited)
		delete(s.running, replica)
	}
}

// specs returns what each running replica runs, by its name.
func (s *stub) specs() map[string]runtimes.Spec {
	s.mu.Lock()
	defer s.mu.Unlock()
	specs := map[string]runtimes.Spec{}
	for name, instance := range s.running {
		specs[name] = instance.spec
	}
	return specs
}

func (s *stub) launched() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.launches
}

type stubInstance struct {
	*stub
	name   string
	spec   runtimes.Spec
	exited chan struct{}
}

func (i *stubInstance) Address(context.Context) (string, error)     { return i.spec.Image, nil }
func (i *stubInstance) Exited() <-chan struct{}                     { return i.exited }
func (*stubInstance) ExitCause(context.Context) error               { return errors.New("exit status 9") }
func (*stubInstance) Output() string                                { return "\x1b[2Jlast words" }
func (*stubInstance) Usage(context.Context) (runtimes.Usage, error) { return runtimes.Usage{}, nil }

func (i *stubInstance) Resize(_ context.Context, limits openfaas.Limits) error {
	if i.spec.Image == "rigid" {
		return errors.ErrUnsupported
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.spec.Limits = limits
	return nil
}

func (i *stubInstance) Stop(ctx context.Context) {
	if i.spec.Image == "stubborn" {
		<-ctx.Done()
	}
	i.kill(i.name)
}
