package sim

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/workload"
	. "github.com/thaw/thaw/harness/workload/workloadtest" //nolint:revive // reads as a notation
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

var usual = Model{ColdStart: 2 * sec, Exec: 100 * ms, Timeout: time.Minute, SLO: 300 * ms}

type setup struct {
	model    Model
	policy   policy.Policy
	settings openfaas.Settings
	workload.Workload
}

func named(t rapid.TB, spec string) policy.Policy {
	parsed, err := policy.ParseSpec(spec, catalog.With())
	if err != nil {
		t.Fatal(err)
	}
	return parsed.New()
}

// simulate gives each function 1 GiB, so that idle memory is idle time, and two slots.
func simulate(t rapid.TB, tb testing.TB, s setup) measure.Measures {
	s.settings.Limits = &openfaas.Resources{Memory: "1Gi"}
	var functions []policy.Function
	for _, stream := range s.Streams {
		for range stream.Functions {
			function, err := control.Describe(fmt.Sprint(len(functions)), s.settings, 2)
			if err != nil {
				t.Fatal(err)
			}
			functions = append(functions, function)
		}
	}
	simulation := New(s.model, control.NewGroup(s.policy, s.model.MetricsLag), functions, s.Workload)
	if _, err := simulation.PlayHistory(tb.Context()); err != nil {
		t.Fatal(err)
	}
	scores, err := simulation.Score(tb.Context())
	if err != nil {
		t.Fatal(err)
	}
	var total measure.Accumulator
	for _, score := range scores {
		total.Merge(score)
	}
	return total.Measures()
}

func open(history, length time.Duration, times ...time.Duration) workload.Workload {
	return workload.Workload{History: history, Length: length, Streams: []workload.Stream{Stream(false, Calls(0, times...))}}
}

