// Package scenario reads the YAML files that describe an experiment, and generates their traffic.
package scenario

import (
	"time"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/harness/workload"
)

// Scenario is a validated experiment, with every default filled in.
type Scenario struct {
	Name        string
	Description string
	// File names the source in messages. Source is its text.
	File   string
	Source []byte

	// Functions is empty until Select if the file lists none.
	Functions  []Function
	History    time.Duration
	SLO        time.Duration
	Policies   []Policy
	Thresholds []measure.Threshold
	Platform   Platform
	// Replay is nil unless the calls come from a trace. The scenario then has no workload of its own.
	Replay *Replay

	// shared is for the functions that have no arrivals of their own.
	shared *arrivals
	// wholeStack is set when the file lists no functions. Its arrivals then stand for them in messages.
	wholeStack     bool
	arrivalsLine   int
	samplePayloads bool
	builtin        bool
	// window is how much of the generated traffic is scored, or zero for all.
	window time.Duration
}

// Function is a function of the stack that the scenario calls.
type Function struct {
	Name    string
	Line    int
	Request workload.Request

	own       *arrivals
	overrides overrides
}

// Policy is a SPEC, and where it was written.
type Policy struct {
	Spec string
	Line int
}

// Platform holds what the simulator assumes of the platform, and what the embedded one shares with it.
type Platform struct {
	// Profile has the simulator's times: ColdStart (1s), Exec (100ms) and, if given, CPUShare.
	timing.Profile
	// Concurrency (10) is how many requests fill a replica that sets no max_inflight.
	Concurrency int
	// MetricsLag (0s, whole seconds) is how late the gateway's request metrics show what happened.
	MetricsLag time.Duration
	// Timeout (60s) is the longest that a request may wait for a replica, and then the longest that it may run.
	Timeout time.Duration
}
