package policytest

import (
	"math"
	"testing"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
)

// calling returns a function that gives a scaler one more second of calls, gap after the last, and then
// asks it whenever it wants until the next is due.
func calling(t testing.TB, kind policy.Kind, spec string, gap policy.Seconds, calls int64) func() {
	described, err := Traffic{}.describe("f")
	if err != nil {
		t.Fatal(err)
	}
	controller, usage := control.NewGroup(Parse(t, kind, spec), 0).Controller(described), &policy.Usage{}
	now, replicas := Start, 1
	step := func(at policy.Time, load policy.Load) {
		usage.MilliCPU = 100 * load.Busy
		replicas = controller.Step(policy.Reading{Now: at, Span: 1, Load: load, Desired: replicas, Ready: replicas, Usage: usage})
		controller.Scaled(replicas)
	}
	return func() {
		replicas = max(replicas, 1)
		step(now, policy.Load{Started: calls, Finished: calls, Busy: 0.1 * float64(calls)})
		for now += gap; controller.Next() < now; {
			step(controller.Next(), policy.Load{})
		}
	}
}

var loads = []struct {
	name  string
	gap   policy.Seconds
	calls int64
}{{"busy", 1, 300}, {"minutely", 59, 1}, {"hourly", 3601, 1}, {"bursts", 601, 3000}}

// CheckNoAllocation requires that a scaler allocates nothing once it has seen its load.
func CheckNoAllocation(t *testing.T, kind policy.Kind, spec string) {
	for _, load := range loads {
		call := calling(t, kind, spec, load.gap, load.calls)
		// AllocsPerRun leaves out its first run, and rounds down. It also counts what the runtime allocates in the
		// background, which a second try is spared, while a scaler's own allocations come every time.
		count := math.Inf(1)
		for try := 0; try < 3 && count > 0; try++ {
			count = testing.AllocsPerRun(1, func() {
				for range 200 {
					call()
				}
			})
		}
		if count > 0 {
			t.Errorf("%s: %v allocations", load.name, count)
		}
	}
}

// Benchmark times one second with calls and all the decisions that follow from it, the controller included.
func Benchmark(b *testing.B, kind policy.Kind, spec string) {
	for _, load := range loads {
		b.Run(load.name, func(b *testing.B) {
			call := calling(b, kind, spec, load.gap, load.calls)
			b.ReportAllocs()
			for b.Loop() {
				call()
			}
		})
	}
}
