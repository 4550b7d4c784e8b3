package pool

import "time"

const (
	firstDelay   = 50 * time.Millisecond
	longestDelay = 10 * time.Second
	// stableAfter is how long a replica must have been ready for its death not to count as a crash loop.
	stableAfter = 10 * time.Second
)

// backoff spaces out the starts of a function that keeps failing.
type backoff struct {
	failures int
	until    time.Time
}

// fail records the given count of failures in a row. Replicas that fail together count once, and
// a single failure is retried at once.
func (b *backoff) fail(inARow int) {
	b.failures = max(b.failures, inARow)
	if b.failures > 1 {
		b.until = time.Now().Add(min(firstDelay<<min(b.failures-2, 16), longestDelay))
	}
}
