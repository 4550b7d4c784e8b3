package loop

import (
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/demand"
)

const (
	// longestSpan is the most time between readings that is not a gap in the data.
	longestSpan policy.Seconds = 15
	// staleAfter is how many readings may show one wrong replica count, beyond their lag. A gateway polls every 5 s.
	staleAfter policy.Seconds = 30
	// fading is what is left of a peak of concurrency after each reading.
	fading = 0.9
)

// gauge follows one function's metrics.
type gauge struct {
	readAt policy.Time
	// watched is all the time for which there have been data, in earlier runs too.
	watched policy.Seconds
	// unread is the load of the ticks in which the function could not be listed.
	unread policy.Load
	// blind says why the function had no reading in this tick, or none to trust.
	blind      string
	blindSince policy.Time
	blindSaid  bool
	// shown is the metrics' replica count, which has been wrong for so many readings.
	shown    int
	wrongFor policy.Seconds

	// active is as of the last reading, and concurrency a fading peak.
	active      bool
	concurrency float64
	calledAt    policy.Time
}

// read reports false if there are no data.
func (f *function) read(now policy.Time, seen sight, lag policy.Seconds) (policy.Reading, bool) {
	load, known := seen.sample.Functions[f.series]
	f.unread.Started += load.Started
	f.unread.Finished += load.Finished
	f.unread.Errors += load.Errors
	f.unread.Refused += load.Refused
	f.unread.Busy += load.Busy
	switch {
	case !f.fresh:
		f.blind = "its namespace cannot be listed"
	case !seen.measured:
		f.blind = "the metrics cannot be read"
	case !known:
		f.blind = "the metrics do not mention it"
	default:
		f.blind = ""
	}
	if f.blind != "" {
		return policy.Reading{}, false
	}

	reading := policy.Reading{
		Now: now, Span: 1, Load: f.unread, InFlight: load.InFlight,
		Desired: f.status.Replicas, Ready: f.status.AvailableReplicas, Usage: f.status.Usage,
	}
	if f.readAt != 0 {
		reading.Span = max(now-f.readAt, 1)
	}
	f.readAt, f.unread, f.active = now, policy.Load{}, reading.Active()
	f.watched += min(reading.Span, longestSpan)
	f.concurrency = max(fading*f.concurrency, reading.Busy/float64(reading.Span), float64(reading.InFlight))
	if f.active {
		f.calledAt, f.unsaved = now, true
	}

	if f.wrongFor++; load.Replicas == demand.Unknown || load.Replicas == reading.Desired || load.Replicas != f.shown || reading.Started > 0 {
		f.wrongFor, f.shown = 0, load.Replicas
	}
	if f.wrongFor > staleAfter+lag {
		f.blind = "its metrics are stale: they have not followed its replica count"
	}
	if f.blind != "" || seen.sample.Doubt != "" || reading.Span > longestSpan {
		f.controller.Distrust(now)
	}
	return reading, true
}
