package results

import (
	"time"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/platform"
)

// Records are everything that one arm observed. Times are the experiment's. A simulated arm has no
// Usage, and its requests need no Code, bytes, Method or Path.
type Records struct {
	// Start is when scoring began. Replicas that the history left running have events before it.
	Start time.Time
	// Requests are in order of Due.
	Requests []Request
	Replicas []platform.ReplicaEvent
	Usage    []platform.UsageSample
}

// Request is the record of one scheduled request.
type Request struct {
	measure.Request
	Function string
	// Run and Invocation count from 1, the latter within the function's run.
	Run, Invocation int
	Due             time.Time
	// Lag is how long after Due the request was sent. Latency includes it.
	Lag    time.Duration
	Method string
	// Path is the URL without the gateway's address.
	Path              string
	Code              uint16
	Error             string
	BytesIn, BytesOut uint64
	// Replica is empty if none was reached.
	Replica string
}
