package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/openfaas"
)

func poisson(meanGap time.Duration, calls int) workload.Workload {
	length := (meanGap * time.Duration(calls)).Truncate(sec)
	return workload.Workload{Length: length, Streams: []workload.Stream{{Functions: []int{0}, Open: func() workload.Cursor {
		random, at := rand.New(rand.NewPCG(1, 2)), time.Duration(0)
		return func() (workload.Call, bool) {
			at += time.Duration(random.ExpFloat64() * float64(meanGap))
			return workload.Call{At: at}, at < length
		}
	}}}}
}

// erlangC is the chance of waiting with so many servers and so many erlangs offered.
func erlangC(servers int, offered float64) float64 {
	blocked := 1.0
	for n := 1; n <= servers; n++ {
		blocked = offered * blocked / (float64(n) + offered*blocked)
	}
	return blocked / (1 - offered/float64(servers)*(1-blocked))
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	t.Logf("%s: %.5g against %.5g", what, got, want)
	if math.Abs(got/want-1) > tolerance {
		t.Errorf("%s is more than %v%% off", what, 100*tolerance)
	}
}

func TestWaitsFollowErlangC(t *testing.T) {
	const meanExec = 10 * ms
	for _, c := range []struct {
		replicas, slots int
		offered         float64
	}{{1, 1, 0.5}, {3, 1, 2.1}, {2, 5, 7}} {
		model, servers, count := usual, c.replicas*c.slots, fmt.Sprint(c.replicas)
		model.Exec, _ = timing.Parse("exponential:mean=10ms", 0)
		model.Slots = c.slots
		fixed := openfaas.Settings{Labels: map[string]string{"com.openfaas.scale.min": count, "com.openfaas.scale.max": count}}
		got := simulate(t, t, setup{model, named(t, "platform"), fixed, poisson(time.Duration(float64(meanExec)/c.offered), 1_000_000)})

		waits, name := erlangC(servers, c.offered), fmt.Sprintf("%d × %d slots at %v erlangs", c.replicas, c.slots, c.offered)
		near(t, name+", share queued", float64(got.Queued)/float64(got.Requests), waits, 0.03)
		near(t, name+", mean wait", got.WaitSeconds/float64(got.Requests), waits*meanExec.Seconds()/(float64(servers)-c.offered), 0.05)
	}
}

func TestAKeepAliveIsColdWhenTheGapOutlastsIt(t *testing.T) {
	short := usual
	short.ColdStart, short.Exec = timing.Fixed(100*ms), timing.Fixed(ms)
	for _, c := range []struct{ meanGap, idle time.Duration }{{30 * time.Minute, 10 * time.Minute}, {5 * time.Minute, 10 * time.Minute}, {time.Hour, time.Hour}} {
		spec := fmt.Sprint("keepalive:idle=", c.idle)
		got := simulate(t, t, setup{model: short, policy: named(t, spec), Workload: poisson(c.meanGap, 100_000)})
		near(t, fmt.Sprintf("%s with gaps of %v, cold share", spec, c.meanGap),
			float64(got.ColdStarts)/float64(got.Requests), math.Exp(-float64(c.idle)/float64(c.meanGap)), 0.02)
	}
}
