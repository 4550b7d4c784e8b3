package platform

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

// testPatience bounds waits that end at once unless something is broken.
const testPatience = 30 * time.Second

// rig is a platform over the fake runtime, with a clock that moves only when told to.
// Its functions echo their input, except that /block waits for unblock.
type rig struct {
	*Platform
	t       testing.TB
	runtime *runtimetest.Fake
	client  *http.Client
	elapsed atomic.Int64
	// mux may be given more paths for the functions to serve.
	mux *http.ServeMux
	// starts keeps replicas from starting while it is locked.
	starts  sync.RWMutex
	blocked atomic.Int64
	unblock func()

	seen    sync.Mutex
	events  []ReplicaEvent
	samples []UsageSample
	limits  []openfaas.Limits
	specs   map[string]runtimes.Spec
}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newRig(t testing.TB, options ...func(*Config)) *rig {
	t.Helper()
	g := &rig{t: t, mux: http.NewServeMux(), specs: map[string]runtimes.Spec{}}
	g.client = &http.Client{Transport: &http.Transport{}, Timeout: testPatience}
	unblocked := make(chan struct{})
	g.unblock = sync.OnceFunc(func() { close(unblocked) })
	g.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	g.mux.HandleFunc("/block", func(_ http.ResponseWriter, r *http.Request) {
		g.blocked.Add(1)
		select {
		case <-unblocked:
		case <-r.Context().Done():
		}
	})
	g.runtime = runtimetest.NewFake(func(spec runtimes.Spec, replica string) http.Handler {
		g.starts.RLock()
		defer g.starts.RUnlock()
		g.seen.Lock()
		defer g.seen.Unlock()
		g.specs[replica] = spec
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Image", spec.Image)
			w.Header().Set("Target", r.RequestURI)
			if handler, pattern := g.mux.Handler(r); pattern != "" && !strings.Contains(r.RequestURI, "//") {
				handler.ServeHTTP(w, r)
			}
		})
	}, 0)

	config := Config{Runtime: g.runtime, Observer: g, Now: g.now}
	for _, option := range options {
		option(&config)
	}
	var err error
	if g.Platform, err = Start(config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		g.unblock()
		ctx, cancel := context.WithTimeout(context.Background(), testPatience)
		defer cancel()
		if err := g.Close(ctx); err != nil || ctx.Err() != nil || g.runtime.Running() != 0 {
			t.Errorf("Close: error %v, context %v, %d replicas left", err, ctx.Err(), g.runtime.Running())
		}
		g.client.CloseIdleConnections()
	})
	return g
}

func atZero(c *Config) { c.DeployAtZero = true }

func (g *rig) now() time.Time          { return epoch.Add(time.Duration(g.elapsed.Load())) }
func (g *rig) advance(d time.Duration) { g.elapsed.Add(int64(d)) }

// holdStarts returns the function that lets replicas start again.
func (g *rig) holdStarts() func() {
	g.starts.Lock()
	resume := sync.OnceFunc(g.starts.Unlock)
	g.t.Cleanup(resume)
	return resume
}

func (g *rig) Replica(event ReplicaEvent) {
	g.seen.Lock()
	defer g.seen.Unlock()
	g.events = append(g.events, event)
}

func (g *rig) Usage(sample UsageSample) {
	g.seen.Lock()
	defer g.seen.Unlock()
	g.samples = append(g.samples, sample)
}

func (g *rig) Limits(_ string, limits openfaas.Limits) {
	g.seen.Lock()
	defer g.seen.Unlock()
	g.limits = append(g.limits, limits)
}

func (g *rig) entered(state State) []ReplicaEvent {
	g.seen.Lock()
	defer g.seen.Unlock()
	return slices.DeleteFunc(slices.Clone(g.events), func(e ReplicaEvent) bool { return e.State != state })
}

func (g *rig) sampled() []UsageSample {
	g.seen.Lock()
	defer g.seen.Unlock()
	return slices.Clone(g.samples)
}

// answer has the code 0, and the error as its body, if the exchange failed.
type answer struct {
	code int
	body string
	http.Header
}

func (g *rig) request(ctx context.Context, method, path string, body io.Reader) *http.Request {
	request, err := http.NewRequestWithContext(ctx, method, g.URL()+path, body)
	if err != nil {
		panic(err)
	}
	if strings.HasPrefix(path, "/system/") {
		request.SetBasicAuth(openfaas.User, g.Password())
	}
	return request
}

func (g *rig) do(request *http.Request) answer {
	response, err := g.client.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{code: response.StatusCode, body: string(body), Header: response.Header}
}

func (g *rig) send(method, path, body string) answer {
	return g.do(g.request(g.t.Context(), method, path, strings.NewReader(body)))
}

func (g *rig) expect(got answer, code int) answer {
	g.t.Helper()
	if got.code != code {
		g.t.Fatalf("got %d %q, want %d", got.code, got.body, code)
	}
	return got
}

// deploy creates the function "f". Extra is more JSON fields, each after a comma.
func (g *rig) deploy(extra string) {
	g.t.Helper()
	g.expect(g.send("POST", "/system/functions", `{"service":"f","image":"one"`+extra+`}`), 202)
}

func (g *rig) scaleTo(replicas int) {
	g.t.Helper()
	g.expect(g.send("POST", "/system/scale-function/f", `{"replicas":`+strconv.Itoa(replicas)+`}`), 202)
}

func (g *rig) call(path string) answer { return g.send("POST", "/function/f"+path, "input") }

// callMany returns the function that waits for the answers.
func (g *rig) callMany(n int, path string) func() []answer {
	answers := make([]answer, n)
	var calls sync.WaitGroup
	for i := range answers {
		calls.Go(func() { answers[i] = g.call(path) })
	}
	return func() []answer {
		calls.Wait()
		return answers
	}
}

func (g *rig) describe() (status openfaas.Status) {
	g.t.Helper()
	if err := json.Unmarshal([]byte(g.expect(g.send("GET", "/system/function/f", ""), 200).body), &status); err != nil {
		g.t.Fatal(err)
	}
	return status
}

func (g *rig) scrape() string {
	g.t.Helper()
	request, _ := http.NewRequestWithContext(g.t.Context(), http.MethodGet, g.MetricsURL(), nil)
	return g.expect(g.do(request), 200).body
}

func (g *rig) expectMetrics(lines ...string) {
	g.t.Helper()
	page := g.scrape()
	for _, line := range lines {
		if !strings.Contains(page, "\n"+line+"\n") {
			g.t.Fatalf("the metrics lack %s:\n%s", line, page)
		}
	}
}

func (g *rig) await(what string, happened func() bool) {
	g.t.Helper()
	testkit.Await(g.t, what, happened)
}

func (g *rig) awaitHeld(n int) {
	g.t.Helper()
	g.await("the held requests", func() (reached bool) {
		_ = g.withFunction("f", func(f *function) { reached = len(f.held) == n })
		return reached
	})
}

func (g *rig) awaitBlocked(n int64) {
	g.t.Helper()
	g.await("requests to reach the function", func() bool { return g.blocked.Load() == n })
}

func (g *rig) awaitState(state State) {
	g.t.Helper()
	g.await("a replica to be "+string(state), func() bool { return len(g.entered(state)) > 0 })
}

func (g *rig) awaitQuiet() {
	g.t.Helper()
	g.await("the platform to be quiet", func() bool {
		quiet, _ := g.Activity()
		return quiet
	})
}
