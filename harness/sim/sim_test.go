package sim

import (
	"fmt"
	"math"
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
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/harness/workload"
	. "github.com/thaw/thaw/harness/workload/workloadtest" //nolint:revive // reads as a notation
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

// assumed is the model of every function in a test.
type assumed struct {
	timing.Profile
	Timeout    time.Duration
	MetricsLag policy.Seconds
	Slots      int
	CPU        string
}

// usual has two slots, and functions have 1 GiB, so that idle memory is idle time.
var usual = assumed{Profile: timing.Profile{ColdStart: timing.Fixed(2 * sec), Exec: timing.Fixed(100 * ms)}, Timeout: time.Minute, Slots: 2}

type setup struct {
	model    assumed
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

func simulate(t rapid.TB, tb testing.TB, s setup, observers ...Observer) measure.Measures {
	s.settings.Limits = &openfaas.Resources{Memory: "1Gi", CPU: s.model.CPU}
	model := Model{Timeout: s.model.Timeout, MetricsLag: s.model.MetricsLag, SLO: 300 * ms}
	for _, stream := range s.Streams {
		for range stream.Functions {
			function, err := control.Describe(fmt.Sprint(len(model.Functions)), s.settings, s.model.Slots)
			if err != nil {
				t.Fatal(err)
			}
			model.Functions = append(model.Functions, Function{function, s.model.Profile, s.model.Profile, s.model.Timeout})
		}
	}
	scores, err := Score(tb.Context(), &model, s.policy, s.Workload, observers)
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
	slow.Exec, slow.Timeout = timing.Fixed(40*sec), 50*sec
	stopping := usual
	stopping.Stop = timing.Fixed(3 * sec)
	computing := usual
	computing.Exec, computing.CPUShare, computing.CPU = timing.Fixed(sec), 1, "250m"
	brief := computing
	brief.Exec = timing.Fixed(20 * ms)
	recorded := Calls(0, sec, sec)
	recorded[0].Exec, recorded[1].Exec = 70*sec, 2*sec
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
		"a replica is charged until it has stopped": {
			setup{model: stopping, policy: named(t, rps), Workload: open(0, 100*sec, sec)},
			measure.Measures{Requests: 1, ReplicaSeconds: 48, IdleGBSeconds: 47.9}, 0.1,
		},
		// Each needs four seconds of quota, and the first period's is there at once.
		"a CPU limit slows requests, which share it": {
			setup{model: computing, policy: named(t, "platform"), Workload: open(0, 10*sec, sec, sec)},
			measure.Measures{Requests: 2, SLOViolations: 2, ReplicaSeconds: 10, IdleGBSeconds: 2.1}, 7.9,
		},
		"but not one within a period's quota": {
			setup{model: brief, policy: named(t, "platform"), Workload: open(0, 10*sec, sec)},
			measure.Measures{Requests: 1, ReplicaSeconds: 10, IdleGBSeconds: 9.98}, 0.02,
		},
		"a call's own duration holds, up to the time-out": {
			setup{model: usual, policy: named(t, "platform"), Workload: workload.Workload{Length: 100 * sec, Streams: []workload.Stream{Stream(false, recorded)}}},
			measure.Measures{Requests: 2, Failed: 1, SLOViolations: 2, ReplicaSeconds: 100, IdleGBSeconds: 40}, 60,
		},
		// It keeps the replica over gaps of 1 s and 1.9 s, and starts one 2 s before the last call.
		"the oracle pays for a gap or a start, whichever is less": {
			setup{model: usual, policy: named(t, "oracle"), Workload: open(0, 100*sec, sec, 3*sec, 50*sec)},
			measure.Measures{Requests: 3, ReplicaStarts: 1, ReplicaSeconds: 5.2, IdleGBSeconds: 4.9}, 0.1,
		},
		// 8m of 128 MiB is 60 s of 1 GiB, so it keeps for 49.9 s and not for 99.9 s.
		"or, without pre-warming, for a cold start": {
			setup{model: usual, policy: named(t, "oracle:prewarm=false,cold-cost=8m"), Workload: open(0, 200*sec, 0, 50*sec, 150*sec, 151*sec)},
			measure.Measures{
				Requests: 4, ColdStarts: 1, ColdEvents: 1, WaitSeconds: 2, SLOViolations: 1,
				ReplicaStarts: 1, ReplicaSeconds: 51.2, IdleGBSeconds: 50.8,
			}, 2.1,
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
	seen.Usage = new(*seen.Usage)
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
	slow.Exec = timing.Fixed(2 * sec)
	simulate(t, t, setup{model: slow, policy: watcher.on(named(t, "platform")), Workload: open(0, 10*sec, sec, sec, sec)})
	busy := 0.0
	for _, seen := range watcher.seen {
		busy += seen.Busy
	}
	if first := watcher.seen[1]; first.Started != 3 || first.InFlight != 3 || busy != 8 {
		t.Errorf("busy for %v s: %+v", busy, watcher.seen)
	}
}

func TestPoliciesSeeTheCPUThatRequestsUse(t *testing.T) {
	for name, c := range map[string]struct {
		share          float64
		total, fullest float64
	}{
		"two full slots stand for the whole limit": {0, 2000, 500},
		"a known share is used":                    {0.1, 800, 200},
		"and never shows above the limit":          {1, 8000, 500},
	} {
		var watcher spy
		model := usual
		model.Exec, model.CPUShare, model.CPU = timing.Fixed(4*sec), c.share, "500m"
		simulate(t, t, setup{model: model, policy: watcher.on(named(t, "platform")), Workload: open(0, 60*sec, sec, sec)})
		total, fullest := 0.0, 0.0
		for _, seen := range watcher.seen {
			total, fullest = total+seen.Usage.MilliCPU, max(fullest, seen.Usage.MilliCPU)
		}
		if math.Abs(total-c.total) > 0.01 || math.Abs(fullest-c.fullest) > 0.01 {
			t.Errorf("%s: %v millicore-seconds, at most %v at once", name, total, fullest)
		}
	}
}

// The first request has the quota until 4.9 s, the second until its time-out at 6 s, and the third until 10 s.
func TestARequestThatTimesOutStopsUsingCPU(t *testing.T) {
	var watcher spy
	model := usual
	model.Exec, model.CPUShare, model.CPU, model.Timeout, model.Slots = timing.Fixed(sec), 1, "250m", 5*sec, 10
	got := simulate(t, t, setup{model: model, policy: watcher.on(named(t, "platform")), Workload: open(0, 60*sec, sec, sec, 5500*ms)})
	total := 0.0
	for _, seen := range watcher.seen {
		total += seen.Usage.MilliCPU
	}
	// The quota runs from 0.9 s, since the first period's is there at once.
	if got.Failed != 1 || math.Abs(total-9.1*250) > 0.01 {
		t.Errorf("%d failed, and %v millicore-seconds were used", got.Failed, total)
	}
}

func TestAFullQueueRefuses(t *testing.T) {
	got := simulate(t, t, setup{model: usual, policy: named(t, "platform"), Workload: open(0, 2*sec, make([]time.Duration, 150_000)...)})
	// Two run at once, and two more each 100 ms until the time-out. Those refused do not wait.
	if served := got.Requests - got.Failed; served != 1202 || got.WaitSeconds > 60*mostWaiting {
		t.Errorf("got %+v", got)
	}
}

func TestADrainingReplicaFinishesItsRequestAndTakesNoMore(t *testing.T) {
	model := usual
	model.Exec, model.Slots = timing.Fixed(20*sec), 1
	// The second replica takes the call at 6 s, is scaled away at 10 s and goes at 26 s. The call at 12 s waits for the first.
	got := simulate(t, t, setup{model: model, Workload: open(0, 60*sec, 5*sec, 6*sec, 12*sec), policy: scripted(func(now policy.Time) int {
		if now < epoch+10 {
			return 2
		}
		return 1
	})})
	if got.Failed != 0 || got.Queued != 1 || got.WaitSeconds != 13 || got.ReplicaSeconds != 60+26 {
		t.Errorf("got %+v", got)
	}
}

// scripted asks at every tick for the replicas of that time.
type scripted func(policy.Time) int

func (s scripted) NewScaler(policy.Function) policy.Scaler { return s }
func (s scripted) Reason() string                          { return "" }

func (s scripted) Decide(seen policy.Observation) policy.Decision {
	return policy.Decision{Replicas: s(seen.Now)}
}

func TestThawScalesOutPastRefusals(t *testing.T) {
	times := make([]time.Duration, 30_000)
	for i := range times {
		times[i] = time.Duration(i) * 10 * ms
	}
	oneAtATime := openfaas.Settings{EnvVars: map[string]string{"max_inflight": "1"}}
	// The load fills ten replicas, which is fifteen at the planned use. With one it would lose nine requests in ten.
	got := simulate(t, t, setup{usual, named(t, "thaw"), oneAtATime, open(0, 300*sec, times...)})
	if got.Failed > got.Requests/30 || got.ReplicaSeconds > 15*300 {
		t.Errorf("got %+v", got)
	}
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
	for _, spec := range []string{"openfaas-rps", "openfaas-ce", "keepalive", "histogram", "knative", "hpa", "thaw", "oracle"} {
		b.Run(spec, func(b *testing.B) {
			for b.Loop() {
				s.policy = named(b, spec)
				simulate(b, b, s)
			}
			b.ReportMetric(float64(b.N*functions*calls)/b.Elapsed().Seconds(), "requests/s")
		})
	}
}
