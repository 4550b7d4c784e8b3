package sim

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/timing"
	. "github.com/thaw/thaw/harness/workload/workloadtest" //nolint:revive // reads as a notation
)

var runnable = []string{
	"openfaas-rps:idle=20s,target=5", "openfaas-ce", "platform", "keepalive:idle=5s", "keepalive", "histogram:range=5m",
	"knative", "hpa", "q-replicas:step=20s,epsilon=0.3", "thaw:cold-cost=3m",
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

func drawDistribution(t *rapid.T, label string) timing.Distribution {
	forms := []string{"1ms", "80ms", "2s", "25s", "exponential:mean=300ms", "huawei"}
	drawn, err := timing.Parse(rapid.SampledFrom(forms).Draw(t, label), 0)
	if err != nil {
		t.Fatal(err)
	}
	return drawn
}

func drawSetup(t *rapid.T) setup {
	s := setup{model: usual}
	s.model.ColdStart, s.model.Exec = drawDistribution(t, "cold start"), drawDistribution(t, "exec")
	s.model.Stop = timing.Fixed(time.Duration(rapid.IntRange(0, 500).Draw(t, "stop")) * ms)
	s.model.MetricsLag = policy.Seconds(rapid.IntRange(0, 5).Draw(t, "lag"))
	s.model.Slots = rapid.IntRange(1, 10).Draw(t, "slots")
	s.settings.EnvVars = map[string]string{"max_inflight": rapid.SampledFrom([]string{"", "", "3"}).Draw(t, "max_inflight")}
	return s
}

// ledger keeps what one function's observer is told.
type ledger struct {
	dues []time.Duration
	busy time.Duration
}

func (l *ledger) Request(due time.Duration, _, _ int, _ measure.Request) {
	l.dues = append(l.dues, due)
}
func (l *ledger) Replica(life Life)                                      { l.busy += life.Busy }
func (*ledger) Resized(time.Duration, int, time.Duration, policy.Limits) {}

func TestEveryRequestIsCountedOnceOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rapid.Check(t, func(r *rapid.T) {
		spec, s := rapid.SampledFrom(append([]string{"oracle", "oracle:prewarm=false"}, runnable...)).Draw(r, "spec"), drawSetup(r)
		s.History, s.Length = 500*sec, 1500*sec
		if rapid.Bool().Draw(r, "throttled") {
			s.model.CPU, s.model.CPUShare = "500m", 0.6
		}
		var scored [3][]time.Duration
		for function := range scored {
			times := drawTimes(r, 0, s.End())
			first, _ := slices.BinarySearch(times, s.History)
			scored[function] = times[first:]
			s.Streams = append(s.Streams, Stream(function == 0, Calls(function, times...)))
		}
		var got []measure.Measures
		var seen [3]ledger
		for _, cores := range []int{1, 3} {
			runtime.GOMAXPROCS(cores)
			s.policy, seen = named(r, spec), [3]ledger{}
			got = append(got, simulate(r, t, s, &seen[0], &seen[1], &seen[2]))
		}
		if diff := cmp.Diff(got[0], got[1]); diff != "" {
			r.Fatal(diff)
		}
		// A closed loop's calls are due later than planned.
		if len(seen[0].dues) != len(scored[0]) || !slices.Equal(seen[1].dues, scored[1]) || !slices.Equal(seen[2].dues, scored[2]) {
			r.Fatal("the requests scored are not those scheduled")
		}
		m, busy := got[0], (seen[0].busy + seen[1].busy + seen[2].busy).Seconds()
		if m.Requests != int64(len(scored[0])+len(scored[1])+len(scored[2])) || m.ColdEvents > m.ColdStarts || m.FirstCalls > m.ColdStarts ||
			m.ColdStarts+m.Queued > m.Requests || m.IdleGBSeconds < 0 || math.Abs(m.IdleGBSeconds+busy-m.ReplicaSeconds) > 1e-6 {
			r.Fatalf("busy for %v s: %+v", busy, m)
		}
	})
}

// attached hides that a shared policy's scalers can be detached.
type attached struct {
	policy.Policy
	policy.Shared
}

type attachedScaler struct{ policy.Scaler }

func (a attached) NewScaler(f policy.Function) policy.Scaler {
	return attachedScaler{a.Policy.NewScaler(f)}
}

