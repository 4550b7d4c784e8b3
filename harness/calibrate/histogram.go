package calibrate

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/thaw/thaw/harness/timing"
)

const (
	// droppedBits leaves 7 of a float's 52, so that no bucket is wider than 0.8% of what it holds.
	droppedBits = 45
	mostSlices  = 1000
)

// histogram holds any number of times in bounded memory. Each bucket keeps its sum, so the mean is
// exact even where a few slow requests make most of it, which a sample of them would not give.
type histogram struct {
	total
	buckets map[uint64]total
}

// total is of nanoseconds.
type total struct {
	count int64
	sum   float64
}

func (t total) plus(other total) total { return total{t.count + other.count, t.sum + other.sum} }

func (t total) mean() float64 { return t.sum / float64(max(t.count, 1)) }

func (h *histogram) add(d time.Duration) {
	h.put(math.Float64bits(float64(d))>>droppedBits, total{1, float64(d)})
}

func (h *histogram) put(bucket uint64, t total) {
	if h.buckets == nil {
		h.buckets = map[uint64]total{}
	}
	h.total, h.buckets[bucket] = h.plus(t), h.buckets[bucket].plus(t)
}

func (h *histogram) merge(other histogram) {
	for _, bucket := range slices.Sorted(maps.Keys(other.buckets)) {
		h.put(bucket, other.buckets[bucket])
	}
}

// distribution cuts the times, in order, into equal slices and keeps the mean of each. It is nil if there are none.
func (h histogram) distribution() timing.Distribution {
	means := make([]time.Duration, min(h.count, mostSlices))
	// In these units a slice holds h.count, and one time is len(means), so both are whole.
	slice, room, sum := 0, h.count, 0.0
	for _, key := range slices.Sorted(maps.Keys(h.buckets)) {
		bucket := h.buckets[key]
		for left := bucket.count * int64(len(means)); left > 0; {
			taken := min(left, room)
			left, room, sum = left-taken, room-taken, sum+float64(float64(taken)*bucket.mean())
			if room == 0 {
				means[slice] = time.Duration(math.Round(sum / float64(h.count)))
				slice, room, sum = slice+1, h.count, 0
			}
		}
	}
	return timing.Measured(means)
}
