package knative

import (
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	// shortestService, in seconds, keeps a request that was too quick to time from making a queue endless.
	shortestService = 0.001
	// chance is how many standard deviations above their mean the requests in flight may be with no queue.
	chance = 4
)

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
	// unfinished is how many requests were in flight when last seen.
	unfinished int64
	// service is how long a request takes, in seconds.
	service float64
	// queued is how many requests would be waiting had none been refused.
	queued float64
}

// during is the mean over the observation's span.
func (d *demand) during(seen *policy.Observation) float64 {
	d.waking = (d.waking || seen.Woke) && seen.Desired > 0 && seen.Ready == 0
	held := d.waking || seen.Woke
	lasting := d.unfinished - seen.Finished
	d.unfinished = seen.InFlight
	if !held && !seen.Active() {
		return 0
	}
	afterPause := d.lastAt < seen.Now-seen.Span
	d.lastAt = seen.Now

	if served := seen.Finished - seen.Refused; served > 0 {
		d.service = max(seen.Busy/float64(served), shortestService)
	}
	inFlight := max(d.measured(seen), float64(lasting))
	if seen.Refused == 0 || afterPause {
		d.queued = 0
	}
	if seen.Refused > 0 && d.limit > 0 {
		inFlight = d.withRefused(seen, inFlight)
	}
	if held || afterPause {
		// The activator reports the first request after an idle second at once, as a whole second in flight.
		inFlight = max(inFlight, 1/float64(seen.Span))
	}
	return max(inFlight, d.least)
}

// measured stands in for Knative's exact mean. The time that finished requests took is nearly that when they
// are short, and the count in flight when they are long or piling up. Always taking the larger, as
// Concurrency does, would add the count's noise to the load, and replicas with it.
func (d *demand) measured(seen *policy.Observation) float64 {
	span, count := float64(seen.Span), float64(seen.InFlight)
	busy := min(seen.Busy/span, seen.Concurrency)
	if d.service >= span || count > busy+chance*math.Sqrt(busy)+1 {
		return count
	}
	return busy
}

// withRefused adds the requests that got 429, which Knative would have queued and served. They never come
// back here, so the queue lasts only while refusals do.
func (d *demand) withRefused(seen *policy.Observation, running float64) float64 {
	span, queuedBefore := float64(seen.Span), d.queued
	work := running*span + (d.queued+float64(seen.Refused))*d.service
	done := min(work, d.limit*float64(seen.Ready)*span)
	d.queued = (work - done) / d.service
	return done/span + (queuedBefore+d.queued)/2
}
