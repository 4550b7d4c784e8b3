// Package demand turns the counters of a gateway's replicas, read from their own pages or from Prometheus,
// into what each function was asked to do since the last reading.
package demand

import (
	"context"
	"errors"
)

// ErrNoFunction is in the error of a Read for which every server answered, and none had a function's series.
var ErrNoFunction = errors.New("the gateway knows of no function yet")

// Source is one reader's view of an installation's metrics. It is not safe for concurrent use.
type Source interface {
	// Read returns what happened since the last Read that succeeded; the first only sets the starting point.
	// Now is the caller's tick, in seconds, and never goes back. An error means that there are no data.
	Read(ctx context.Context, now int64) (Sample, error)
}

// Sample is one reading, valid until the next.
type Sample struct {
	// Functions are by "name.namespace". One that the metrics know but that was never called has an entry,
	// so no entry means no data.
	Functions map[string]Function
	// Doubt says why some load may be missing, as when one gateway of several cannot be read.
	Doubt string
	// Lag is how many seconds a request may take to show.
	Lag int64
}

// Unknown stands for a count that the metrics do not give.
const Unknown = -1

// Function is summed over the gateway's replicas.
type Function struct {
	Started, Finished int64
	// Errors are the finished requests that got no 2xx answer, and Refused those of them that got 429.
	Errors, Refused int64
	// Busy is the time that the finished requests took, in seconds.
	Busy     float64
	InFlight int64
	// Replicas is the desired count as the gateway last polled it, or Unknown.
	Replicas int
}
