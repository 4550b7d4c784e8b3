package hpa

import (
	"cmp"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	// unitsPerReplica is what one replica at 100% adds to the tally in a second.
	unitsPerReplica = 1_000_000
	oneCore         = 1000
	// gaugeTrail is how long after a request its CPU may still show in the gauge.
	gaugeTrail policy.Seconds = 2
	// idleShare is the use of a replica below which, with no request, it is doing nothing.
	idleShare = 0.01
)

// meter averages a function's use over the metrics window. Without CPU figures, use is requests in flight.
type meter struct {
	requestedMilliCPU, slots float64

	units policy.Tally
	// onCPU says that the platform reported CPU when a replica was last ready.
	onCPU bool
	// watchUntil is the last tick at which the gauge must be read even if no request comes.
	watchUntil policy.Time
}

func newMeter(function policy.Function) meter {
	return meter{
		requestedMilliCPU: float64(cmp.Or(function.RequestedMilliCPU, function.Limits.MilliCPU, oneCore)),
		slots:             float64(function.Slots),
		units:             policy.NewTally(metricsWindow),
	}
}

func (m *meter) record(seen *policy.Observation) {
	if seen.Ready == 0 {
		return
	}
	replicasWorth := seen.Concurrency / m.slots
	if m.onCPU = seen.Usage != nil; m.onCPU {
		replicasWorth = max(seen.Usage.MilliCPU, 0) / m.requestedMilliCPU
		switch {
		case seen.Active():
			m.watchUntil = seen.Now + gaugeTrail
		case replicasWorth >= idleShare*float64(seen.Ready):
			m.watchUntil = max(m.watchUntil, seen.Now+1)
		case seen.Now > m.watchUntil:
			// Most idle ticks are never seen, so counting the others would only add noise.
			return
		}
	}
	m.units.Add(seen.Now, seen.Span, int64(replicasWorth*unitsPerReplica+0.5))
}

// use is the mean over the window, in whole percent of one replica. The fraction is dropped, as in Kubernetes.
func (m *meter) use(now policy.Time) int {
	return int(m.units.Total(now) / (int64(metricsWindow) * unitsPerReplica / 100))
}
