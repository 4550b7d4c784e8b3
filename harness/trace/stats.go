package trace

import (
	"math"
	"time"
)

// Stats describes the calls from one time up to another. A step counts if it ends in that period.
func (f *Function) Stats(from, until time.Duration) Stats {
	var stats Stats
	var minute time.Duration
	var inMinute, timed int64
	var execs float64
	step, entries := f.trace.Step, f.entries()
	for e, ok := entries.next(); ok; e, ok = entries.next() {
		at := e.at - f.trace.origin
		if last := at + max(step-1, 0); last >= until {
			break
		} else if last < from {
			continue
		}
		stats.Requests += e.count
		if at/time.Minute != minute {
			minute, inMinute = at/time.Minute, 0
		}
		if step > time.Minute {
			inMinute = int64(math.Ceil(float64(e.count) / step.Minutes()))
		} else {
			inMinute += e.count
		}
		stats.BusiestMinute = max(stats.BusiestMinute, inMinute)
		if e.exec > 0 {
			timed += e.count
			execs += float64(float64(e.count) * float64(e.exec))
			stats.LongestExec = max(stats.LongestExec, e.exec)
		}
	}
	if timed > 0 {
		stats.MeanExec = time.Duration(math.Round(execs / float64(timed)))
	}
	return stats
}
