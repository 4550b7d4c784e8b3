package trace

import (
	"context"
	"errors"
	"time"

	"github.com/thaw/thaw/harness/workload"
)

// Open reads a file or a folder. The caller closes the trace.
func Open(ctx context.Context, path string, selection Selection) (*Trace, error) {
	return nil, errors.ErrUnsupported
}

// Err is the first failure, if any, to read calls back. A cursor that meets one ends early.
func (t *Trace) Err() error { return nil }

// Close releases what the trace holds.
func (t *Trace) Close() error { return nil }

// Calls plays the calls before until, as calls to the function of that index in a workload, all in run 1.
// Those known only by their step are placed uniformly at random inside it, afresh for each step.
func (f *Function) Calls(seed uint64, index int, until time.Duration) workload.Cursor { return nil }

// Stats describes the calls from one time up to another. A step counts if it ends in that period.
func (f *Function) Stats(from, until time.Duration) Stats { return Stats{} }
