// Package workloadtest makes workloads from lists of calls.
package workloadtest

import (
	"slices"
	"time"

	"github.com/thaw/thaw/harness/workload"
)

// Calls are calls to one function at the given times.
func Calls(function int, times ...time.Duration) []workload.Call {
	calls := make([]workload.Call, len(times))
	for i, at := range times {
		calls[i] = workload.Call{At: at, Function: function, Run: 1}
	}
	return calls
}

// Stream plays the calls, which must be in order.
func Stream(closed bool, calls []workload.Call) workload.Stream {
	stream := workload.Stream{Closed: closed, Open: func() workload.Cursor {
		left := calls
		return func() (call workload.Call, more bool) {
			if more = len(left) > 0; more {
				call, left = left[0], left[1:]
			}
			return call, more
		}
	}}
	for _, call := range calls {
		if !slices.Contains(stream.Functions, call.Function) {
			stream.Functions = append(stream.Functions, call.Function)
		}
	}
	return stream
}
