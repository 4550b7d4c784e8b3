package thaw

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

const hour, day = 3600, 24 * 3600

func when(called func(second int) bool) policytest.Traffic {
	return policytest.Traffic{Calls: func(second int) int {
		if called(second) {
			return 1
		}
		return 0
	}}
}

// every is a timer that fires 20 s into its period.
func every(period int) policytest.Traffic {
	return when(func(second int) bool { return second%period == 20%period })
}

func play(t *testing.T, spec string, seconds int, traffic policytest.Traffic) policytest.Outcome {
	t.Helper()
	return policytest.Play(t, Kind, spec, seconds, traffic)[0]
}

// after returns the cold starts and the replica-seconds from a second onward.
func after(outcome policytest.Outcome, from int) (cold, warm int) {
	for _, second := range outcome.ColdAt {
		if second >= from {
			cold++
		}
	}
	for _, replicas := range outcome.Replicas[from:] {
		warm += replicas
	}
	return cold, warm
}

func TestKeepsAFunctionThatItHasNeverSeenAlive(t *testing.T) {
	once := when(func(second int) bool { return second == 130 })
	for _, c := range []struct {
		spec    string
		traffic policytest.Traffic
		want    []policytest.Step
	}{
		{"thaw", once, policytest.Steps(730, 0)},
		{"thaw:cold-cost=3m", once, policytest.Steps(310, 0)},
		// A minimum of four replicas costs four times as much to keep.
		{"thaw", once.Labelled("min", "4"), policytest.Steps(280, 0)},
		{"thaw:cold-cost=24h", when(func(int) bool { return false }), policytest.Steps(600, 0)},
	} {
		if got := play(t, c.spec, 3*hour, c.traffic).Steps; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.spec, got, c.want)
		}
	}
}

func TestLearnsATimerFromAFewCalls(t *testing.T) {
	for _, period := range []int{97, 300, 1813, 2 * hour, day} {
		if cold, warm := after(play(t, "thaw", 14*period, every(period)), 4*period); cold != 0 || warm > 10*120 {
			t.Errorf("every %d s: %d cold starts and %d s warm, for ten calls", period, cold, warm)
		}
	}
}

func TestStartsEarlyByTheStartUpThatItMeasured(t *testing.T) {
	for _, platform := range []policytest.Platform{{Startup: 5}, {Startup: 45, Lag: 10}, {Startup: 150}} {
		onTheMinute := when(func(second int) bool { return second%1800 == 2 }).On(platform)
		if cold, warm := after(play(t, "thaw", 40*1800, onTheMinute), 30*1800); cold != 0 || warm > 10*(platform.Startup+platform.Lag+70) {
			t.Errorf("%+v: %d cold starts and %d s warm, for ten calls", platform, cold, warm)
		}
	}
}

func TestOneStartThatHungDoesNotKeepAReplicaForEver(t *testing.T) {
	s := fresh(t)
	s.Decide(policy.Observation{Reading: policy.Reading{Now: policytest.Start - 900, Span: 1, Desired: 1}, Woke: true})
	replicas, released := 1, 0
	for second := policy.Seconds(-899); second < 2*hour; second++ {
		seen := policy.Reading{Now: policytest.Start + second, Span: 1, Desired: replicas}
		if second >= 0 {
			seen.Ready = replicas
		}
		if second >= 0 && second%180 == 0 {
			seen.Load = policy.Load{Started: 1, Finished: 1, Busy: 0.01}
		}
		if replicas = s.Decide(policy.Observation{Reading: seen}).Replicas; replicas == 0 && second >= hour {
			released++
		}
	}
	if released < hour/2 {
		t.Errorf("released for %d s of the second hour, with a start-up of %.0f s", released, s.Startup)
	}
}

func TestDoesNotCycleReplicasOverShortPauses(t *testing.T) {
	lateInEachMinute := when(func(second int) bool { return second%60 == 50 })
	for _, traffic := range []policytest.Traffic{every(10), lateInEachMinute} {
		if steps := play(t, "thaw", 3*hour, traffic).Steps; len(steps) != 0 {
			t.Errorf("got %d steps, the first %v", len(steps), steps[0])
		}
	}
	if steps := play(t, "thaw:without=churn", 3*hour, lateInEachMinute).Steps; len(steps) < 100 {
		t.Errorf("with starts free, got only %d steps", len(steps))
	}
}

func TestRecoversFromAChangedSchedule(t *testing.T) {
	const change = 4 * day
	for name, c := range map[string]struct{ before, period, offset int }{
		"another period": {1800, 1200, 320}, "another phase": {1800, 1800, 620}, "an hour later": {6 * hour, 6 * hour, hour + 20},
	} {
		outcome := play(t, "thaw", change+30*c.period, when(func(second int) bool {
			return second < change && second%c.before == 20 || second >= change && second%c.period == c.offset
		}))
		cold, _ := after(outcome, change)
		if _, warm := after(outcome, change+20*c.period); cold == 0 || cold > 4 || warm > 10*150 {
			t.Errorf("%s: %d cold starts after the change, and %d s warm for the last ten calls", name, cold, warm)
		}
	}
}

