package monitor

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/shadow"
)

type metric struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("thaw_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("thaw_"+name+"_total", help, labels, nil), prometheus.CounterValue}
}

var (
	buildInfo    = gauge("build_info", "Always 1; the labels say what is running.", "version", "policy", "dry_run")
	ready        = gauge("ready", "1 if the loop has data, as /readyz says.")
	lastTick     = gauge("last_tick_timestamp_seconds", "When the last tick ended.")
	lastDecision = gauge("last_decision_timestamp_seconds", "When the last tick that had data ended.")
	ticks        = counter("ticks", "Ticks of the loop.")
	blindTicks   = counter("blind_ticks", "Ticks that had no data, and so decided nothing.")
	tickSeconds  = counter("tick_seconds", "Time spent in ticks, waiting for the gateway included.")
	metricsLag   = gauge("metrics_lag_seconds", "How late the gateway's metrics are taken to be.")
	scales       = counter("scales", "Changes made to replica counts.", "direction")
	failedScales = counter("failed_scales", "Changes to replica counts that were refused or not answered.")
	resizes      = counter("resizes", "Changes made to CPU or memory limits.")
	requests     = counter("requests", "Requests to managed functions.")
	coldEvents   = counter("cold_events", "Times that a managed function was woken from zero, as inferred.")
	functions    = gauge("functions", "Functions, by what the loop is doing about them.", "state")
	memory       = gauge("memory_bytes", "Memory limits of the managed functions' replicas; imagined ones in a dry run.")
	memoryBudget = gauge("memory_budget_bytes", "The memory budget, if there is one.")

	stateSaving   = gauge("state_saving", "1 if what is learned is being saved for every function.")
	statePending  = gauge("state_pending_files", "State files that are waiting to be written.")
	stateWrites   = counter("state_writes", "State files written.")
	stateFailures = counter("state_failed_writes", "Attempts to write a state file that failed.")
	stateSetAside = counter("state_set_aside", "State files that could not be used, and were set aside.")

	functionState      = gauge("function_state", "Always 1; the label says what the loop is doing about the function.", "function", "state")
	functionReplicas   = gauge("function_replicas", "Replicas that the gateway is asked to have.", "function")
	functionReady      = gauge("function_ready_replicas", "Replicas that are ready.", "function")
	functionWanted     = gauge("function_wanted_replicas", "The last decision, within all limits.", "function")
	functionMemory     = gauge("function_replica_memory_bytes", "The memory that one replica is charged for.", "function")
	functionRequests   = counter("function_requests", "Requests to the function.", "function")
	functionColdEvents = counter("function_cold_events", "Times that the function was woken from zero, as inferred.", "function")

	// A dry run's sums carry on from the last run's, which a counter would show as a burst.
	dryRunSeconds  = gauge("dry_run_compared_seconds", "How long the dry run has had data for.")
	dryRunRequests = gauge("dry_run_requests", "Requests that the dry run has compared over.")
	dryRunStarts   = gauge("dry_run_replica_starts", "Replicas started: actual, or estimated for the policy.", "course")
	dryRunReplicas = gauge("dry_run_replica_seconds", "Time that replicas existed: actual, or estimated for the policy.", "course")
	dryRunCold     = gauge("dry_run_cold_events", "Cold events: actual, or estimated for the policy.", "course")
	dryRunIdle     = gauge("dry_run_idle_byte_seconds", "Idle memory over time: actual, or estimated for the policy.", "course")
	functionCold   = gauge("function_dry_run_cold_events", "The function's part of thaw_dry_run_cold_events.", "function", "course")
	functionIdle   = gauge("function_dry_run_idle_byte_seconds", "The function's part of thaw_dry_run_idle_byte_seconds.", "function", "course")
)

func (m *Monitor) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{m}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector makes every series anew at each scrape, so that a function's go when it does.
type collector struct{ *Monitor }

