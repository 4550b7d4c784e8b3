package trace

import (
	"slices"
	"time"
)

// BusiestMinute is the first minute with the most calls to all functions together. Where a step is longer
// than a minute, its calls are taken to come evenly.
func (t *Trace) BusiestMinute() (at time.Duration, calls int64) {
	minutes, longest := make([]int64, t.Length/time.Minute+1), max(t.Step, time.Minute)
	for _, f := range t.Functions {
		entries := f.entries()
		for e, ok := entries.next(); ok; e, ok = entries.next() {
			minutes[(e.at-t.origin)/time.Minute] += e.count
		}
	}
	most, seconds := slices.Max(minutes), int64(longest/time.Second)
	return time.Duration(slices.Index(minutes, most)) * time.Minute, (most*60 + seconds - 1) / seconds
}
