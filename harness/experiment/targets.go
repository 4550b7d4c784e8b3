package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strconv"

	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/internal/openfaas"
)

// plannedUtilisation is the share of a replica's slots that a careful operator plans to use.
const plannedUtilisation = 0.7

// setTargets gives a trace's function the settings that a careful operator would, from its history
// alone. It keeps any that the stack gives.
func (p *Plan) setTargets(m *member, f *sim.Function) {
	history, exec := m.traced.Stats(0, p.traffic.History), f.Earlier.Exec.Mean()
	if p.historyTimes().playsOwnDurations(m) {
		exec = cmp.Or(history.MeanExec, exec)
	}
	labels := map[string]string{}
	if p.Stack == nil {
		labels[openfaas.ScaleLabelPrefix+"max"] = strconv.Itoa(openfaas.MaxReplicas)
	}
	if m.Labels[openfaas.ScaleLabelPrefix+"target"] == "" {
		rate := ratePerReplica(float64(f.Slots)/exec.Seconds(), float64(history.BusiestMinute)/60)
		labels[openfaas.ScaleLabelPrefix+"target"] = strconv.Itoa(int(min(math.Ceil(rate/f.Scaling.Proportion), math.MaxInt32)))
		if rate < f.Scaling.Proportion {
			// The target is a whole number, so only the proportion can go lower.
			labels[openfaas.ScaleLabelPrefix+"target-proportion"] = strconv.FormatFloat(rate, 'g', -1, 64)
		}
	}
	maps.Copy(labels, m.Labels)
	m.Labels = labels

	// A function that mostly waits fills its slots long before its CPU limit, so that is what it should request.
	full := int64(math.Ceil(1000 * f.Earlier.CPUShare * float64(f.Slots)))
	if full > 0 && f.RequestedMilliCPU == 0 && full < cmp.Or(f.Limits.MilliCPU, 1000) {
		requests := *cmp.Or(m.Requests, &openfaas.Resources{})
		requests.CPU = fmt.Sprintf("%dm", full)
		m.Requests = &requests
	}
}

// ratePerReplica is the requests a second to plan for each replica. The autoscaler rounds the load up to
// a whole number, so a slow function's is raised until its peak gets no more replicas than it needs.
func ratePerReplica(capacity, peak float64) float64 {
	planned := plannedUtilisation * capacity
	return max(planned, max(1, math.Ceil(peak))/max(1, math.Ceil(peak/planned)))
}
