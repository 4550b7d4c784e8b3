package monitor

import (
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/shadow"
	"github.com/thaw/thaw/agentd/state"
	"github.com/thaw/thaw/internal/need"
)

type fakeLoop struct {
	status    loop.Status
	functions []loop.FunctionStatus
	// stuck, if set, holds up every reader until it is closed.
	stuck chan struct{}
}

func (f *fakeLoop) Status() loop.Status {
	if f.stuck != nil {
		<-f.stuck
	}
	return f.status
}

func (f *fakeLoop) Functions(bool) []loop.FunctionStatus { return slices.Clone(f.functions) }

func (f *fakeLoop) Function(name string) (loop.FunctionStatus, bool) {
	for _, function := range f.functions {
		if function.Name == name {
			return function, true
		}
	}
	return loop.FunctionStatus{}, false
}

func get(handler http.Handler, path string) (int, string) {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer.Code, answer.Body.String()
}

func TestProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, running := New(About{}), &fakeLoop{}
		handler := m.Handler()
		expect := func(when string, healthy, ready bool) {
			t.Helper()
			for path, want := range map[string]bool{"/healthz": healthy, "/readyz": ready} {
				if code, text := get(handler, path); (code == http.StatusOK) != want {
					t.Errorf("%s, %s answered %d %s", when, path, code, text)
				}
			}
		}
		tick := func(times int, blind int64) {
			for range times {
				time.Sleep(time.Second)
				running.status.Totals.Ticks++
				running.status.Totals.BlindTicks += blind
				m.Ticked()
			}
		}
		time.Sleep(time.Hour)
		expect("while the gateway is awaited", true, false)
		m.Learning()
		time.Sleep(time.Hour)
		expect("during a warm-up", true, false)
		m.Watch(running)
		tick(1, 1)
		expect("before any data", true, false)
		tick(1, 0)
		tick(5, 1)
		expect("after a short fault", true, true)
		tick(3600, 1)
		expect("in an outage", true, false)
		tick(1, 0)
		expect("after it", true, true)

		running.stuck = make(chan struct{})
		defer close(running.stuck)
		for range mostAtOnce {
			go get(handler, "/status")
		}
		time.Sleep(stalledAfter + time.Second)
		expect("when the loop is stuck", false, false)
		if code, _ := get(handler, "/status"); code != http.StatusTooManyRequests {
			t.Errorf("one reader too many got %d", code)
		}
	})
}

const oddName = "odd\"\n<b>.staging"

func dryRun() (*Monitor, *fakeLoop) {
	won := shadow.Comparison{
		Seconds: 7200, Requests: 1200,
		Actual: shadow.Tally{ColdEvents: 12, ReplicaStarts: 12, IdleGBSeconds: 2000}, Policy: shadow.Tally{ColdEvents: 1, ReplicaStarts: 20, IdleGBSeconds: 2900},
	}
	lost := shadow.Comparison{Actual: shadow.Tally{IdleGBSeconds: 500}, Policy: shadow.Tally{ColdEvents: 3, ReplicaStarts: 3, IdleGBSeconds: 100}}
	total := won
	total.Add(lost)
	running := &fakeLoop{
		status: loop.Status{
			TickedAt: time.Unix(100, 0).UTC(), DecidedAt: time.Unix(99, 0).UTC(), MemoryBudgetBytes: 1 << 30, DryRun: &total,
			States: map[loop.State]int{loop.Managed: 2}, Totals: loop.Totals{ScaleUps: 7, ScaleDowns: 8},
		},
		functions: []loop.FunctionStatus{
			{Name: oddName, State: loop.Managed, DryRun: &lost},
			{Name: "shop", State: loop.Managed, Replicas: 3, Ready: 2, Wanted: 4, Reason: "it is busy", DryRun: &won},
		},
	}
	m := New(About{Version: "v1", Policy: "thaw", DryRun: true})
	m.WatchSaving(func() state.Health { return state.Health{Folder: "/state", Problem: "the disk is full"} })
	m.Watch(running)
	return m, running
}