// Describe promises nothing, since which metrics there are depends on the run.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(to chan<- prometheus.Metric) {
	v := c.view()
	status, out := c.status(v, v.loop.Functions(false)...), page(to)
	out.add(buildInfo, 1, status.Version, status.Policy, strconv.FormatBool(status.DryRun))
	out.flag(ready, status.Ready)
	out.loop(status.Loop)

	saving := status.State
	out.flag(stateSaving, saving.Folder != "" && saving.Problem == "" && saving.LeftAlone == 0)
	out.add(statePending, float64(saving.Pending))
	out.add(stateWrites, float64(saving.Writes))
	out.add(stateFailures, float64(saving.FailedWrites))
	out.add(stateSetAside, float64(saving.SetAside))
	for _, function := range status.Functions {
		out.function(function)
	}
}

type page chan<- prometheus.Metric

func (p page) add(m metric, value float64, labels ...string) {
	// Only a label that is not UTF-8 can fail, and the other series are still of use.
	if series, err := prometheus.NewConstMetric(m.Desc, m.kind, value, labels...); err == nil {
		p <- series
	}
}

func (p page) flag(m metric, set bool) {
	if set {
		p.add(m, 1)
	} else {
		p.add(m, 0)
	}
}

func (p page) instant(m metric, at time.Time) {
	if !at.IsZero() {
		p.add(m, float64(at.UnixMilli())/1000)
	}
}

func (p page) loop(status loop.Status) {
	p.instant(lastTick, status.TickedAt)
	p.instant(lastDecision, status.DecidedAt)
	p.add(ticks, float64(status.Totals.Ticks))
	p.add(blindTicks, float64(status.Totals.BlindTicks))
	p.add(tickSeconds, status.Totals.TickSeconds)
	p.add(metricsLag, float64(status.LagSeconds))
	p.add(scales, float64(status.Totals.ScaleUps), "up")
	p.add(scales, float64(status.Totals.ScaleDowns), "down")
	p.add(failedScales, float64(status.Totals.FailedScales))
	p.add(resizes, float64(status.Totals.Resizes))
	p.add(requests, float64(status.Totals.Requests))
	p.add(coldEvents, float64(status.Totals.ColdEvents))
	for _, state := range loop.AllStates {
		p.add(functions, float64(status.States[state]), string(state))
	}
	p.add(memory, float64(status.MemoryBytes))
	if status.MemoryBudgetBytes > 0 {
		p.add(memoryBudget, float64(status.MemoryBudgetBytes))
	}
	if compared := status.DryRun; compared != nil {
		p.add(dryRunSeconds, float64(compared.Seconds))
		p.add(dryRunRequests, float64(compared.Requests))
		for course, tally := range courses(compared) {
			p.add(dryRunStarts, float64(tally.ReplicaStarts), course)
			p.add(dryRunReplicas, tally.ReplicaSeconds, course)
			p.add(dryRunCold, float64(tally.ColdEvents), course)
			p.add(dryRunIdle, tally.IdleGBSeconds*gib, course)
		}
	}
}

func (p page) function(f loop.FunctionStatus) {
	p.add(functionState, 1, f.Name, string(f.State))
	p.add(functionReplicas, float64(f.Replicas), f.Name)
	p.add(functionReady, float64(f.Ready), f.Name)
	p.add(functionWanted, float64(f.Wanted), f.Name)
	p.add(functionMemory, float64(f.MemoryBytes), f.Name)
	p.add(functionRequests, float64(f.Requests), f.Name)
	p.add(functionColdEvents, float64(f.ColdEvents), f.Name)
	if f.DryRun != nil {
		for course, tally := range courses(f.DryRun) {
			p.add(functionCold, float64(tally.ColdEvents), f.Name, course)
			p.add(functionIdle, tally.IdleGBSeconds*gib, f.Name, course)
		}
	}
}

const gib = 1 << 30

func courses(compared *shadow.Comparison) map[string]shadow.Tally {
	return map[string]shadow.Tally{"actual": compared.Actual, "policy": compared.Policy}
}
