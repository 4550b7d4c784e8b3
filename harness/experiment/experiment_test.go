package experiment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/internal/stack"
)

const oneFunction = "provider: {name: openfaas}\nfunctions:\n  f: {image: any, limits: {memory: 1Gi}}\n"

// plan takes a built-in scenario's name or a scenario's text.
func plan(t *testing.T, source, stackSource string, seed uint64, policies ...string) *Plan {
	t.Helper()
	if strings.Contains(source, ":") {
		file := filepath.Join(t.TempDir(), "scenario.yaml")
		if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		source = file
	}
	described, badScenario := scenario.Load(source)
	functions, badStack := stack.Parse("stack.yml", []byte(stackSource))
	if err := errors.Join(badScenario, badStack); err != nil {
		t.Fatal(err)
	}
	p, err := NewPlan(Inputs{Scenario: described, Stack: functions, Policies: policies, Kinds: catalog.With(halving, counting), Seed: seed})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func newFolder(t *testing.T) *results.Folder {
	folder, err := results.Create(t.TempDir(), "test", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// evaluate runs on fake replicas, and returns the summary as it was stored.
func evaluate(ctx context.Context, t *testing.T, p *Plan, realTime bool, handler http.HandlerFunc) (results.Summary, error) {
	t.Helper()
	runtime := runtimetest.NewFake(func(runtimes.Spec, string) http.Handler { return handler }, 50*time.Millisecond)
	defer runtime.Close(t.Context())
	evaluation, err := p.Live(Live{RealTime: realTime, Progress: func(Progress) {}})
	if err != nil {
		t.Fatal(err)
	}
	if err := evaluation.Check(ctx, runtime); err != nil {
		t.Fatal(err)
	}
	folder := newFolder(t)
	_, runErr := evaluation.Run(ctx, runtime, folder)
	if runtime.Running() > 0 {
		t.Errorf("%d replicas were left", runtime.Running())
	}
	var stored results.Summary
	text, err := os.ReadFile(filepath.Join(folder.Path(), "summary.json"))
	if err := errors.Join(err, json.Unmarshal(text, &stored)); err != nil {
		t.Fatal(err)
	}
	return stored, runErr
}

func simulate(t *testing.T, p *Plan, options Simulated) (results.Summary, error) {
	options.Progress = func(int, int, string) {}
	simulation, err := p.Simulated(options)
	if err != nil {
		t.Fatal(err)
	}
	return simulation.Run(t.Context(), newFolder(t))
}

func answer(http.ResponseWriter, *http.Request) {}

func TestSkippingChangesNoColdStart(t *testing.T) {
	t.Parallel()
	// Runs come at 7, 21 and 35 s, well clear of the policy's looks at 15 and 30 s. Only the first finds a replica.
	const short = "history: 0s\narrivals: {pattern: sequential, runs: 3, invocations: 3, every: 14s}\n"
	var arms [2]results.Arm
	for i, realTime := range []bool{false, true} {
		summary, err := evaluate(t.Context(), t, plan(t, short, oneFunction, 1, "openfaas-rps:idle=5s"), realTime, answer)
		if err != nil {
			t.Fatal(err)
		}
		arms[i] = summary.Arms[0]
	}
	skipped, waited := arms[0], arms[1]
	if skipped.ColdStarts != waited.ColdStarts || skipped.ColdStarts != 2 || skipped.Requests != 9 {
		t.Errorf("with skipping %+v, without %+v", skipped.Measures, waited.Measures)
	}
	if math.Abs(skipped.ReplicaSeconds-waited.ReplicaSeconds) > 2 || waited.WallSeconds < 42 {
		t.Errorf("with skipping %+v, without %+v", skipped, waited)
	}
}

func TestARequestLongerThanTheIdleTimeIsNotCutOff(t *testing.T) {
	t.Parallel()
	// The one call is at about 13 s, so it is in flight at the evaluation at 15 s.
	const long = "history: 0s\narrivals: {pattern: sequential, runs: 1, invocations: 1, every: 26s}\n"
	p := plan(t, long, oneFunction, 1, "openfaas-rps:idle=1s", "thaw:cold-cost=1s")
	summary, err := evaluate(t.Context(), t, p, false, func(http.ResponseWriter, *http.Request) { time.Sleep(4 * time.Second) })
	if err != nil {
		t.Fatal(err)
	}
	for _, arm := range summary.Arms {
		if busy := arm.ReplicaSeconds - arm.IdleGBSeconds; arm.Requests != 1 || arm.Failed != 0 || busy < 4 {
			t.Errorf("%s: busy for %v s: %+v", arm.Policy, busy, arm.Measures)
		}
	}
}

func TestLiveAgreesWithTheSimulatorOverHours(t *testing.T) {
	t.Parallel()
	for _, lag := range []string{"0s", "5s"} {
		source := fmt.Sprintf("history: 24h\nplatform: {cold_start: 50ms, exec: 1ms, metrics_lag: %s}\n"+
			"arrivals: {pattern: poisson, mean_gap: 15m, duration: 5h}\n", lag)
		p := plan(t, source, strings.Replace(oneFunction, "1Gi", "128Mi", 1), 1,
			"openfaas-rps", "openfaas-ce", "keepalive", "histogram", "knative", "hpa", "thaw")
		live, badLive := evaluate(t.Context(), t, p, false, answer)
		simulated, badSimulated := simulate(t, p, Simulated{})
		if err := errors.Join(badLive, badSimulated); err != nil {
			t.Fatal(err)
		}
		for i, want := range simulated.Arms {
			got := live.Arms[i]
			if got.Requests != want.Requests || math.Abs(float64(got.ColdEvents-want.ColdEvents)) > 1 || math.Abs(got.IdleGBSeconds/want.IdleGBSeconds-1) > 0.1 {
				t.Errorf("%s with lag %s: live %+v, simulated %+v", want.Policy, lag, got.Measures, want.Measures)
			}
		}
	}
}

func TestAnInterruptedRunKeepsWhatItMeasured(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	var served atomic.Int32
	p := plan(t, "arrivals: {pattern: sequential, runs: 2, invocations: 5, every: 1h}\n", oneFunction, 1, "platform", "openfaas-ce", "thaw")
	summary, err := evaluate(ctx, t, p, false, func(http.ResponseWriter, *http.Request) {
		if served.Add(1) == 14 {
			interrupt()
		}
	})
	if !errors.Is(err, ErrInterrupted) || summary.Complete || summary.Stopped != "interrupted" || len(summary.Arms) != 2 {
		t.Fatalf("%v: %+v", err, summary)
	}
	whole, cut := summary.Arms[0], summary.Arms[1]
	if !whole.Complete || whole.Requests != 10 || cut.Complete || cut.Requests < 3 || cut.Requests > 4 || cut.Failed != 0 || cut.Folder == "" {
		t.Errorf("got %+v and %+v", whole, cut)
	}
}

func TestAFunctionThatCannotStartEndsTheRun(t *testing.T) {
	p := plan(t, "arrivals: {pattern: poisson, mean_gap: 1m, duration: 1h}\n", strings.Replace(oneFunction, "any", "crash", 1), 1, "platform")
	summary, err := evaluate(t.Context(), t, p, false, answer)
	if err == nil || summary.Complete || !strings.Contains(summary.Stopped, "function f cannot start") {
		t.Errorf("%v: %+v", err, summary)
	}
}

func TestFailuresAreExplainedAndNeverCompared(t *testing.T) {
	const source = "arrivals: {pattern: sequential, runs: 1, invocations: 5, every: 1h}\n"
	for stopped, c := range map[string]struct{ successes, code int32 }{
		"": {3, http.StatusBadRequest},
		"platform: no request succeeded; the first got 400 Bad Request: no token":     {0, http.StatusBadRequest},
		"platform: function f never answers: 3 requests timed out and none succeeded": {0, http.StatusGatewayTimeout},
	} {
		var served atomic.Int32
		summary, err := evaluate(t.Context(), t, plan(t, source, oneFunction, 1, "platform"), false, func(w http.ResponseWriter, _ *http.Request) {
			if served.Add(1) > c.successes {
				http.Error(w, "no token", int(c.code))
			}
		})
		if summary.Stopped != stopped || (err == nil) != (stopped == "") || len(summary.Notes) != 1 || !strings.HasSuffix(summary.Notes[0], "no token") {
			t.Errorf("%v: %+v", err, summary)
		}
	}
}

func TestAnAssumedMemorySizeIsNotedLiveAndSimulated(t *testing.T) {
	unlimited := strings.Replace(oneFunction, ", limits: {memory: 1Gi}", "", 1)
	p := plan(t, "arrivals: {pattern: sequential, runs: 1, invocations: 1, every: 1h}\n", unlimited, 1, "platform")
	live, badLive := evaluate(t.Context(), t, p, false, answer)
	simulated, badSimulated := simulate(t, p, Simulated{})
	for _, notes := range [][]string{live.Notes, simulated.Notes} {
		if err := errors.Join(badLive, badSimulated); err != nil || !strings.Contains(fmt.Sprint(notes), "128 MiB") {
			t.Errorf("%v: %q", err, notes)
		}
	}
}

// The live runs use one seed. This shows that their result is not that seed's luck.
func TestThawBeatsTheBaselineOnTimersInSimulation(t *testing.T) {
	for _, name := range []string{"sequential", "parallel"} {
		var baselineCold, thawCold int64
		for seed := range uint64(10) {
			summary, err := simulate(t, plan(t, name, string(thaw.Stack), seed, "openfaas-rps", "thaw"), Simulated{})
			if err != nil {
				t.Fatal(err)
			}
			baseline, learned := summary.Arms[0], summary.Arms[1]
			baselineCold, thawCold = baselineCold+baseline.ColdStarts, thawCold+learned.ColdStarts
			if learned.Requests != 5000 || learned.IdleGBSeconds > baseline.IdleGBSeconds/2 {
				t.Errorf("%s, seed %d: %+v against %+v", name, seed, learned.Measures, baseline.Measures)
			}
		}
		if baselineCold < 500 || 5*thawCold > baselineCold {
			t.Errorf("%s: %d cold starts against %d", name, thawCold, baselineCold)
		}
	}
}
