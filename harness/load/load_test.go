package load

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/harness/workload/workloadtest"
	"github.com/thaw/thaw/internal/clock"
)

// start sends to two functions, a and b, whose bodies are their names.
func start(ctx context.Context, t testing.TB, handler http.HandlerFunc, traffic workload.Workload) *Generator {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config := Config{Gateway: server.URL, Clock: clock.New(workload.Epoch.Add(traffic.History)), Timeout: time.Minute}
	for _, name := range []string{"a", "b"} {
		request := workload.Request{Method: http.MethodPut, Path: "/x?y=1", Header: map[string]string{"X-Name": name}, Body: []byte(name)}
		config.Targets = append(config.Targets, Target{Name: name, Request: request, Slots: 3, Called: name == "b"})
	}
	return New(ctx, config, traffic).Start()
}

func evenly(closed bool, count int, apart time.Duration) workload.Workload {
	times := make([]time.Duration, count)
	for i := range times {
		times[i] = time.Duration(i) * apart
	}
	return workload.Workload{Streams: []workload.Stream{workloadtest.Stream(closed, workloadtest.Calls(0, times...))}}
}

func TestEachRecordBelongsToItsRequest(t *testing.T) {
	var calls []workload.Call
	for i := range 400 {
		calls = append(calls, workloadtest.Calls(i%2, 0)...)
	}
	records := start(t.Context(), t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set(platform.HeaderReplica, fmt.Sprint(r.Method, r.URL, r.Header.Get("X-Name"), string(body)))
		fmt.Fprint(w, strings.Repeat("x", 5000))
	}, workload.Workload{Streams: []workload.Stream{workloadtest.Stream(false, calls)}}).Wait()

	if len(records) != len(calls) {
		t.Fatalf("got %d records", len(records))
	}
	for _, r := range records {
		if want := fmt.Sprintf("PUT/function/%[1]s/x?y=1%[1]s%[1]s", r.Function); r.Replica != want || r.Failed || r.BytesIn != 5000 || r.BytesOut != 1 {
			t.Fatalf("got %+v, want %s", r, want)
		}
	}
}

func TestATenSecondStallShowsInTheLatencies(t *testing.T) {
	t.Parallel()
	const stall = 10 * time.Second
	var stalled sync.Once
	records := start(t.Context(), t, func(http.ResponseWriter, *http.Request) {
		stalled.Do(func() { time.Sleep(stall) })
	}, evenly(false, 100, stall/100)).Wait()

	// Each request was due during the stall, and was delayed by all that was left of it.
	var total measure.Accumulator
	for i, record := range records {
		if left := stall - time.Duration(i)*stall/100; record.Latency < left || record.Failed {
			t.Errorf("request %d took %v with %v of the stall left: %s", i, record.Latency, left, record.Error)
		}
		total.AddRequest(record.Request)
	}
	if got := total.Measures(); got.Requests != 100 || got.Latency.P50 < 4.95 || got.Latency.Max < 10 {
		t.Errorf("%d requests, latency %+v", got.Requests, got.Latency)
	}
}

func TestAClosedLoopSendsOneAtATimeAndTimesFromTheLastAnswer(t *testing.T) {
	var inFlight atomic.Int32
	records := start(t.Context(), t, func(http.ResponseWriter, *http.Request) {
		if inFlight.Add(1) > 1 {
			t.Error("two requests at once")
		}
		time.Sleep(time.Millisecond)
		inFlight.Add(-1)
	}, evenly(true, 50, 0)).Wait()
	for i, record := range records[1:] {
		if before := records[i]; !record.Due.Equal(before.Due.Add(before.Latency)) || record.Invocation != i+2 {
			t.Fatalf("%+v follows %+v", record, before)
		}
	}
}

func TestClassifiesAnswers(t *testing.T) {
	answers := []struct {
		code         int
		event, ahead string
		want         measure.Request
	}{
		{200, "1", "", measure.Request{Cold: true, ColdEvent: true, FirstCall: true, Wait: time.Second / 4}},
		{200, "1", "5", measure.Request{Cold: true, FirstCall: true, Wait: time.Second / 4}},
		{202, "", "2", measure.Request{}},
		{429, "", "3", measure.Request{Queued: true, Failed: true}},
		{302, "", "", measure.Request{Failed: true}},
		{503, "2", "", measure.Request{Cold: true, ColdEvent: true, Failed: true, Wait: time.Second / 4}},
	}
	var served atomic.Int32
	records := start(t.Context(), t, func(w http.ResponseWriter, _ *http.Request) {
		answer := answers[served.Add(1)-1]
		if answer.event != "" {
			w.Header().Set(platform.HeaderColdEvent, answer.event)
			w.Header().Set(platform.HeaderColdWait, "0.25")
		}
		w.Header().Set(platform.HeaderAhead, answer.ahead)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(answer.code)
		fmt.Fprintln(w, "the cause")
	}, evenly(true, len(answers), 0)).Wait()
	for i, answer := range answers {
		got := records[i]
		got.Latency = 0
		if got.Request != answer.want || got.Failed != strings.HasSuffix(got.Error, ": the cause") {
			t.Errorf("answer %d: got %+v", i, got)
		}
	}
}

func TestSkipsTheHistoryFollowsJumpsAndStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var served atomic.Int32
	calls := workloadtest.Calls(0, 0, 2*time.Hour, 2*time.Hour, 9*time.Hour)
	generator := start(ctx, t, func(_ http.ResponseWriter, r *http.Request) {
		if _, _ = io.ReadAll(r.Body); served.Add(1) == 2 {
			cancel()
			<-r.Context().Done()
		}
	}, workload.Workload{History: time.Hour, Streams: []workload.Stream{workloadtest.Stream(true, calls)}})

	due := workload.Epoch.Add(2 * time.Hour)
	if status := generator.Status(); status != (Status{NextDue: due}) {
		t.Errorf("got %+v", status)
	}
	generator.Clock.JumpTo(due)
	if records := generator.Wait(); len(records) != 1 || !records[0].Due.Equal(due) || records[0].Failed {
		t.Errorf("got %+v", records)
	}
}

func TestCallsPastTheLimitAreUnsent(t *testing.T) {
	g := &Generator{Config: Config{Clock: clock.New(workload.Epoch), Targets: []Target{{Name: "a"}}}, inFlight: MaxInFlight, timeouts: []int{0}}
	newStream(t.Context(), g, evenly(false, 3, 0).Streams[0], 0).attack()
	if len(g.answers) != 3 || slices.ContainsFunc(g.answers, func(a *answer) bool { return !a.Unsent || a.Failed }) {
		t.Errorf("got %+v", g.answers)
	}
}

// BenchmarkScheduleLag sends 2,000 requests a second for five seconds.
func BenchmarkScheduleLag(b *testing.B) {
	var lags measure.Histogram
	for b.Loop() {
		for _, record := range start(b.Context(), b, func(http.ResponseWriter, *http.Request) {}, evenly(false, 10_000, time.Second/2000)).Wait() {
			if record.Failed || record.Unsent {
				b.Fatal(record.Error)
			}
			lags.Add(record.Lag)
		}
	}
	b.ReportMetric(1000*lags.Latency().P50, "p50-lag-ms")
	b.ReportMetric(1000*lags.Latency().P99, "p99-lag-ms")
}