func (a attached) Merge(period policy.Time, scalers []policy.Scaler) {
	var own []policy.Scaler
	for _, s := range scalers {
		own = append(own, s.(attachedScaler).Scaler)
	}
	a.Shared.Merge(period, own)
}

func TestPlayingDetachedFunctionsAheadChangesNothing(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s := drawSetup(r)
		s.Length = 400 * sec
		for function := range 4 {
			s.Streams = append(s.Streams, Stream(false, Calls(function, drawTimes(r, 0, s.End())...)))
		}
		s.policy = named(r, "openfaas-ce")
		ahead, inStep := simulate(r, t, s), named(r, "openfaas-ce")
		s.policy = attached{inStep, inStep.(policy.Shared)}
		if diff := cmp.Diff(simulate(r, t, s), ahead); diff != "" {
			r.Fatal(diff)
		}
	})
}

func TestNoDecisionDependsOnLaterCalls(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		spec, s, past := rapid.SampledFrom(runnable).Draw(r, "spec"), drawSetup(r), drawTimes(r, 0, 500*sec)
		var decided [2][]policy.Decision
		for i := range decided {
			var watcher spy
			s.policy, s.Workload = watcher.on(named(r, spec)), open(0, 600*sec, slices.Concat(past, drawTimes(r, 500*sec, 600*sec))...)
			simulate(r, t, s)
			for j, seen := range watcher.seen {
				if seen.Now <= epoch+500 {
					decided[i] = append(decided[i], watcher.decided[j])
				}
			}
		}
		if diff := cmp.Diff(decided[0], decided[1]); diff != "" || len(decided[0]) == 0 {
			r.Fatal(diff)
		}
	})
}

// Scripts come nearer the oracle than real policies do: they can start a replica just ahead of each call.
func drawScript(t *rapid.T, times []time.Duration) policy.Policy {
	lead, linger := policy.Seconds(rapid.IntRange(0, 4).Draw(t, "lead")), policy.Seconds(rapid.IntRange(0, 2).Draw(t, "linger"))
	replicas, wanted := rapid.IntRange(1, 3).Draw(t, "replicas"), map[policy.Time]int{}
	for _, at := range times {
		for tick := tickAt(at) - lead; tick <= tickAt(at)+linger; tick++ {
			wanted[tick] = replicas
		}
	}
	return scripted(func(now policy.Time) int { return wanted[now] })
}

func TestNoPolicyBeatsTheOracle(t *testing.T) {
	neverPrewarm := []string{"openfaas-rps:idle=20s,target=5", "keepalive:idle=5s", "knative", "platform"}
	rapid.Check(t, func(r *rapid.T) {
		s, times := drawSetup(r), drawTimes(r, 0, 900*sec)
		history := time.Duration(rapid.SampledFrom([]int{0, 0, 300}).Draw(r, "history")) * sec
		s.Workload, s.model.Timeout = open(history, 900*sec-history, times...), rapid.SampledFrom([]time.Duration{sec, time.Minute}).Draw(r, "timeout")
		s.Streams[0].Closed = history == 0 && rapid.Bool().Draw(r, "closed")
		coldCost := rapid.SampledFrom([]time.Duration{4 * sec, time.Minute, 10 * time.Minute}).Draw(r, "cold-cost")
		cost := func(p policy.Policy) float64 {
			s.policy = p
			m := simulate(r, t, s)
			return m.IdleGBSeconds + float64(m.ColdStarts)*coldCost.Seconds()/8
		}
		// A cold start in the history can push work into the scored period, and is not paid for there.
		slack := 1e-6
		if history > 0 {
			slack += s.model.ColdStart.Quantile(0.999999).Seconds()
		}

		bound := cost(named(r, fmt.Sprint("oracle:cold-cost=", coldCost)))
		keepAliveBound := cost(named(r, fmt.Sprint("oracle:prewarm=false,cold-cost=", coldCost)))
		if got := min(cost(drawScript(r, times)), keepAliveBound); got < bound-slack {
			r.Fatalf("a script or the keep-alive oracle costs %v, and the oracle %v", got, bound)
		}
		for _, spec := range runnable {
			if got := cost(named(r, spec)); got < bound-slack || slices.Contains(neverPrewarm, spec) && got < keepAliveBound-slack {
				r.Fatalf("%s costs %v, the oracle %v and the keep-alive oracle %v", spec, got, bound, keepAliveBound)
			}
		}
	})
}
