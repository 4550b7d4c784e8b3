package loop

import (
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/shadow"
	"github.com/thaw/thaw/internal/openfaas"
)

// Status is the loop as a whole.
type Status struct {
	// TickedAt is when the last tick ended, and DecidedAt when the last that had data did.
	TickedAt  time.Time `json:"ticked_at,omitzero"`
	DecidedAt time.Time `json:"decided_at,omitzero"`
	// Problem is why the last tick decided nothing, or scaled nothing down.
	Problem  string         `json:"problem,omitempty"`
	Provider string         `json:"provider,omitempty"`
	Allowed  openfaas.Range `json:"allowed_replicas"`
	// LagSeconds is how late the metrics are taken to be.
	LagSeconds int64 `json:"metrics_lag_seconds"`
	// MemoryBytes is that of the managed functions' replicas, imagined ones in a dry run.
	MemoryBytes       int64 `json:"memory_bytes"`
	MemoryBudgetBytes int64 `json:"memory_budget_bytes,omitempty"`
	// States counts the functions in each.
	States map[State]int      `json:"states"`
	Totals Totals             `json:"totals"`
	DryRun *shadow.Comparison `json:"dry_run,omitempty"`
}

// Totals count from the loop's start.
type Totals struct {
	Ticks int64 `json:"ticks"`
	// BlindTicks are those that had no data.
	BlindTicks   int64   `json:"blind_ticks"`
	TickSeconds  float64 `json:"tick_seconds"`
	ScaleUps     int64   `json:"scale_ups"`
	ScaleDowns   int64   `json:"scale_downs"`
	FailedScales int64   `json:"failed_scales"`
	Resizes      int64   `json:"resizes"`
	// Requests and ColdEvents are the managed functions'. The latter are the wakes that were inferred.
	Requests   int64 `json:"requests"`
	ColdEvents int64 `json:"cold_events"`
}

// State is what the loop is doing about a function.
type State string

// The states.
const (
	// Managed is scaled by the policy, or in a dry run would be.
	Managed State = "managed"
	// Watched is only learned from.
	Watched State = "watched"
	// Contested is left alone for a while, since something else sets its replicas.
	Contested State = "contested"
	// Failing has had its last order refused or left unanswered.
	Failing State = "failing"
	// Blind is missing from the metrics, or they are stale.
	Blind State = "blind"
	// Invalid has labels or limits that cannot be read.
	Invalid State = "invalid"
)

// AllStates lists every State.
var AllStates = []State{Managed, Watched, Contested, Failing, Blind, Invalid}

// FunctionStatus is one function as of the last tick.
type FunctionStatus struct {
	// Name is qualified by the namespace, unless that is the default one.
	Name    string `json:"name"`
	State   State  `json:"state"`
	Problem string `json:"problem,omitempty"`
	// Replicas and Ready are as listed. Wanted is the last decision, within all limits.
	Replicas  int       `json:"replicas"`
	Ready     int       `json:"ready"`
	Wanted    int       `json:"wanted"`
	DecidedAt time.Time `json:"decided_at,omitzero"`
	Reason    string    `json:"reason,omitempty"`
	// Value is the policy's benefit of a warm replica for each unit of its cost, if it has an opinion.
	Value       float64            `json:"value,omitempty"`
	MemoryBytes int64              `json:"replica_memory_bytes"`
	Requests    int64              `json:"requests"`
	ColdEvents  int64              `json:"cold_events"`
	DryRun      *shadow.Comparison `json:"dry_run,omitempty"`
}

// Status may be called from any goroutine.
func (l *Loop) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := l.status
	status.Provider, status.Allowed, status.LagSeconds = l.edition.provider.Name, l.edition.allowed(), int64(l.Group.Lag())
	status.MemoryBudgetBytes, status.States = l.MemoryBudget, map[State]int{}
	for _, f := range l.listed {
		state, _ := f.state(l.now)
		if status.States[state]++; f.managed != nil {
			status.MemoryBytes += int64(f.current) * f.described.MemoryBytes()
		}
	}
	if l.DryRun {
		total := l.departed
		for _, f := range l.functions {
			if f.trial != nil {
				total.Add(f.trial.Comparison)
			}
		}
		status.DryRun = &total
	}
	return status
}

// Functions is in order of name, and may be called from any goroutine. Reasons are slow to work out,
// so they are left empty unless asked for.
func (l *Loop) Functions(reasons bool) []FunctionStatus {
	l.mu.Lock()
	listed := slices.Clone(l.listed)
	l.mu.Unlock()
	slices.SortFunc(listed, func(a, b *function) int { return strings.Compare(a.name, b.name) })
	all := make([]FunctionStatus, len(listed))
	for i, f := range listed {
		all[i] = l.statusOf(f, reasons)
	}
	return all
}

// Function is one of Functions, with its reason.
func (l *Loop) Function(name string) (FunctionStatus, bool) {
	l.mu.Lock()
	f := l.functions[name]
	exists := f != nil && f.goneAt == 0
	l.mu.Unlock()
	if !exists {
		return FunctionStatus{}, false
	}
	return l.statusOf(f, true), true
}

// statusOf locks for one function at a time, so that a long page holds up no tick.
func (l *Loop) statusOf(f *function, reason bool) FunctionStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := FunctionStatus{
		Name: f.name, Replicas: f.status.Replicas, Ready: f.status.AvailableReplicas, Wanted: f.wanted,
		MemoryBytes: f.described.MemoryBytes(), Requests: f.requests, ColdEvents: f.coldEvents,
	}
	status.State, status.Problem = f.state(l.now)
	if f.controller != nil && f.controller.DecidedAt() != 0 {
		status.Value, status.DecidedAt = f.controller.Value(), (f.controller.DecidedAt() - l.ahead).Instant()
	}
	if reason {
		status.Reason = f.reason()
	}
	if f.trial != nil {
		status.DryRun = new(f.trial.Comparison)
	}
	return status
}

func (f *function) state(now policy.Time) (State, string) {
	switch {
	case f.invalid != nil:
		return Invalid, f.invalid.Error()
	case f.managed == nil:
		return Watched, ""
	case f.count.contested(now):
		return Contested, f.count.contest
	case f.blind != "":
		return Blind, f.blind
	case f.failure.text != "":
		return Failing, f.failure.text
	}
	return Managed, ""
}
