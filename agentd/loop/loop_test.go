package loop

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
)

// rig is a loop, a gateway that says what it is told to, and a policy that always wants zero.
type rig struct {
	*Loop
	functions   []openfaas.Status
	page        string
	refuseScale bool
	scaled      []string
	seen        []policy.Observation
}

func (r *rig) Decide(seen policy.Observation) policy.Decision {
	r.seen = append(r.seen, seen)
	return policy.Decision{}
}

func (r *rig) Reason() string { return "" }

func newRig(t *testing.T) *rig {
	r := &rig{functions: []openfaas.Status{{Name: "f", Replicas: 1, AvailableReplicas: 1}}, page: page(0, 0, 0)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, r.page) })
	mux.HandleFunc("GET /system/functions", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(r.functions) })
	mux.HandleFunc("POST /system/scale-function/{name}", func(w http.ResponseWriter, request *http.Request) {
		if r.refuseScale {
			http.Error(w, "no", http.StatusInternalServerError)
			return
		}
		r.scaled = append(r.scaled, request.PathValue("name"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	gateway, _ := openfaas.NewClient(server.URL, "")
	metrics, _ := demand.NewPage(server.URL)
	group := control.NewGroup(policy.Func(func(policy.Function) policy.Scaler { return r }), 0)
	r.Loop = New(Config{Gateway: gateway, Demand: metrics, Group: group, Log: slog.New(slog.DiscardHandler)})
	return r
}

func page(started, ok, failed int) string {
	text := "gateway_service_count{function_name=\"f.openfaas-fn\"} 1\n"
	if started == 0 {
		return text
	}
	return text + fmt.Sprintf(`gateway_function_invocation_started{function_name="f.openfaas-fn"} %d
gateway_function_invocation_total{function_name="f.openfaas-fn",code="200"} %d
gateway_function_invocation_total{function_name="f.openfaas-fn",code="429"} %d
# TYPE gateway_functions_seconds histogram
gateway_functions_seconds_sum{function_name="f.openfaas-fn",code="200"} %d
`, started, ok, failed, 2*ok)
}

func (r *rig) step(t *testing.T, now policy.Time, page string) policy.Observation {
	t.Helper()
	r.page = page
	if _, err := r.Step(t.Context(), now); err != nil {
		t.Fatal(err)
	}
	return r.seen[len(r.seen)-1]
}

func TestTurnsCountersIntoLoad(t *testing.T) {
	r := newRig(t)
	r.step(t, 100, page(0, 0, 0))
	if got := r.step(t, 101, page(5, 3, 1)); got.Load != (policy.Load{Started: 5, Finished: 4, Errors: 1, Refused: 1, Busy: 6}) || got.InFlight != 1 {
		t.Errorf("the first calls ever: %+v", got)
	}
	if got := r.step(t, 104, page(7, 6, 1)); got.Load != (policy.Load{Started: 2, Finished: 3, Busy: 6}) || got.Span != 3 {
		t.Errorf("after missed ticks: %+v", got)
	}
	r.Skipped(500)
	if got := r.step(t, 501, page(1, 1, 0)); got.Load != (policy.Load{Started: 1, Finished: 1, Busy: 2}) || got.Span != 1 {
		t.Errorf("after a jump and a gateway restart: %+v", got)
	}
}

func TestCallsFromBeforeItStartedAreNotLoad(t *testing.T) {
	if got := newRig(t).step(t, 100, page(900, 899, 0)); got.Load != (policy.Load{}) || got.InFlight != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestDecidesNothingWithoutData(t *testing.T) {
	for _, page := range []string{"", "<html>", "go_goroutines 4\n", "gateway_function_invocation_started{function_name=\"f.openfaas-fn\"} NaN\n"} {
		r := newRig(t)
		r.All, r.page = true, page
		if _, err := r.Step(t.Context(), 100); err == nil || len(r.seen)+len(r.scaled) > 0 {
			t.Errorf("%q: error %v, asked %v, scaled %v", page, err, r.seen, r.scaled)
		}
	}
}

func TestScalesOnlyWhatItWasGiven(t *testing.T) {
	r := newRig(t)
	for name, labels := range map[string]map[string]string{
		"given": {ManageLabel: "true"}, "broken": {ManageLabel: "true", "com.openfaas.scale.max": "many"},
	} {
		r.functions = append(r.functions, openfaas.Status{Name: name, Replicas: 1, AvailableReplicas: 1, Settings: openfaas.Settings{Labels: labels}})
	}
	r.page += "gateway_service_count{function_name=\"given.openfaas-fn\"} 1\n"
	_, err := r.Step(t.Context(), 100)
	if err == nil || !strings.Contains(err.Error(), "broken: label com.openfaas.scale.max") || fmt.Sprint(r.scaled) != "[given]" || len(r.seen) != 2 {
		t.Errorf("error %v, scaled %v, asked %d times", err, r.scaled, len(r.seen))
	}
}

func TestRetriesAFailedScaleAndSeesNoWake(t *testing.T) {
	r := newRig(t)
	r.All, r.refuseScale = true, true
	if _, err := r.Step(t.Context(), 100); err == nil {
		t.Fatal("the refusal was not reported")
	}
	r.refuseScale = false
	if got := r.step(t, 101, page(0, 0, 0)); got.Woke || len(r.scaled) != 1 {
		t.Errorf("saw %+v, scaled %v", got, r.scaled)
	}
}
