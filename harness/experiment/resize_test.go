package experiment

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/openfaas"
)

// halving keeps the replicas as they are, and halves both limits ten minutes after each call.
var halving = policy.Kind{Name: "halving", Needs: policy.Needs{CPU: true, Resizing: true}, New: func(*policy.Options) policy.Policy {
	return policy.Func(func(policy.Function) policy.Scaler { return &halver{at: policy.Never} })
}}

type halver struct {
	at  policy.Time
	due bool
}

func (*halver) Reason() string { return "" }

func (h *halver) Decide(seen policy.Observation) policy.Decision {
	if h.due = seen.Now >= h.at; h.due {
		h.at = policy.Never
	} else if seen.Finished > 0 {
		h.at = seen.Now + 600
	}
	return policy.Decision{Replicas: seen.Desired, Next: h.at}
}

func (h *halver) Resize(current, _ policy.Limits) (policy.Limits, string) {
	if h.due {
		return policy.Limits{MilliCPU: current.MilliCPU / 2, MemoryBytes: current.MemoryBytes / 2}, ""
	}
	return current, ""
}

// twoCalls come at 30 and 90 minutes.
const twoCalls = "history: 0s\nplatform: {exec: 1ms}\narrivals: {pattern: sequential, runs: 2, invocations: 1, every: 1h}\n"

var bothLimits = strings.Replace(oneFunction, "1Gi", "1Gi, cpu: 1", 1)

func withMemoryUse(t *testing.T, p *Plan) *Plan {
	t.Helper()
	p.Overrides.MemoryUse = 8 << 20
	p, err := NewPlan(p.Inputs)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestResizesAreChargedAlikeLiveAndSimulated(t *testing.T) {
	t.Parallel()
	// The calls of this history resize nothing, since it has no memory figure.
	afterHistory := strings.Replace(twoCalls, "0s", "4h", 1)
	live, badLive := evaluate(t.Context(), t, plan(t, afterHistory, bothLimits, 1, "platform", "halving"), false, answer)
	simulated, badSimulated := simulate(t, withMemoryUse(t, plan(t, twoCalls, bothLimits, 1, "platform", "halving")), Simulated{})
	if err := errors.Join(badLive, badSimulated); err != nil {
		t.Fatal(err)
	}
	want := &results.Resizing{Resizes: 2, FinalLimits: &openfaas.Resources{CPU: "250m", Memory: "256Mi"}}
	for _, summary := range []results.Summary{live, simulated} {
		baseline, resized := summary.Arms[0], summary.Arms[1]
		if diff := cmp.Diff(want, resized.Functions[0].Resizing); diff != "" || baseline.Functions[0].Resizing != nil {
			t.Errorf("%s: %s", summary.Mode, diff)
		}
		if math.Abs(resized.IdleGBSeconds-(2400+3600/2+1200/4)) > 10 || math.Abs(resized.ReplicaSeconds-7200) > 2 || resized.ReplicaStarts != 0 {
			t.Errorf("%s: %+v", summary.Mode, resized.Measures)
		}
	}
}

func TestSimulatedRecordsHoldEachResize(t *testing.T) {
	simulation, err := withMemoryUse(t, plan(t, twoCalls, bothLimits, 1, "halving")).Simulated(Simulated{Records: true, Progress: func(int, int, string) {}})
	if err != nil {
		t.Fatal(err)
	}
	folder := newFolder(t)
	summary, err := simulation.Run(t.Context(), folder)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for row, err := range results.ReadReplicas(t.Context(), folder.Path(), summary.Arms[0]) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, strings.Join([]string{string(row.State), row.Limits.Resources().Memory, row.Busy.String()}, " "))
	}
	want := []string{"starting 1024Mi 0s", "ready 1024Mi 0s", "resized 512Mi 1ms", "resized 256Mi 2ms", "gone 256Mi 2ms"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// lacking is a runtime that leaves settings unenforced, and cannot read usage.
type lacking struct {
	runtimes.Runtime
	unenforced []string
}

type unreadable struct{ runtimes.Function }

func (l lacking) Info() runtimes.Info {
	return runtimes.Info{Name: "lacking", Unenforced: l.unenforced}
}

func (l lacking) Deploy(ctx context.Context, spec runtimes.Spec, watcher runtimes.Watcher) (runtimes.Function, error) {
	function, err := l.Runtime.Deploy(ctx, spec, watcher)
	return unreadable{function}, err
}

func (unreadable) Usage(context.Context, string) (runtimes.Usage, error) {
	return runtimes.Usage{}, errors.New("no cgroup")
}

func TestAPolicyWhoseNeedsAreNotMetHasNoFigures(t *testing.T) {
	const source = twoCalls + "thresholds: [{measure: failed, max: 0}, {measure: failed, max_ratio: 1}]\n"
	live := func(unenforced ...string) func(*Plan) (results.Summary, error) {
		return func(p *Plan) (results.Summary, error) {
			fake := runtimetest.NewFake(func(runtimes.Spec, string) http.Handler { return http.HandlerFunc(answer) }, 0)
			defer fake.Close(t.Context())
			evaluation, err := p.Live(Live{Progress: func(Progress) {}})
			if err == nil {
				err = evaluation.Check(t.Context(), lacking{fake, unenforced})
			}
			if err != nil {
				return results.Summary{}, err
			}
			return evaluation.Run(t.Context(), lacking{fake, unenforced}, newFolder(t))
		}
	}
	simulated := func(p *Plan) (results.Summary, error) {
		simulation, err := p.Simulated(Simulated{Frontier: true, Progress: func(int, int, string) {}})
		if err != nil {
			return results.Summary{}, err
		}
		return simulation.Run(t.Context(), newFolder(t))
	}
	for _, c := range []struct {
		reason, stack string
		run           func(*Plan) (results.Summary, error)
	}{
		{"does not enforce memory limits", bothLimits, live(runtimes.MemoryLimits, "secrets")},
		{"does not enforce CPU limits", bothLimits, live(runtimes.CPULimits)},
		{"gave no reading", bothLimits, live()},
		{"no function has both", oneFunction, live()},
		{"no function has both", oneFunction, simulated},
		{"does not know their memory use", bothLimits, simulated},
	} {
		for _, policies := range [][]string{{"platform", "halving"}, {"platform", "halving", "openfaas-ce"}} {
			got, err := c.run(plan(t, source, c.stack, 1, policies...))
			if err != nil || !got.Complete || len(got.Arms) != len(policies)-1 || len(got.NotRun) != 1 {
				t.Fatalf("%s: %v: %+v", c.reason, err, got)
			}
			if left := got.NotRun[0]; left.Policy != "halving" || !strings.Contains(left.Reason, c.reason) || left.Remedy == "" {
				t.Errorf("%s: %+v", c.reason, left)
			}
			if len(got.Checks) != 2*len(got.Arms)-1 || slices.ContainsFunc(got.Checks, func(c results.Check) bool { return c.Outcome != results.Met }) {
				t.Errorf("%s: %+v", c.reason, got.Checks)
			}
			if last := got.Arms[len(got.Arms)-1]; len(got.Arms) == 2 && last.Folder+last.TimelineFolder != "2-openfaas-ce" {
				t.Errorf("%s: the second arm is in %s%s", c.reason, last.Folder, last.TimelineFolder)
			}
		}
		if got, err := c.run(plan(t, source, c.stack, 1, "halving", "platform")); err == nil || !strings.Contains(err.Error(), c.reason) || len(got.Arms) > 0 {
			t.Errorf("%s, as the baseline: %v: %+v", c.reason, err, got.Arms)
		}
	}
}
