// Package monitor shows how agentd is doing: to probes, to people and to Prometheus.
package monitor

import (
	"fmt"
	"sync"
	"time"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/state"
)

const (
	// stalledAfter is longer than a tick in which every call times out.
	stalledAfter = 5 * time.Minute
	// blindAfter lets a few failed ticks pass without a change of readiness.
	blindAfter = 30 * time.Second
)

// Loop is what is watched.
type Loop interface {
	Status() loop.Status
	Functions(reasons bool) []loop.FunctionStatus
	Function(name string) (loop.FunctionStatus, bool)
}

// Phase is where a run has got to.
type Phase string

// The phases, in order.
const (
	Waiting  Phase = "waiting for the gateway"
	Learning Phase = "learning from history"
	Running  Phase = "running"
)

// About is what does not change in a run.
type About struct {
	Version string `json:"version"`
	Policy  string `json:"policy"`
	// Gateway holds no credentials.
	Gateway   string    `json:"gateway"`
	DryRun    bool      `json:"dry_run"`
	StartedAt time.Time `json:"started_at"`
}

// Monitor is safe for concurrent use.
type Monitor struct {
	about About

	mu      sync.Mutex
	current view
}

// view is a run as the monitor has been told of it.
type view struct {
	phase  Phase
	loop   Loop
	saving func() state.Health
	// These are by the monotonic clock, so a jump of the other fails no probe.
	tickedAt, decidedAt time.Time
	decidingTicks       int64
}

// unstarted stands for the loop until there is one.
type unstarted struct{}

func (unstarted) Status() loop.Status                         { return loop.Status{States: map[loop.State]int{}} }
func (unstarted) Functions(bool) []loop.FunctionStatus        { return nil }
func (unstarted) Function(string) (loop.FunctionStatus, bool) { return loop.FunctionStatus{}, false }

// New returns the monitor of a run that is Waiting.
func New(about About) *Monitor {
	return &Monitor{about: about, current: view{phase: Waiting, loop: unstarted{}, saving: func() state.Health { return state.Health{} }}}
}

func (m *Monitor) change(edit func(*view)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit(&m.current)
}

func (m *Monitor) view() view {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.current
}

// WatchSaving says how to learn whether state is being saved.
func (m *Monitor) WatchSaving(health func() state.Health) {
	m.change(func(v *view) { v.saving = health })
}

// Learning says that history is being read.
func (m *Monitor) Learning() { m.change(func(v *view) { v.phase = Learning }) }

// Watch says that the loop is about to run. From then on, Ticked must follow each tick.
func (m *Monitor) Watch(running Loop) {
	m.change(func(v *view) { v.phase, v.loop, v.tickedAt = Running, running, time.Now() })
}

// Ticked says that a tick has ended, whether or not it had data.
func (m *Monitor) Ticked() {
	totals := m.view().loop.Status().Totals
	m.change(func(v *view) {
		v.tickedAt = time.Now()
		if deciding := totals.Ticks - totals.BlindTicks; deciding > v.decidingTicks {
			v.decidedAt, v.decidingTicks = v.tickedAt, deciding
		}
	})
}

// unhealthy is empty unless a restart would help. It asks nothing of the loop, which may be stuck.
func (v view) unhealthy() string {
	if stalled := time.Since(v.tickedAt); v.phase == Running && stalled > stalledAfter {
		return fmt.Sprintf("no tick has ended for %v", stalled.Round(time.Second))
	}
	return ""
}

// unready is empty if the loop has data.
func (v view) unready() string {
	switch {
	case v.phase != Running:
		return string(v.phase)
	case v.decidedAt.IsZero():
		return "no data yet; see /status"
	case time.Since(v.decidedAt) > blindAfter:
		return fmt.Sprintf("no data for %v; see /status", time.Since(v.decidedAt).Round(time.Second))
	}
	return ""
}
