// Package results is what a run stores: its summary, and each arm's requests and replicas.
package results

import (
	"time"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

// Format is the version of the run's folder and of every file in it.
const Format = 1

// Mode says how a run's figures came about.
type Mode string

// The modes of a run.
const (
	Live      Mode = "live"
	RealTime  Mode = "real-time"
	Simulated Mode = "simulated"
)

// Summary is summary.json.
type Summary struct {
	Format int `json:"format"`
	// Complete is false until every arm has run to its end.
	Complete bool `json:"complete"`
	// Stopped says why a run is incomplete, if it lived to say so.
	Stopped  string    `json:"stopped,omitempty"`
	Mode     Mode      `json:"mode"`
	Started  time.Time `json:"started"`
	Version  string    `json:"version"`
	Seed     uint64    `json:"seed"`
	Scenario Scenario  `json:"scenario"`
	// Trace is nil unless the calls came from one.
	Trace *Trace `json:"trace,omitempty"`
	// Runtime is nil for a simulated run.
	Runtime *runtimes.Info `json:"runtime,omitempty"`
	Machine Machine        `json:"machine"`
	// Installation is nil unless the run was on a gateway that Thaw did not start.
	Installation *Installation `json:"installation,omitempty"`
	// Notes are sentences that a reader needs in order to weigh the figures.
	Notes []string `json:"notes,omitempty"`
	// Arms are in the order asked for. The first is the baseline.
	Arms []Arm `json:"arms"`
	// NotRun has the policies that were asked for and have no arm.
	NotRun []NotRun `json:"not_run,omitempty"`
	Checks []Check  `json:"thresholds,omitempty"`
	// Frontier has a curve for each arm, in their order, if a sweep was asked for.
	Frontier []Curve `json:"frontier,omitempty"`
	// Bootstrap is nil without a sweep.
	Bootstrap *Bootstrap `json:"bootstrap,omitempty"`
	// Repeats has those that ran to their end, if more than one was asked for.
	Repeats []Repeat `json:"repeats,omitempty"`
	// Detailed names the functions whose timelines were kept in full, unless all were.
	Detailed []string `json:"detailed_functions,omitempty"`
	// Price is that of a GiB of memory for an hour, in the user's currency, or zero if none was given.
	Price float64 `json:"price_per_gib_hour,omitempty"`
	// Runs is empty unless the arms were taken from other folders.
	Runs []Source `json:"runs,omitempty"`
}

// Installation is what a run found out about the OpenFaaS that it used. It holds no address.
type Installation struct {
	openfaas.Provider
	Allowed openfaas.Range `json:"allowed_replicas"`
	// Autoscaler says whether its own was "on", "off" or "unknown". It is empty if no arm depended on that.
	Autoscaler string `json:"autoscaler,omitempty"`
	Evidence   string `json:"evidence,omitempty"`
}

// NotRun is a policy that needs what the run lacked, so that its figures would have misled.
type NotRun struct {
	// Policy is the SPEC as typed.
	Policy string `json:"policy"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

// Scenario says what was run.
type Scenario struct {
	Name           string  `json:"name"`
	Description    string  `json:"description,omitempty"`
	Quick          bool    `json:"quick"`
	HistorySeconds float64 `json:"history_seconds"`
	ScoredSeconds  float64 `json:"scored_seconds"`
	SLOSeconds     float64 `json:"slo_seconds"`
}

// Trace says whose traffic was played.
type Trace struct {
	Name      string `json:"name"`
	Layout    string `json:"layout"`
	Credit    string `json:"credit,omitempty"`
	Synthetic bool   `json:"synthetic,omitempty"`
	Functions int    `json:"functions"`
	// StepSeconds is the period that the trace counts calls over, or zero if each has its own time.
	StepSeconds float64 `json:"step_seconds"`
}

// Machine describes the hardware, and nothing that identifies its owner.
type Machine struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"`
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
}

// Arm is one policy's result.
type Arm struct {
	// Policy is the SPEC as typed.
	Policy string `json:"policy"`
	// Emulated marks our rendering of someone else's autoscaler.
	Emulated bool `json:"emulated,omitempty"`
	// Bound marks the oracle, which knows the future and cannot be run.
	Bound    bool `json:"bound,omitempty"`
	Complete bool `json:"complete"`
	measure.Measures
	// WallSeconds is the real time that the arm took, history and clean-up included.
	WallSeconds float64 `json:"wall_seconds"`
	// SendLag is how far behind its schedule the generator sent. It is nil for a simulated run.
	SendLag *measure.Latency `json:"send_lag_seconds,omitempty"`
	// Folder holds the arm's records, inside the run's folder. It is empty if none were stored.
	Folder string `json:"folder,omitempty"`
	// TimelineFolder holds a simulated arm's timeline.
	TimelineFolder string `json:"timeline_folder,omitempty"`
	// Model is the file, inside the run's folder, with what a policy that learns knew at the end.
	Model string `json:"model,omitempty"`
	// Turns has one for each of the summary's Repeats. The arm's measures are then their totals.
	Turns []Turn `json:"repeats,omitempty"`
	// Ratios to the baseline are by measure. They need two repeats.
	Ratios map[string]Ratio `json:"ratios,omitempty"`
	// Run counts from 1 among the summary's Runs, if it has any.
	Run int `json:"run,omitempty"`
	// Unlike says how that run differs from the baseline's, if it does so too much to compare.
	Unlike    []string   `json:"not_comparable,omitempty"`
	Functions []Function `json:"functions"`
}

// Function is one function's share of an arm.
type Function struct {
	Name string `json:"name"`
	// Image is empty for a function that only a trace describes.
	Image string `json:"image"`
	// TraceName is the trace's function whose calls it got, if that has another name.
	TraceName string `json:"trace_name,omitempty"`
	// Limits are as deployed, and nil for a function that has none.
	Limits *openfaas.Resources `json:"limits,omitempty"`
	// Resizing is nil unless the arm is one that resizes.
	Resizing *Resizing `json:"resizing,omitempty"`
	measure.Measures
}

// Resizing is what became of a function's limits.
type Resizing struct {
	// Resizes counts the changes in the scored period.
	Resizes     int64               `json:"resizes"`
	FinalLimits *openfaas.Resources `json:"final_limits,omitempty"`
}

// Check is a threshold's outcome on one arm.
type Check struct {
	measure.Threshold
	// Arm counts from 1, and tells apart two arms with one SPEC. It is 0 if the threshold applied to none.
	Arm int `json:"arm,omitempty"`
	// Value and Limit are in the measure's own unit.
	Value   float64 `json:"value"`
	Limit   float64 `json:"limit"`
	Outcome Outcome `json:"outcome"`
	// Reason says why the outcome is Unchecked.
	Reason string `json:"reason,omitempty"`
}

// Outcome says whether a threshold held.
type Outcome string

// A threshold is Unchecked if its policy did not run to the end, or its measure is unknown.
const (
	Met       Outcome = "met"
	Missed    Outcome = "missed"
	Unchecked Outcome = "unchecked"
)
