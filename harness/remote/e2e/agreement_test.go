package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/docker"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

// witness stands before the embedded gateway. It keeps what the private headers say and removes them, and gives
// each answer a length of its own, by which its record is known.
type witness struct {
	mu sync.Mutex
	// answers are by length.
	answers []truth
	events  []platform.ReplicaEvent
}

type truth struct {
	// answeredAt is when the headers came.
	answeredAt time.Time
	event      string
	wait       float64
}

func (w *witness) hide(answer *http.Response) error {
	if !strings.HasPrefix(answer.Request.URL.Path, "/function/") {
		return nil
	}
	seen := truth{answeredAt: time.Now()}
	if number := answer.Header.Get(platform.HeaderColdEvent); number != "" {
		seen.event = answer.Request.URL.Path + " " + number
		seen.wait, _ = strconv.ParseFloat(answer.Header.Get(platform.HeaderColdWait), 64)
	}
	for name := range answer.Header {
		if strings.HasPrefix(name, "X-Thaw-") || name == "Content-Length" {
			answer.Header.Del(name)
		}
	}
	_, err := io.Copy(io.Discard, answer.Body)
	answer.Body.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	answer.Body, w.answers = io.NopCloser(bytes.NewReader(make([]byte, len(w.answers)))), append(w.answers, seen)
	return err
}

func (w *witness) Replica(event platform.ReplicaEvent) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = append(w.events, event)
}

// replicaTime sums, in seconds, the part of the replicas' lives that fell in a period.
func (w *witness) replicaTime(from time.Time, length time.Duration) (alive, idle float64) {
	askedAt := map[string]time.Duration{}
	for _, event := range w.events {
		switch at := min(max(event.At.Sub(from), 0), length); {
		case event.State == platform.Starting:
			askedAt[event.Replica] = at
		case event.State == platform.Gone && at > 0:
			life := at - askedAt[event.Replica]
			alive, idle = alive+life.Seconds(), idle+(life-event.Busy).Seconds()
		}
	}
	return alive, idle
}

func (*witness) Usage(platform.UsageSample)     {}
func (*witness) Limits(string, openfaas.Limits) {}

// compareWithThePlatform has each function go to zero between runs, in an open loop and in a closed one.
func compareWithThePlatform(t testing.TB, runtime runtimes.Runtime, runs int) {
	w := &witness{}
	gateway, err := platform.Start(platform.Config{Runtime: runtime, Password: openfaastest.Password, Observer: w})
	if err != nil {
		t.Fatal(err)
	}
	target, _ := url.Parse(gateway.URL())
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ModifyResponse: w.hide})
	defer proxy.Close()
	closeAll := sync.OnceFunc(func() {
		if err := gateway.Close(context.WithoutCancel(t.Context())); err != nil {
			t.Error(err)
		}
		_ = runtime.Close(context.WithoutCancel(t.Context()))
	})
	defer closeAll()

	scenario := fmt.Sprintf(`
functions:
  - hello-world
  - {name: string-reverser, payload: abc, arrivals: {pattern: sequential, runs: %[1]d, invocations: 10, every: 12s}}
arrivals: {pattern: parallel, runs: %[1]d, invocations: 40, rate: 20, every: 12s}
history: 60s`, runs)
	run := eval(t.Context(), t, proxy.URL, scenario, "", "--metrics", gateway.MetricsURL(), shortProbe, "--policy", "keepalive:idle=1s").exits(0)
	arm := run.summary().Arms[0]
	closeAll()

	var cold, missed, invented int
	var waited float64
	var began time.Time
	events := map[string]bool{}
	for request, err := range results.ReadRequests(t.Context(), run.out, arm) {
		if err != nil || request.Failed {
			t.Fatalf("%+v: %v", request, err)
		}
		seen := w.answers[request.BytesIn]
		began = seen.answeredAt.Add(-request.Latency - request.Due.Sub(workload.Epoch.Add(time.Minute)))
		if seen.event != "" {
			cold, waited, events[seen.event] = cold+1, waited+seen.wait, true
		}
		switch {
		case request.Cold && seen.event == "":
			invented++
		case !request.Cold && seen.event != "":
			// A wait about as long as a request's own way to the gateway cannot be told from that.
			if missed++; seen.wait > 0.4 {
				t.Errorf("a wait of %.3f s was not counted", seen.wait)
			}
		}
	}
	alive, idle := w.replicaTime(began, time.Duration(runs)*12*time.Second)
	t.Logf("%d requests. Counted against the platform's own: cold starts %d/%d (%d missed, %d invented), cold events %d/%d, "+
		"wait %.2f/%.2f s, replica time %.1f/%.1f s, idle %.2f/%.2f GiB·s", arm.Requests, arm.ColdStarts, cold, missed, invented,
		arm.ColdEvents, len(events), arm.WaitSeconds, waited, arm.ReplicaSeconds, alive, arm.IdleGBSeconds, idle/8)
	// The bounds leave room for a machine that stalls.
	if cold < 2 || missed+invented > int(arm.Requests)/8 || arm.ColdEvents != int64(len(events)) || math.Abs(arm.ReplicaSeconds-alive) > alive/2 {
		t.Error("the counts disagree")
	}
}

func TestTheCountAgreesWithTheEmbeddedPlatformsOwn(t *testing.T) {
	t.Parallel()
	answer := func(runtimes.Spec, string) http.Handler {
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(10 * time.Millisecond) })
	}
	compareWithThePlatform(t, runtimetest.NewFake(answer, time.Second), 2)
}

// BenchmarkAgreementOnDocker logs the figures in docs/openfaas.md, and takes three minutes.
func BenchmarkAgreementOnDocker(b *testing.B) {
	runtimetest.NeedDocker(b)
	runtime, err := docker.Open(b.Context(), time.Minute)
	if err != nil {
		b.Fatal(err)
	}
	compareWithThePlatform(b, runtime, 15)
}