// With Poisson calls the best policy always keeps if the mean gap is under the cold cost, and else never.
func TestNearsTheBestPolicyForRandomCalls(t *testing.T) {
	const coldCost, seconds = 600.0, 400 * hour
	for _, meanGap := range []float64{60, 200, 1800} {
		random := rand.New(rand.NewPCG(1, 2))
		calls := 0.0
		cold, warm := after(play(t, "thaw", seconds, when(func(second int) bool {
			called := random.Float64() < 1/meanGap
			if called && second >= seconds/2 {
				calls++
			}
			return called
		})), seconds/2)
		if cost, best := float64(warm)+float64(cold)*coldCost, min(seconds/2, calls*coldCost); cost > 1.06*best {
			t.Errorf("mean gap %v s: cost %.0f, against the best of %.0f", meanGap, cost, best)
		}
	}
}

func TestAnOutageIsNotLearnedAsQuiet(t *testing.T) {
	traffic := every(1800).On(policytest.Platform{BlindFrom: day + 100, BlindUntil: 3*day + 100})
	if cold, _ := after(play(t, "thaw", 4*day, traffic), 3*day+100); cold > 1 {
		t.Errorf("%d cold starts after the outage", cold)
	}
}

func TestSizesForConcurrencyAndScalesBackLate(t *testing.T) {
	// 2,000 calls a second of 10 ms are 20 at a time, which at 7 each takes 3 replicas.
	outcome := play(t, "thaw", 1200, policytest.Between(0, 60, 2000))
	if got := []int{outcome.Replicas[5], slices.Max(outcome.Replicas), outcome.Replicas[85], outcome.Replicas[200]}; !slices.Equal(got, []int{3, 3, 3, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestNeitherOvershootsBehindASlowStartNorFlaps(t *testing.T) {
	// 200 calls a second fill 4 replicas, and take 6 at the planned use. Half a minute's pile would fill 120.
	random := rand.New(rand.NewPCG(1, 2))
	traffic := policytest.Traffic{Calls: func(second int) int { return 1 + min(second/100, 1)*(170+random.IntN(60)) }}
	outcome := play(t, "thaw", 1000, traffic.On(policytest.Platform{Capacity: 50, Startup: 30}))
	late := slices.DeleteFunc(outcome.Steps, func(step policytest.Step) bool { return step.Second < 300 })
	if most := slices.Max(outcome.Replicas); most > 11 || outcome.Replicas[999] < 6 || outcome.Replicas[999] > 7 || len(late) > 6 {
		t.Errorf("at most %d replicas, %d at the end, and the late steps %v", most, outcome.Replicas[999], late)
	}
}

func TestPrewarmsAsManyReplicasAsEarlierBurstsNeeded(t *testing.T) {
	traffic := policytest.Traffic{Calls: func(second int) int {
		if at := second % 1800; at >= 10 && at < 40 {
			return 200
		}
		return 0
	}}.On(policytest.Platform{Capacity: 50, Startup: 5})
	for spec, want := range map[string]int{"thaw": 4, "thaw:without=forecast": 1} {
		if got := play(t, spec, 21*1800, traffic).Replicas[20*1800+1]; got != want {
			t.Errorf("%s has %d replicas as a burst is due, want %d", spec, got, want)
		}
	}
}

func TestExplainsEachStep(t *testing.T) {
	outcome := play(t, "thaw", 10*1800+100, every(1800))
	last := len(outcome.Steps) - 1
	// The promise of each release is the time of the next step.
	promise := (policy.Seconds(outcome.Steps[last-1].Second - outcome.Steps[last-2].Second)).Duration().String()
	for i, want := range []string{"chance of a call in this minute; will pre-warm in " + promise, "in the minute that begins in 1s, which is worth a replica"} {
		if got := outcome.Reasons[last-2+i]; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPromisesNoPrewarmToAFunctionThatIsNeverAtZero(t *testing.T) {
	scaledOutByHand := every(1800).On(policytest.Platform{Resized: map[int]int{10*1800 + 900: 3}}).Labelled("zero", "false")
	if got := play(t, "thaw", 11*1800, scaledOutByHand).Reasons; len(got) != 1 || !strings.Contains(got[0], "labels keep it from going to zero") {
		t.Errorf("got %q", got)
	}
}

func TestSkippingTicksChangesNothing(t *testing.T) {
	policytest.CheckSkipping(t, Kind, rapid.SampledFrom([]string{"thaw", "thaw:cold-cost=30s", "thaw:cold-cost=2m", "thaw:cold-cost=8h"}))
}

func TestAllocatesNothing(t *testing.T) { policytest.CheckNoAllocation(t, Kind, "thaw") }

func BenchmarkDecide(b *testing.B) { policytest.Benchmark(b, Kind, "thaw") }
