package experiment

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/internal/stack"
)

// calls are rows of a plain trace: one call each so many seconds, from one time up to another.
func calls(function string, from, to, every, duration float64) string {
	var rows strings.Builder
	for i := 0.0; from+i*every < to; i++ {
		fmt.Fprintf(&rows, "%.3f,%s,%v\n", from+i*every, function, duration)
	}
	return rows.String()
}

// replayInputs play the rows whole, with an hour of history.
func replayInputs(t *testing.T, rows string, policies ...string) Inputs {
	t.Helper()
	path := filepath.Join(t.TempDir(), "calls.csv")
	if err := os.WriteFile(path, []byte("timestamp,function,duration_seconds\n"+rows), 0o600); err != nil {
		t.Fatal(err)
	}
	described, err := scenario.ForTrace("calls.csv", policies)
	if err != nil || described.SetHistory(time.Hour) != nil {
		t.Fatal(err)
	}
	return Inputs{Scenario: described, Kinds: catalog.With(), Seed: 1, Trace: TraceSource{
		Whole: true, Open: func(selection trace.Selection) (*trace.Trace, error) { return trace.Open(t.Context(), path, selection) },
	}}
}

func withStack(t *testing.T, inputs Inputs, source string, byName bool) Inputs {
	t.Helper()
	var err error
	if inputs.Stack, err = stack.Parse("stack.yml", []byte(source)); err != nil {
		t.Fatal(err)
	}
	inputs.Trace.ByName, inputs.Trace.Whole = byName, false
	return inputs
}

