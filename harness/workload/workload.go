// Package workload describes traffic in the one form that the simulator and the load generator both play.
package workload

import "time"

// Epoch is when every generated workload's history begins: a Monday at midnight.
var Epoch = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// Workload is traffic over an unscored history and the scored period that follows it.
type Workload struct {
	// History and Length are whole seconds.
	History, Length time.Duration
	// Each function is called by exactly one stream.
	Streams []Stream
}

// End is when scoring stops, counted from Epoch.
func (w Workload) End() time.Duration { return w.History + w.Length }

// Stream is an ordered series of calls.
type Stream struct {
	// Functions are the indexes of the functions that it calls.
	Functions []int
	// Closed makes each call wait for the answer to the one before: it is due at the later of that and its At.
	Closed bool
	// Open starts the series afresh. Every cursor gives the same calls, in constant memory.
	Open func() Cursor
}

// Cursor yields a stream's calls in order of At, and then false.
type Cursor func() (Call, bool)

// Call is one request.
type Call struct {
	// At is counted from Epoch and is before the workload's End. The call is scored if At >= History.
	At       time.Duration
	Function int
	// Run numbers the scored runs from 1. Traffic that has no runs is all run 1.
	Run int
	// Exec is how long a trace says that the request ran, or zero. Only the simulator can honour it.
	Exec time.Duration
}

// Request is what each call to a function sends.
type Request struct {
	Method string
	// Path follows /function/NAME. It is empty or begins with "/" or "?".
	Path   string
	Header map[string]string
	Body   []byte
}