func TestWorkedCases(t *testing.T) {
	slow := usual
	slow.Exec, slow.Timeout = 40*sec, 50*sec
	const rps = "openfaas-rps:idle=30s"
	for name, c := range map[string]struct {
		setup
		want    measure.Measures
		longest float64
	}{
		// Warm until 30 s, and again from 100 s until the first evaluation 30 s after the tick at 103 s.
		"two requests wait for one start": {
			setup{model: usual, policy: named(t, rps), Workload: open(0, 200*sec, 100*sec, 101*sec)},
			measure.Measures{
				Requests: 2, ColdStarts: 2, ColdEvents: 1, FirstCalls: 2, WaitSeconds: 3, SLOViolations: 2,
				ReplicaStarts: 1, ReplicaSeconds: 65, IdleGBSeconds: 64.9,
			}, 2.1,
		},
		"the history is not scored but its replica is": {
			setup{model: usual, policy: named(t, rps), Workload: open(60*sec, 140*sec, 50*sec, 100*sec)},
			measure.Measures{
				Requests: 1, ColdStarts: 1, ColdEvents: 1, WaitSeconds: 2, SLOViolations: 1,
				ReplicaStarts: 1, ReplicaSeconds: 65, IdleGBSeconds: 64.9,
			}, 2.1,
		},
		"a third request queues": {
			setup{model: usual, policy: named(t, "platform"), Workload: open(0, 10*sec, sec, sec, sec)},
			measure.Measures{Requests: 3, Queued: 1, WaitSeconds: 0.1, ReplicaSeconds: 10, IdleGBSeconds: 9.8}, 0.2,
		},
		"or is refused under max_inflight": {
			setup{usual, named(t, "platform"), openfaas.Settings{EnvVars: map[string]string{"max_inflight": "2"}}, open(0, 10*sec, sec, sec, sec)},
			measure.Measures{Requests: 3, Queued: 1, Failed: 1, SLOViolations: 1, ReplicaSeconds: 10, IdleGBSeconds: 9.9}, 0.1,
		},
		"a wait times out, and long requests outlast the idle time and the end": {
			setup{model: slow, policy: named(t, rps), Workload: open(0, 10*sec, sec, sec, sec, sec, sec)},
			measure.Measures{Requests: 5, Queued: 3, Failed: 1, WaitSeconds: 130, SLOViolations: 5, ReplicaSeconds: 82, IdleGBSeconds: 2}, 80,
		},
		// The second function is called at 102.2 s, when the first has answered twice.
		"a closed loop waits for each answer": {
			setup{model: usual, policy: named(t, rps), Workload: workload.Workload{Length: 110 * sec, Streams: []workload.Stream{
				Stream(true, append(Calls(0, 100*sec, 100*sec), Calls(1, 100*sec)...)),
			}}},
			measure.Measures{
				Requests: 3, ColdStarts: 2, ColdEvents: 2, FirstCalls: 2, WaitSeconds: 4, SLOViolations: 2,
				ReplicaStarts: 2, ReplicaSeconds: 77.8, IdleGBSeconds: 77.5,
			}, 2.1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := simulate(t, t, c.setup)
			if math.Abs(got.Latency.Max-c.longest) > 1e-9 {
				t.Errorf("the longest latency is %v, want %v", got.Latency.Max, c.longest)
			}
			got.Latency = nil
			if diff := cmp.Diff(c.want, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// spy keeps what the scaler that it wraps saw and decided.
type spy struct {
	policy.Scaler
	seen    []policy.Observation
	decided []policy.Decision
}

func (s *spy) on(p policy.Policy) policy.Policy {
	return policy.Func(func(f policy.Function) policy.Scaler {
		s.Scaler = p.NewScaler(f)
		return s
	})
}

func (s *spy) Decide(seen policy.Observation) policy.Decision {
	s.seen, s.decided = append(s.seen, seen), append(s.decided, s.Scaler.Decide(seen))
	return s.decided[len(s.decided)-1]
}

func TestAColdRequestIsSeenOnlyAfterItsWaitAndTheLag(t *testing.T) {
	var watcher spy
	lagging := usual
	lagging.MetricsLag = 4
	simulate(t, t, setup{model: lagging, policy: watcher.on(named(t, "openfaas-rps:idle=30s")), Workload: open(0, 200*sec, 100*sec)})
	woke := slices.IndexFunc(watcher.seen, func(o policy.Observation) bool { return o.Woke })
	started := slices.IndexFunc(watcher.seen, func(o policy.Observation) bool { return o.Active() })
	if got := []policy.Time{watcher.seen[woke].Now - epoch, watcher.seen[started].Now - epoch}; got[0] != 101 || got[1] != 107 {
		t.Errorf("woke and started at %v", got)
	}
}

func TestAQueuedRequestIsSeenAtOnceAndItsWaitCountsAsBusy(t *testing.T) {
	var watcher spy
	slow := usual
	slow.Exec = 2 * sec
	simulate(t, t, setup{model: slow, policy: watcher.on(named(t, "platform")), Workload: open(0, 10*sec, sec, sec, sec)})
	busy := 0.0
	for _, seen := range watcher.seen {
		busy += seen.Busy
	}
	if first := watcher.seen[1]; first.Started != 3 || first.InFlight != 3 || busy != 8 {
		t.Errorf("busy for %v s: %+v", busy, watcher.seen)
	}
}

func TestThawScalesOutPastRefusals(t *testing.T) {
	times := make([]time.Duration, 30_000)
	for i := range times {
		times[i] = time.Duration(i) * 10 * ms
	}
	oneAtATime := openfaas.Settings{EnvVars: map[string]string{"max_inflight": "1"}}
	// The load needs ten replicas, and with one it would lose nine requests in ten.
	got := simulate(t, t, setup{usual, named(t, "thaw"), oneAtATime, open(0, 300*sec, times...)})
	if got.Failed > got.Requests/20 || got.ReplicaSeconds > 13*300 {
		t.Errorf("got %+v", got)
	}
}

func drawTimes(t *rapid.T, from, to time.Duration) []time.Duration {
	var times []time.Duration
	for range rapid.IntRange(1, 12).Draw(t, "bursts") {
		at, apart := time.Duration(rapid.Int64Range(int64(from), int64(to)-1).Draw(t, "at")), rapid.IntRange(0, 200).Draw(t, "apart")
		for i := range rapid.IntRange(1, 300).Draw(t, "calls") {
			times = append(times, min(at+time.Duration(i*apart)*ms, to-1))
		}
	}
	slices.Sort(times)
	return times
}

var specs = rapid.SampledFrom([]string{"openfaas-rps:idle=20s,target=5", "openfaas-ce", "platform", "thaw:cold-cost=3m"})

func TestEveryRequestIsCountedOnceOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rapid.Check(t, func(r *rapid.T) {
		spec, s, scored := specs.Draw(r, "spec"), setup{model: usual}, int64(0)
		s.History, s.Length = 100*sec, 300*sec
		s.model.MetricsLag = policy.Seconds(rapid.IntRange(0, 5).Draw(r, "lag"))
		s.model.Exec = time.Duration(rapid.IntRange(1, 2000).Draw(r, "exec")) * ms
		for function := range 3 {
			times := drawTimes(r, 0, s.End())
			first, _ := slices.BinarySearch(times, s.History)
			scored += int64(len(times) - first)
			s.Streams = append(s.Streams, Stream(rapid.Bool().Draw(r, "closed"), Calls(function, times...)))
		}
		var got []measure.Measures
		for _, cores := range []int{1, 3} {
			runtime.GOMAXPROCS(cores)
			s.policy = named(r, spec)
			got = append(got, simulate(r, t, s))
		}
		if diff := cmp.Diff(got[0], got[1]); diff != "" {
			r.Fatal(diff)
		}
		if m := got[0]; m.Requests != scored || m.ColdEvents > m.ColdStarts || m.IdleGBSeconds < 0 || m.IdleGBSeconds > m.ReplicaSeconds+1e-6 {
			r.Fatalf("%d were scheduled: %+v", scored, m)
		}
	})
}

func TestNoDecisionDependsOnLaterCalls(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		spec, past := specs.Draw(r, "spec"), drawTimes(r, 0, 500*sec)
		var decided [2][]policy.Decision
		for i := range decided {
			var watcher spy
			times := slices.Concat(past, drawTimes(r, 500*sec, 600*sec))
			simulate(r, t, setup{model: usual, policy: watcher.on(named(r, spec)), Workload: open(0, 600*sec, times...)})
			decided[i] = watcher.decided[:slices.IndexFunc(watcher.seen, func(o policy.Observation) bool { return o.Now > epoch+500 })]
		}
		if diff := cmp.Diff(decided[0], decided[1]); diff != "" {
			r.Fatal(diff)
		}
	})
}

func BenchmarkSimulate(b *testing.B) {
	const functions, calls = 10, 200_000
	times := make([]time.Duration, calls)
	for i := range times {
		times[i] = time.Duration(i) * 60 * ms
	}
	s := setup{model: usual, Workload: workload.Workload{Length: 4 * time.Hour}}
	for function := range functions {
		s.Streams = append(s.Streams, Stream(false, Calls(function, times...)))
	}
	for _, spec := range []string{"openfaas-rps", "openfaas-ce", "thaw"} {
		b.Run(spec, func(b *testing.B) {
			for b.Loop() {
				s.policy = named(b, spec)
				simulate(b, b, s)
			}
			b.ReportMetric(float64(b.N*functions*calls)/b.Elapsed().Seconds(), "requests/s")
		})
	}
}
