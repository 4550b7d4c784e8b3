package measure

import "time"

// Request is what the measures need to know of one scheduled request.
type Request struct {
	// Latency runs from when the request was due to the end of its answer.
	Latency time.Duration
	// Wait is the part of that spent waiting for a start or a free slot.
	Wait time.Duration
	// Unsent requests never left the generator; they are neither failed nor timed.
	Unsent bool
	Failed bool
	// Cold requests found no ready replica. The first to wait for each start also has ColdEvent, and
	// those that waited with the function's first call ever have FirstCall.
	Cold, ColdEvent, FirstCall bool
	// Queued requests found every ready replica full.
	Queued bool
}

// MeetsSLO reports whether a request that was sent succeeded in time.
func (r Request) MeetsSLO(slo time.Duration) bool { return !r.Failed && r.Latency <= slo }
