package thaw

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

const hour = 3600

func every(period int) policytest.Traffic {
	return policytest.Traffic{Calls: func(second int) int {
		if second%period == 0 {
			return 1
		}
		return 0
	}}
}

// after returns the cold starts and the share of time warm, from a second onward.
func after(outcome policytest.Outcome, from int) (cold int, warm float64) {
	for _, second := range outcome.ColdAt {
		if second >= from {
			cold++
		}
	}
	for _, replicas := range outcome.Replicas[from:] {
		warm += float64(replicas)
	}
	return cold, warm / float64(len(outcome.Replicas)-from)
}

func TestUpdateAgainstAWorkedCase(t *testing.T) {
	q := make(table, len(ages))
	q.learn(1, 900, 20, 1)
	// The rate is 1/9. The call came at the start of state 1, where releasing cost 900 and keeping nothing.
	// State 0 moves a ninth of the way to its old targets of 1 and 0. The target for releasing has since
	// risen to 20, the cost of a start, and it takes eight ninths of that rise.
	for state, want := range []values{{1.0 / 9, 160.0 / 9, 1}, {0, 100, 1}, {}} {
		if got := q[state]; math.Abs(got.Keep-want.Keep)+math.Abs(got.Release-want.Release) > 1e-12 || got.Visits != want.Visits {
			t.Errorf("state %d is %+v, want %+v", state, got, want)
		}
	}
}

func TestStartsAsAKeepAliveOfItsColdCost(t *testing.T) {
	for spec, seconds := range map[string]int{"thaw": 600, "thaw:cold-cost=1h": hour} {
		steps := policytest.Play(t, Kind, spec, 2*hour, policytest.Between(0, 1, 1))[0].Steps
		if len(steps) != 1 || steps[0].Replicas != 0 || steps[0].Second < seconds || steps[0].Second > seconds*107/100 {
			t.Errorf("%s: got %v, want one release after about %d s", spec, steps, seconds)
		}
	}
}

func TestCountsTheMemoryOfAMinimumOfReplicas(t *testing.T) {
	traffic := policytest.Between(0, 1, 1)
	traffic.Labels = map[string]string{"com.openfaas.scale.min": "5"}
	if steps := policytest.Play(t, Kind, "thaw", hour, traffic)[0].Steps; len(steps) != 1 || steps[0].Second < 120 || steps[0].Second > 130 {
		t.Errorf("got %v, want one release after about 120 s", steps)
	}
}

func TestLearnsToPrewarmForATimer(t *testing.T) {
	for _, period := range []int{300, 1800, 2 * hour} {
		cold, warm := after(policytest.Play(t, Kind, "thaw", 40*period, every(period))[0], 20*period)
		if cold != 0 || warm > 0.15 {
			t.Errorf("every %d s: %d cold starts and warm %.0f%% of the time", period, cold, 100*warm)
		}
	}
}

func TestDoesNotCycleReplicasOverShortPauses(t *testing.T) {
	if steps := policytest.Play(t, Kind, "thaw", hour, every(10))[0].Steps; len(steps) != 0 {
		t.Errorf("got %d steps, the first %v", len(steps), steps[0])
	}
}

func TestFollowsAChangedSchedule(t *testing.T) {
	traffic := policytest.Traffic{Calls: func(second int) int {
		if second < 24*hour {
			return every(1800).Calls(second)
		}
		return every(1200).Calls(second)
	}}
	if cold, _ := after(policytest.Play(t, Kind, "thaw", 48*hour, traffic)[0], 24*hour+24*1200); cold != 0 {
		t.Errorf("%d cold starts, two dozen calls after the change", cold)
	}
}

// With Poisson calls the best policy always keeps if the mean gap is under the cold cost, and else never.
func TestNearsTheBestPolicyForRandomCalls(t *testing.T) {
	const coldCost, seconds = 600.0, 400 * hour
	for _, meanGap := range []float64{60, 300, 1800} {
		random := rand.New(rand.NewPCG(1, 2))
		outcome := policytest.Play(t, Kind, "thaw", seconds, policytest.Traffic{Calls: func(int) int {
			if random.Float64() < 1/meanGap {
				return 1
			}
			return 0
		}})[0]
		cold, warm := after(outcome, seconds/2)
		cost, best := warm+float64(cold)*coldCost/(seconds/2), min(1, coldCost/meanGap)
		if cost > 1.2*best {
			t.Errorf("mean gap %v s: cost %.3f, against the best of %.3f", meanGap, cost, best)
		}
	}
}

func TestSizesForConcurrencyAndScalesBackLate(t *testing.T) {
	// 2,000 calls a second of 10 ms are 20 at a time, which at 7 each takes 3 replicas.
	replicas := policytest.Play(t, Kind, "thaw", 120, policytest.Between(0, 60, 2000))[0].Replicas
	if got := []int{replicas[5], slices.Max(replicas), replicas[85], replicas[100]}; !slices.Equal(got, []int{3, 3, 3, 1}) {
		t.Errorf("got %v", got)
	}
}

func newScaler(t rapid.TB) policy.Scaler {
	spec, err := policy.ParseSpec("thaw", []policy.Kind{Kind})
	if err != nil {
		t.Fatal(err)
	}
	return spec.New().NewScaler(policy.Function{Slots: 10, Scaling: policy.Scaling{Min: 1}})
}

// train plays calls after the given gaps, and returns the time of the last.
func train(s policy.Scaler, gaps []int) policy.Time {
	now := policytest.Start
	for _, gap := range gaps {
		now += policy.Time(gap)
		s.Decide(policy.Observation{Reading: policy.Reading{Now: now, Span: 1, Load: policy.Load{Started: 1, Finished: 1}, Desired: 1, Ready: 1}})
	}
	return now
}

func idleAt(now policy.Time, replicas int) policy.Observation {
	return policy.Observation{Reading: policy.Reading{Now: now, Span: 1, Desired: replicas, Ready: replicas}}
}

func TestNothingChangesBeforeNext(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScaler(t)
		now := train(s, rapid.SliceOfN(rapid.IntRange(1, 1500), 1, 60).Draw(t, "gaps"))
		last := policy.Decision{Replicas: 1}
		for range 2000 {
			now++
			decision := s.Decide(idleAt(now, last.Replicas))
			if decision.Replicas != last.Replicas && now < last.Next {
				t.Fatalf("went to %d, %d s before it asked to be woken", decision.Replicas, last.Next-now)
			}
			last = decision
		}
	})
}

func TestRestoredStateDecidesAndExplainsTheSame(t *testing.T) {
	taught, restored := newScaler(t), newScaler(t)
	now := train(taught, slices.Repeat([]int{1800}, 30))
	saved, err := taught.(policy.Stateful).MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	if err := restored.(policy.Stateful).UnmarshalBinary(saved); err != nil {
		t.Fatal(err)
	}
	for age, reason := range map[policy.Seconds]string{60: "will pre-warm in 2", 1790: "pre-warming after 29m50s", 9000: "no call is likely"} {
		want, got := taught.Decide(idleAt(now+age, 0)), restored.Decide(idleAt(now+age, 0))
		if got != want || !strings.Contains(restored.Reason(), reason) {
			t.Errorf("at %d s: got %+v (%s), want %+v (%s)", age, got, restored.Reason(), want, reason)
		}
	}
	for _, damaged := range []string{"", `{"Format":2}`, `{"Format":1,"Table":[]}`} {
		if restored.(policy.Stateful).UnmarshalBinary([]byte(damaged)) == nil {
			t.Errorf("accepted %q", damaged)
		}
	}
}