func TestStatus(t *testing.T) {
	if _, text := get(New(About{}).Handler(), "/status"); !strings.Contains(text, `"functions": []`) || !strings.Contains(text, `"format": 1`) {
		t.Errorf("before the loop it is:\n%s", text)
	}
	m, running := dryRun()
	want := Status{Format: 1, About: m.about, Phase: Running, Loop: running.status, State: m.view().saving()}
	for query, functions := range map[string][]loop.FunctionStatus{
		"": running.functions, "?function=shop": running.functions[1:], "?function=shop.openfaas-fn": running.functions[1:],
	} {
		var got Status
		_, text := get(m.Handler(), "/status"+query)
		if want.Functions = functions; json.Unmarshal([]byte(text), &got) != nil || !cmp.Equal(want, got) || strings.Contains(text, "<b>") {
			t.Errorf("%q gave:\n%s", query, text)
		}
	}
	if code, _ := get(m.Handler(), "/status?function=absent"); code != http.StatusNotFound {
		t.Errorf("an unknown function gave %d", code)
	}
}

func TestMetricsFollowTheLoop(t *testing.T) {
	m, running := dryRun()
	handler := m.Handler()
	_, page := get(handler, "/metrics")
	for _, want := range []string{
		`thaw_build_info{dry_run="true",policy="thaw",version="v1"} 1`, `thaw_scales_total{direction="down"} 8`,
		`thaw_functions{state="blind"} 0`, `thaw_last_decision_timestamp_seconds 99`, `thaw_state_saving 0`,
		`thaw_function_replicas{function="shop"} 3`, `thaw_function_wanted_replicas{function="shop"} 4`,
		`thaw_dry_run_cold_events{course="actual"} 12`, `thaw_dry_run_cold_events{course="policy"} 4`,
		`thaw_function_dry_run_idle_byte_seconds{course="actual",function="shop"} 2.147483648e+12`,
	} {
		if !strings.Contains(page, "\n"+want+"\n") {
			t.Errorf("no %s in:\n%s", want, page)
		}
	}
	running.functions = running.functions[:1]
	if _, page = get(handler, "/metrics"); strings.Contains(page, "shop") || !strings.Contains(page, "staging") {
		t.Errorf("once the function had gone:\n%s", page)
	}
}

func TestMetricsPassPromtool(t *testing.T) {
	m, _ := dryRun()
	_, page := get(m.Handler(), "/metrics")
	check := exec.CommandContext(t.Context(), need.Program(t, "promtool"), "check", "metrics")
	check.Stdin = strings.NewReader(page)
	if said, err := check.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, said)
	}
}

func TestOnLoopbackOnlyLocalNamesAreAnswered(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer New(About{}).Serve(listener, slog.New(slog.DiscardHandler))()
	for host, want := range map[string]int{"": 200, "localhost:9": 200, "[::1]:9": 200, "pages.example": 403, "localhost.example:9": 403} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+listener.Addr().String(), nil)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(response.Body)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%q got %s: %s", host, response.Status, text)
		}
	}
}

func TestADryRunsSummaryShowsLossesBesideWins(t *testing.T) {
	_, running := dryRun()
	running.functions[0].Name = "rare"
	var text strings.Builder
	SummarizeDryRun(&text, "thaw", running)
	const want = `Dry run of thaw: 1,200 requests over 2h. Nothing was changed.

                     Cold events  Idle GiB-seconds  Replica starts
      What happened           12           2,500.0              12
  Policy, estimated            4           3,000.0              23

The policy would have had 8 fewer cold events, and 20% more idle memory.
1 function would have been cold more often:
  rare: 3 more cold events, and 80% less idle memory
This is an estimate: the calls were real, and the policy's replicas were imagined.
It covers less than a day, which says little of daily traffic or of a policy that learns.
`
	if diff := cmp.Diff(want, text.String()); diff != "" {
		t.Error(diff)
	}

	text.Reset()
	LogDryRun(slog.New(slog.NewTextHandler(&text, nil)), running)
	SummarizeDryRun(&text, "thaw", &fakeLoop{status: loop.Status{DryRun: &shadow.Comparison{}}})
	if !strings.Contains(text.String(), "policy_cold_events=4 policy_idle_gb_seconds=3000\nDry run of thaw: nothing was compared") {
		t.Error(text.String())
	}
}
