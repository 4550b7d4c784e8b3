package faults

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

// site is the embedded platform. Callers reach it directly, and agentd through a proxy that can fail.
type site struct {
	t        *testing.T
	platform *platform.Platform
	api      *openfaas.Client
	callers  *http.Client
	proxy    *httptest.Server
	// state and environment are agentd's.
	state       string
	environment []string
	// apiFault and metricsFault, if set, answer in the platform's place.
	apiFault, metricsFault atomic.Pointer[http.HandlerFunc]
	// faulted counts their answers.
	faulted atomic.Int64
	// sent and unsent count the load's arrivals.
	sent, unsent atomic.Int64

	mu     sync.Mutex
	events []platform.ReplicaEvent
}

func newSite(t *testing.T, runtime runtimes.Runtime) *site {
	s := &site{t: t, state: t.TempDir(), callers: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}}
	var err error
	s.platform, err = platform.Start(platform.Config{Runtime: runtime, Password: password, Observer: s})
	must(t, err)
	s.api, err = openfaas.NewClient(s.platform.URL(), password)
	must(t, err)
	routes := http.NewServeMux()
	routes.Handle("/", s.forward(s.platform.URL(), &s.apiFault))
	routes.Handle("/metrics", s.forward(strings.TrimSuffix(s.platform.MetricsURL(), "/metrics"), &s.metricsFault))
	s.proxy = httptest.NewServer(routes)
	t.Cleanup(func() {
		s.proxy.Close()
		s.callers.CloseIdleConnections()
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		must(t, errors.Join(s.platform.Close(ctx), runtime.Close(ctx)))
	})
	return s
}

func (s *site) forward(to string, fault *atomic.Pointer[http.HandlerFunc]) http.HandlerFunc {
	target, _ := url.Parse(to)
	usual := httputil.NewSingleHostReverseProxy(target)
	// A killed agentd leaves calls unfinished, which is no news.
	usual.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return func(w http.ResponseWriter, r *http.Request) {
		if instead := fault.Load(); instead != nil {
			s.faulted.Add(1)
			(*instead)(w, r)
		} else {
			usual.ServeHTTP(w, r)
		}
	}
}

// awaitFaults waits until agentd has met so many more.
func (s *site) awaitFaults(count int64) {
	s.t.Helper()
	goal := s.faulted.Load() + count
	testkit.Await(s.t, "agentd has met the fault", func() bool { return s.faulted.Load() >= goal })
}

func (s *site) Replica(event platform.ReplicaEvent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event)
}

func (*site) Usage(platform.UsageSample)     {}
func (*site) Limits(string, openfaas.Limits) {}

// replicas names a function's that have entered a state, and if still is set, are in it now.
func (s *site) replicas(function string, state platform.State, still bool) (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	latest := map[string]platform.State{}
	for _, event := range s.events {
		latest[event.Replica] = event.State
	}
	for _, event := range s.events {
		if event.Function == function && event.State == state && (!still || latest[event.Replica] == state) {
			names = append(names, event.Replica)
		}
	}
	return names
}

func (s *site) awaitReady(function string, least int) []string {
	s.t.Helper()
	var ready []string
	testkit.Await(s.t, function+" is ready", func() bool {
		ready = s.replicas(function, platform.Ready, true)
		return len(ready) >= least
	})
	return ready
}

func (s *site) desired(function string) int {
	s.t.Helper()
	status, err := s.api.Status(s.t.Context(), function, "")
	must(s.t, err)
	return status.Replicas
}

func (s *site) deploy(name string, labels map[string]string) {
	s.t.Helper()
	must(s.t, s.api.Deploy(s.t.Context(), openfaas.Deployment{Service: name, Settings: openfaas.Settings{
		Image: builtin.Image, EnvVars: map[string]string{"function": "string-reverser"}, Labels: labels,
	}}))
	s.awaitReady(name, 1)
}

// outcome is one request's.
type outcome struct {
	function string
	// failure is empty if the answer was right.
	failure string
	// replica is the one that the gateway chose, at chosenAt.
	replica  string
	chosenAt time.Time
}

// pause is a part of a body that takes time, and so keeps a request in flight at no cost in CPU.
type pause time.Duration

func (p pause) Read([]byte) (int, error) {
	time.Sleep(time.Duration(p))
	return 0, io.EOF
}

// call is a POST, which no client repeats.
func (s *site) call(function string, lasting time.Duration) outcome {
	var body io.Reader = strings.NewReader("drawer")
	if lasting > 0 {
		body = io.MultiReader(strings.NewReader("dra"), pause(lasting), strings.NewReader("wer"))
	}
	response, err := s.callers.Post(s.platform.URL()+"/function/"+function, "text/plain", body)
	if err != nil {
		return outcome{function: function, failure: err.Error()}
	}
	defer response.Body.Close()
	chosenAt, _ := strconv.ParseInt(response.Header.Get("X-Start-Time"), 10, 64)
	result := outcome{function: function, replica: response.Header.Get(platform.HeaderReplica), chosenAt: time.Unix(0, chosenAt)}
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK || strings.TrimSpace(string(answer)) != "reward" {
		result.failure = response.Status + ": " + string(answer)
	}
	return result
}

func (s *site) mustAnswer(functions ...string) {
	s.t.Helper()
	for _, function := range functions {
		if result := s.call(function, 0); result.failure != "" {
			s.t.Fatalf("%+v", result)
		}
	}
}

// load calls a function after each gap, whether or not the last call has been answered, until it is stopped.
// So that a slow machine is not buried, an arrival goes unsent if it is late or finds too many under way.
func (s *site) load(function string, lasting time.Duration, gap func() time.Duration) (stop func() []outcome) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var calls sync.WaitGroup
	var mu sync.Mutex
	var outcomes []outcome
	underWay := make(chan struct{}, 50)
	calls.Go(func() {
		for due := time.Now(); ; {
			due = due.Add(gap())
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(due)):
			}
			if time.Since(due) > 100*time.Millisecond || len(underWay) == cap(underWay) {
				s.unsent.Add(1)
				continue
			}
			underWay <- struct{}{}
			s.sent.Add(1)
			calls.Go(func() {
				result := s.call(function, lasting)
				<-underWay
				mu.Lock()
				defer mu.Unlock()
				outcomes = append(outcomes, result)
			})
		}
	})
	s.t.Cleanup(calls.Wait)
	return func() []outcome {
		cancel()
		calls.Wait()
		return outcomes
	}
}
