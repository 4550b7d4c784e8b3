// Package trace reads recorded traffic, in any of the published layouts or as a plain CSV, and plays it back.
package trace

import (
	"time"

	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/openfaas"
)

// Trace is recorded traffic. Its times count from its beginning, which is on a whole minute of the source's clock.
// Once open it is safe for concurrent use.
type Trace struct {
	// Name is the file's or folder's, without the path to it.
	Name string
	// Layout says what was read, such as "Azure Functions 2019".
	Layout string
	// Credit is what a figure drawn from the trace must cite. It is empty for a user's own.
	Credit    string
	Synthetic bool
	// Start is zero if the source's times are not dates.
	Start time.Time
	// Length is whole seconds, and every call comes before it.
	Length time.Duration
	// Step is the period that calls are counted over. It is zero if each has its own time.
	Step time.Duration
	// Functions are in order of name. Each has at least one call.
	Functions []*Function
	// Notes are sentences about what was missing, left out or assumed.
	Notes []string

	store *store
	// origin is the beginning on the source's clock.
	origin time.Duration
}

// Function is one function's calls, and what the trace knows of it.
type Function struct {
	// Name is unique in the trace, and does not depend on what was selected.
	Name    string
	Trigger string
	// Profile has the start-up and execution times that the trace gives apart from its calls.
	Profile timing.Profile
	// Limits are zero where unknown.
	Limits openfaas.Limits

	trace  *Trace
	series series
}

// Stats describe the calls in a period.
type Stats struct {
	Requests int64
	// BusiestMinute is the most calls in any minute of the clock. A longer step's calls are shared evenly among its minutes.
	BusiestMinute int64
	// MeanExec and LongestExec are of the calls that have an Exec of their own, and zero if none has.
	MeanExec, LongestExec time.Duration
}

// Selection is the part of a trace to read. The zero value is all of it.
type Selection struct {
	// Functions are names, in any letter case, in which * stands for any text.
	Functions []string
	// MayBeAbsent spares the note about names that match nothing. It is still an error if none matches.
	MayBeAbsent bool
	// Sample keeps only so many of those that have a call, chosen evenly by Seed.
	Sample int
	Seed   uint64
	// Part, counted from 1, keeps one of so many Parts. A function's part follows from its name alone.
	Part, Parts int
	// FirstDay and LastDay count periods of 24 hours from 1, at the trace's beginning, and are included.
	FirstDay, LastDay int
	// DateOrder is "dmy" or "mdy", for dates such as 12/1/2026. If it is empty, the rows must settle it.
	DateOrder string
}

// Err is the first failure, if any, to read calls back. A cursor that meets one ends early.
func (t *Trace) Err() error { return t.store.failure() }

// Close releases what the trace holds.
func (t *Trace) Close() error { return t.store.close() }
