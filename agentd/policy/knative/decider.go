package knative

import (
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

// decider turns the two means into a count of replicas.
type decider struct {
	perReplica       float64
	upRate, downRate float64
	window           policy.Seconds
	// fewest is the function's minimum while awake. Those replicas cannot go by halves, so they go together.
	fewest int

	// panicUntil is the first second at which the panic may end, or zero when calm.
	panicUntil policy.Time
	panicPeak  int
}

// means are the requests in flight, averaged over the two windows.
type means struct{ stable, panic float64 }

func (d *decider) decide(now policy.Time, ready int, load means) int {
	if d.alarming(ready, load) {
		d.panicAt(now)
	} else if now >= d.panicUntil {
		d.panicUntil, d.panicPeak = 0, 0
	}
	if !d.panicking() {
		return d.needed(ready, load.stable)
	}
	d.panicPeak = max(d.panicPeak, d.needed(ready, max(load.stable, load.panic)))
	return d.panicPeak
}

func (d *decider) panicAt(now policy.Time) { d.panicUntil = now + d.window + 1 }

func (d *decider) panicking() bool { return d.panicUntil != 0 }

func (d *decider) alarming(ready int, load means) bool {
	return math.Ceil(load.panic/d.perReplica) >= panicThreshold*float64(max(ready, 1))
}

// needed is the count for a mean, as far as one step may go from the replicas that are ready.
func (d *decider) needed(ready int, mean float64) int {
	count := int(math.Ceil(mean / d.perReplica))
	return min(max(count, d.lowest(ready)), int(math.Ceil(d.upRate*float64(max(ready, 1)))))
}

func (d *decider) lowest(ready int) int {
	if ready <= d.fewest {
		return 0
	}
	return int(float64(ready) / d.downRate)
}