func mustPlan(t *testing.T, inputs Inputs) *Plan {
	t.Helper()
	p, err := NewPlan(inputs)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func mustSimulate(t *testing.T, inputs Inputs, options Simulated) results.Summary {
	t.Helper()
	summary, err := simulate(t, mustPlan(t, inputs), options)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func TestTargetsComeFromTheHistoryAlone(t *testing.T) {
	history := calls("fast", 0, 3600, 10, 0.05) + calls("rare-slow", 0, 3600, 600, 100) + calls("busy-slow", 0, 3600, 2, 70)
	// The busy one needs five replicas for its half a request a second, which the autoscaler rounds up to one.
	want := map[string]float64{"fast": 140, "rare-slow": 1, "busy-slow": 0.2}
	for _, future := range []string{calls("fast", 3600, 7200, 10, 0.05), calls("fast", 3600, 3700, 0.01, 9) + calls("rare-slow", 3600, 7200, 1, 1)} {
		got := map[string]float64{}
		for _, f := range mustPlan(t, replayInputs(t, history+future, "openfaas-rps")).model.Functions {
			got[f.Name] = math.Round(10*float64(f.Scaling.TargetRPS)*f.Scaling.Proportion) / 10
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestEveryBaselineKeepsUpWithASteadyLoad(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		exec, slots := float64(rapid.IntRange(2, 200).Draw(r, "exec"))/10, rapid.SampledFrom([]int{1, 10}).Draw(r, "slots")
		inputs := replayInputs(t, calls("f", 0, 2400, 0.5, exec), "openfaas-rps", "keepalive", "histogram", "knative", "hpa")
		inputs.Scenario.History, inputs.Overrides.Concurrency = 30*time.Minute, slots
		needed := 2 * exec / float64(slots)
		switch rapid.IntRange(0, 2).Draw(r, "cpu") {
		case 1:
			inputs.Overrides.CPUShare = 1
		case 2:
			inputs.Overrides.CPUShare, inputs.Overrides.Limits.MilliCPU, needed = 1, 2000, max(needed, exec)
		}
		for _, arm := range mustSimulate(t, inputs, Simulated{}).Arms {
			if replicas := arm.ReplicaSeconds / 600; arm.Failed > 0 || arm.WaitSeconds > 600 || replicas > 2*needed+2 {
				r.Fatalf("%s has %.1f replicas for %.1f: %+v", arm.Policy, replicas, needed, arm.Measures)
			}
		}
	})
}

func TestAFunctionWithNoHistoryGetsATargetFromItsFirstCall(t *testing.T) {
	summary := mustSimulate(t, replayInputs(t, "0,old,1\n"+calls("new", 4000, 9000, 0.5, 30), "openfaas-rps"), Simulated{})
	if arm := summary.Arms[0]; arm.Failed > 0 || !strings.Contains(fmt.Sprint(summary.Notes), "load target from for 1 function.") {
		t.Errorf("%q: %+v", summary.Notes, arm.Measures)
	}
}

func TestTargetsLeaveRoomWhereRequestsCannotQueue(t *testing.T) {
	var rows strings.Builder
	for at, random := 0.0, rand.New(rand.NewPCG(1, 2)); at < 7200; at += random.ExpFloat64() / 10 {
		fmt.Fprintf(&rows, "%.3f,f,0.2\n", at)
	}
	oneAtATime := strings.Replace(oneFunction, "image: any", "image: any, environment: {max_inflight: 1}", 1)
	for _, arm := range mustSimulate(t, withStack(t, replayInputs(t, rows.String(), "openfaas-rps", "hpa"), oneAtATime, true), Simulated{}).Arms {
		if arm.Failed > arm.Requests/20 {
			t.Errorf("%s: %+v", arm.Policy, arm.Measures)
		}
	}
}

func TestATracesDurationsHoldUnlessOverridden(t *testing.T) {
	for name, c := range map[string]struct {
		Overrides
		longest float64
		failed  int64
	}{
		"past the usual time-out": {Overrides{}, 300, 0},
		"a given time-out":        {Overrides{Timeout: time.Minute}, 60, 2},
		"a given execution time":  {Overrides{Profile: timing.Profile{Exec: timing.Fixed(time.Second)}}, 1, 0},
	} {
		inputs := replayInputs(t, calls("f", 0, 7200, 1800, 300), "platform")
		inputs.Overrides = c.Overrides
		if arm := mustSimulate(t, inputs, Simulated{}).Arms[0]; arm.Requests != 2 || arm.Latency.Max != c.longest || arm.Failed != c.failed {
			t.Errorf("%s: %+v with %+v", name, arm.Measures, arm.Latency)
		}
	}
}

func TestTheSeedChoosesTenFunctionsForTheBuiltInTen(t *testing.T) {
	var rows string
	for i := range 40 {
		rows += calls(fmt.Sprint("traced-", i), float64(i), 7200, 600, 30) + calls(fmt.Sprint("busy-", i), 0, 7200, 20, 30)
	}
	chosen := func(seed uint64) (names string) {
		inputs := withStack(t, replayInputs(t, rows, "platform"), string(thaw.Stack), false)
		inputs.Seed, inputs.Trace.Selection.Seed = seed, seed
		arm := mustSimulate(t, inputs, Simulated{}).Arms[0]
		if len(arm.Functions) != 10 || arm.Requests != 60 || arm.Latency.Max != 0.1 {
			t.Fatalf("%d functions, which should keep their own execution time: %+v", len(arm.Functions), arm.Measures)
		}
		for _, f := range arm.Functions {
			names += f.TraceName
		}
		return names
	}
	if first := chosen(1); first != chosen(1) || first == chosen(2) {
		t.Errorf("seed 1 chose %s", first)
	}
}

func TestAStacksFunctionsReplayTheirNamesakes(t *testing.T) {
	t.Parallel()
	const two = oneFunction + "  unused: {image: any}\n"
	rows := calls("F.openfaas-fn", 0, 7200, 1200, 0.001) + calls("stranger", 0, 7200, 60, 0.001)
	p := mustPlan(t, withStack(t, replayInputs(t, rows, "keepalive"), two, true))
	evaluation, err := p.Live(Live{})
	if err != nil {
		t.Fatal(err)
	}
	said := strings.Join(evaluation.Announcement(), "\n")
	if !strings.Contains(said, "really run, with their secrets and any side effects: f\n") || !strings.Contains(said, "no call to them: unused") {
		t.Errorf("it said %s", said)
	}
	summary, err := evaluate(t.Context(), t, p, false, answer)
	if arm := summary.Arms[0]; err != nil || len(arm.Functions) != 1 || arm.Requests != 3 || arm.ColdStarts != 3 || arm.FirstCalls != 0 {
		t.Errorf("%v: %+v", err, summary)
	}
}

func TestABusyWindowIsCutUnlessItWasChosen(t *testing.T) {
	rows := calls("f", 0, 5400, 600, 1) + calls("f", 5400, 7200, 0.5, 1)
	for window, want := range map[time.Duration]time.Duration{0: 32 * time.Minute, 50 * time.Minute: 50 * time.Minute} {
		inputs := withStack(t, replayInputs(t, rows, "platform"), oneFunction, true)
		inputs.Scenario.Replay.Window = window
		if p := mustPlan(t, inputs); p.traffic.Length != want || (len(p.notes) == 1) != (window == 0) {
			t.Errorf("a window of %v became %v: %q", window, p.traffic.Length, p.notes)
		}
	}
}

func TestAQuickWindowHoldsACall(t *testing.T) {
	inputs := withStack(t, replayInputs(t, "0,f,1\n5000,f,1\n7000,f,1\n", "platform"), oneFunction, true)
	inputs.Quick = true
	if arm := mustSimulate(t, inputs, Simulated{}).Arms[0]; arm.Requests != 1 {
		t.Errorf("got %+v", arm.Measures)
	}
}

func TestAChosenWindowMovesToTheCalls(t *testing.T) {
	inputs := withStack(t, replayInputs(t, "0,f,1\n400000,f,1\n", "platform"), oneFunction, true)
	inputs.Scenario.Replay.HistoryGiven = false
	if arm := mustSimulate(t, inputs, Simulated{}).Arms[0]; arm.Requests != 1 {
		t.Errorf("got %+v", arm.Measures)
	}
}

func TestReplaysThatCannotWorkAreRefused(t *testing.T) {
	for want, inputs := range map[string]Inputs{
		"after a history of 1h; try --history 30m": replayInputs(t, calls("f", 0, 3000, 600, 1), "platform"),
		"has its name":    withStack(t, replayInputs(t, calls("g", 0, 7200, 600, 1), "platform"), oneFunction, true),
		"have no call in": withStack(t, replayInputs(t, "0,f,1\n50000,f,1\n", "platform"), oneFunction, true),
	} {
		if _, err := NewPlan(inputs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEachPointOfAFrontierIsWhatItsSpecGives(t *testing.T) {
	rows := calls("a", 0, 40_000, 400, 1) + calls("b", 0, 40_000, 2500, 1)
	swept := mustSimulate(t, replayInputs(t, rows, "openfaas-rps", "keepalive:idle=7m", "hpa"), Simulated{Frontier: true})
	if len(swept.Arms) != 3 || len(swept.Frontier[1].Points) != len(policy.IdleTimes)+1 || len(swept.Frontier[2].Points) != 1 {
		t.Fatalf("got %+v", swept.Frontier)
	}
	points := swept.Frontier[1].Points
	for i, point := range points {
		alone := mustSimulate(t, replayInputs(t, rows, point.Policy), Simulated{}).Arms[0]
		if diff := cmp.Diff(alone.Measures, point.Measures); diff != "" || i > 0 && point.ColdStarts > points[i-1].ColdStarts {
			t.Errorf("%s: %d cold starts: %s", point.Policy, point.ColdStarts, diff)
		}
	}
	if first, last := points[0], points[len(points)-1]; first.ColdStarts != first.Requests || last.ColdStarts != 0 {
		t.Errorf("the curve runs from %+v to %+v", first, last)
	}
}

func TestRecordsAndTimelinesAddUpToTheMeasures(t *testing.T) {
	p := mustPlan(t, replayInputs(t, calls("a", 0, 9000, 700, 2)+calls("b", 4000, 4100, 0.1, 3), "keepalive"))
	simulation := &Simulation{Plan: p, Simulated: Simulated{Records: true, Progress: func(int, int, string) {}}}
	measured, err := simulation.runArm(t.Context(), 0, p.specs[0], p.specs[0].New())
	if err != nil {
		t.Fatal(err)
	}
	want, end := total(measured.scores), measured.records.Start.Add(24*time.Hour)
	near := cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) < 1e-6 })
	if diff := cmp.Diff(want, total(new(recorder).score(measured.records, end, p.model.Functions, p.model.SLO)), near); diff != "" || want.ColdStarts == 0 {
		t.Errorf("scored as a live run's records: %s", diff)
	}
	var sum results.TimelineBin
	for _, bins := range measured.timeline.Bins {
		for _, bin := range bins {
			sum.Requests, sum.ColdStarts, sum.ReplicaSeconds = sum.Requests+bin.Requests, sum.ColdStarts+bin.ColdStarts, sum.ReplicaSeconds+bin.ReplicaSeconds
		}
	}
	if diff := cmp.Diff(results.TimelineBin{Requests: want.Requests, ColdStarts: want.ColdStarts, ReplicaSeconds: want.ReplicaSeconds}, sum, near); diff != "" {
		t.Error(diff)
	}
}
