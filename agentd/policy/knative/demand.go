package knative

import "github.com/thaw/thaw/agentd/policy"

// shortestService, in seconds, keeps a request that was too quick to time from making a queue endless.
const shortestService = 0.001

// demand works out from a gateway's metrics the requests in flight that Knative would have counted.
type demand struct {
	// limit is the function's max_inflight, or zero.
	limit float64
	// least is the smallest value that the stable mean does not round away.
	least float64

	// waking says that a request is held for a cold start, which no metric shows.
	waking bool
	// lastAt is the last tick with any demand.
	lastAt policy.Time
	// service is how long a request takes, in seconds.
	service float64
	// queued is how many requests would be waiting had none been refused.
	queued float64
}

// during is the mean over the observation's span.
func (d *demand) during(seen *policy.Observation) float64 {
	d.waking = (d.waking || seen.Woke) && seen.Desired > 0 && seen.Ready == 0
	held := d.waking || seen.Woke
	if !held && !seen.Active() {
		return 0
	}
	afterPause := d.lastAt < seen.Now-seen.Span
	d.lastAt = seen.Now

	inFlight := seen.Concurrency
	if d.limit > 0 {
		inFlight = d.withRefused(seen, afterPause)
	}
	if held || afterPause {
		// The activator reports the first request after an idle second at once, as a whole second in flight.
		inFlight = max(inFlight, 1/float64(seen.Span))
	}
	return max(inFlight, d.least)
}

// withRefused adds the requests that got 429, which Knative would have queued and served. They never come
// back here, so the queue is forgotten as soon as refusals stop.
func (d *demand) withRefused(seen *policy.Observation, afterPause bool) float64 {
	if served := seen.Finished - seen.Refused; served > 0 {
		d.service = max(seen.Busy/float64(served), shortestService)
	}
	if seen.Refused == 0 || afterPause {
		d.queued = 0
	}
	if seen.Refused == 0 {
		return seen.Concurrency
	}
	span, queuedBefore := float64(seen.Span), d.queued
	work := seen.Concurrency*span + (d.queued+float64(seen.Refused))*d.service
	done := min(work, d.limit*float64(seen.Ready)*span)
	d.queued = (work - done) / d.service
	return done/span + (queuedBefore+d.queued)/2
}
