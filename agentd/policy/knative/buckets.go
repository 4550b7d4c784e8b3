package knative

import (
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

// unitsPerRequest gives the six decimals to which Knative rounds a mean.
const unitsPerRequest = 1e6

// buckets average one value a second, over the part of a window that lies between the first and last writes.
type buckets struct {
	units       policy.Tally
	first, last policy.Time
}

func newBuckets(length policy.Seconds) buckets { return buckets{units: policy.NewTally(length)} }

// write gives a value to each second of the span that ends now. A whole window without one restarts the mean.
func (b *buckets) write(now policy.Time, span policy.Seconds, value float64) {
	if from := now - span + 1; from-b.last >= b.units.Length() {
		b.first = from
	}
	b.last = now
	b.units.Add(now, span, int64(value*unitsPerRequest+0.5))
}

func (b *buckets) mean(now policy.Time) float64 {
	seconds := min(b.last-b.first+1, b.units.Length()-(now-b.last))
	if seconds <= 0 {
		return 0
	}
	return math.Floor(float64(b.units.Total(now))/float64(seconds)+0.5) / unitsPerRequest
}

// fallsAt is when the last mean next changes, if only zeros are written from now on.
func (b *buckets) fallsAt() policy.Time {
	if b.last-b.first+1 < b.units.Length() {
		return b.last + 1
	}
	return b.units.FallsAt()
}
