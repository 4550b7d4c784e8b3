package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// plannedUtilisation is the share of a replica's capacity that a careful operator plans to use.
	plannedUtilisation = 0.7
	// plannedRefusals is the share of requests that may find every replica at its max_inflight.
	plannedRefusals = 0.01
)

// pastLoad is what an operator could know of a function when scoring begins.
type pastLoad struct {
	exec time.Duration
	// peak is the history's busiest minute in requests a second, or zero if it has no call.
	peak float64
}

func (p *Plan) demandOf(m *member, f *sim.Function) pastLoad {
	history := m.traced.Stats(0, p.traffic.History)
	known := pastLoad{exec: f.Earlier.Exec.Mean(), peak: float64(history.BusiestMinute) / 60}
	if p.historyTimes().playsOwnDurations(m) {
		// A target has no effect until a call has been served, so the first one gives nothing away.
		first, _ := m.traced.Calls(p.Seed, 0, p.traffic.End())()
		known.exec = cmp.Or(history.MeanExec, first.Exec, known.exec)
	}
	return known
}

// setTargets gives a trace's function the settings that a careful operator would. It keeps any that the stack gives.
func setTargets(m *member, f *sim.Function, known pastLoad) {
	limit, slots, share := float64(f.Limits.MilliCPU)/1000, float64(f.Slots), f.Earlier.CPUShare
	// fullCores is what a replica with no free slot would use.
	fullCores, capacity := cmp.Or(share*slots, limit, 1), slots/known.exec.Seconds()
	if limit > 0 && fullCores > limit {
		fullCores, capacity = limit, capacity*limit/fullCores
	}
	utilisation := plannedUtilisation
	if f.Scaling.MaxInflight > 0 {
		utilisation = min(utilisation, utilisationWithoutQueue(known.peak*slots/capacity, f.Slots))
	}

	const target, proportion = openfaas.ScaleLabelPrefix + "target", openfaas.ScaleLabelPrefix + "target-proportion"
	if m.Labels[target]+m.Labels[proportion] == "" {
		// The target is a whole number, so the proportion makes up the difference.
		rate := ratePerReplica(utilisation*capacity, known.peak)
		whole := min(math.Ceil(rate/f.Scaling.Proportion), math.MaxInt32)
		labels := map[string]string{target: strconv.Itoa(int(whole)), proportion: strconv.FormatFloat(min(rate/whole, 1), 'g', -1, 64)}
		maps.Copy(labels, m.Labels)
		m.Labels = labels
	}
	if f.RequestedMilliCPU == 0 {
		requests := *cmp.Or(m.Requests, &openfaas.Resources{})
		requests.CPU = fmt.Sprintf("%.0fm", max(1, 1000*min(fullCores*utilisation/plannedUtilisation, openfaas.MaxCores)))
		m.Requests = &requests
	}
}

// ratePerReplica raises a slow function's planned rate until its peak gets no more replicas than it needs,
// since the autoscaler rounds the load up to a whole request a second.
func ratePerReplica(planned, peak float64) float64 {
	if peak == 0 {
		return planned
	}
	return max(planned, math.Ceil(peak)/math.Ceil(peak/planned))
}

// utilisationWithoutQueue is that of the fewest replicas that keep to plannedRefusals, by Erlang B. It is 1 if one does.
func utilisationWithoutQueue(erlangs float64, slots int) float64 {
	servers := 0
	for refused := 1.0; refused > plannedRefusals && servers < openfaas.MaxReplicas*min(slots, 1000); {
		servers++
		refused = erlangs * refused / (float64(servers) + erlangs*refused)
	}
	if servers <= slots {
		return 1
	}
	return erlangs / float64((servers+slots-1)/slots*slots)
}
