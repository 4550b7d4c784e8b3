package policytest

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
)

// watched is a scaler whose decisions are passed to a function, which may change them.
type watched struct {
	policy.Scaler
	watch func(*policy.Decision)
}

func (w watched) Decide(seen policy.Observation) policy.Decision {
	decision := w.Scaler.Decide(seen)
	w.watch(&decision)
	return decision
}

func watching(kind policy.Kind, watch func(*policy.Decision)) policy.Kind {
	original := kind.New
	kind.New = func(options *policy.Options) policy.Policy {
		inner := original(options)
		return policy.Func(func(function policy.Function) policy.Scaler { return watched{inner.NewScaler(function), watch} })
	}
	return kind
}

// Decisions counts how often a policy is asked in a play.
func Decisions(t testing.TB, kind policy.Kind, spec string, seconds int, traffic Traffic) (count int) {
	t.Helper()
	Play(t, watching(kind, func(*policy.Decision) { count++ }), spec, seconds, traffic)
	return count
}

// CheckSkipping requires a policy to take the same steps when it is asked only at its Next as when it is
// asked at every tick, on any traffic and platform.
func CheckSkipping(t *testing.T, kind policy.Kind, specs *rapid.Generator[string]) {
	const seconds = 1500
	restless := watching(kind, func(decision *policy.Decision) { decision.Next = 0 })
	rapid.Check(t, func(r *rapid.T) {
		spec, traffic := specs.Draw(r, "spec"), drawTraffic(r, seconds*2/3)
		want := Play(t, restless, spec, seconds, traffic)[0].Steps
		if diff := cmp.Diff(want, Play(t, kind, spec, seconds, traffic)[0].Steps); diff != "" {
			r.Fatalf("steps at every tick (-) and when skipping (+):\n%s", diff)
		}
	})
}

func drawTraffic(r *rapid.T, seconds int) Traffic {
	pick := func(name string, values ...int) int { return rapid.SampledFrom(values).Draw(r, name) }
	calls := map[int]int{}
	for range rapid.IntRange(0, 12).Draw(r, "bursts") {
		from, gap := rapid.IntRange(0, seconds).Draw(r, "from"), pick("gap", 1, 1, 2, 3, 7, 59, 61)
		rate := rapid.IntRange(1, pick("busiest", 1, 30, 300, 3000)).Draw(r, "rate")
		for call := range rapid.IntRange(1, pick("longest", 1, 5, 90)).Draw(r, "length") {
			calls[from+call*gap] += rate
		}
	}
	fewest := pick("min", 1, 1, 2, 3)
	traffic := Traffic{Calls: func(second int) int { return calls[second] }, Platform: Platform{
		Slots: pick("slots", 10, 1, 4, 100, 215, 300), Refuses: rapid.Bool().Draw(r, "refuses"), Capacity: pick("capacity", 100, 0, 20, 1000),
		Startup: pick("startup", 1, 0, 3, 20, 70), Lag: pick("lag", 0, 0, 1, 5), MilliCPU: pick("CPU", 1000, 0, 4000),
		Resized: rapid.MapOfN(rapid.IntRange(0, seconds), rapid.IntRange(0, 25), 0, 2).Draw(r, "resized"),
	}}
	// CPU that is used before any metric shows a request is seen only if the policy happens to be asked.
	traffic.CPULag = traffic.Lag + pick("CPU lag", 0, 1, 2)
	zero := rapid.SampledFrom([]string{"true", "true", "false"}).Draw(r, "zero")
	return traffic.Labelled("min", fmt.Sprint(fewest), "max", fmt.Sprint(fewest+pick("room", 19, 2, 0)), "zero", zero)
}
