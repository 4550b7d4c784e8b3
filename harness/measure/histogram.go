package measure

import (
	"math/bits"
	"time"
)

// Each doubling is cut into 128 buckets, so no bucket is wider than 0.8% of what it holds.
const (
	precisionBits = 7
	bucketsPerRow = 1 << precisionBits
)

// Histogram gives quantiles within 1%. It never interpolates, which across the gap between warm and
// cold requests would report a latency that no request had.
type Histogram struct {
	// rows are made when first used, since most functions' latencies fall in a few.
	rows    [64 - precisionBits]*[bucketsPerRow]int64
	count   int64
	longest time.Duration
}

// Add counts one duration.
func (h *Histogram) Add(d time.Duration) { h.AddMany(d, 1) }

// AddMany counts a duration so many times.
func (h *Histogram) AddMany(d time.Duration, times int64) {
	nanos := uint64(max(d, 0))
	row := max(bits.Len64(nanos)-precisionBits, 0)
	h.row(row)[(nanos>>max(row-1, 0))%bucketsPerRow] += times
	h.count += times
	h.longest = max(h.longest, d)
}

func (h *Histogram) row(index int) *[bucketsPerRow]int64 {
	if h.rows[index] == nil {
		h.rows[index] = new([bucketsPerRow]int64)
	}
	return h.rows[index]
}

// Merge adds all that another histogram has counted.
func (h *Histogram) Merge(other *Histogram) {
	for index, counts := range other.rows {
		if counts != nil {
			into := h.row(index)
			for bucket, count := range counts {
				into[bucket] += count
			}
		}
	}
	h.count += other.count
	h.longest = max(h.longest, other.longest)
}

// Latency is nil if nothing was counted.
func (h *Histogram) Latency() *Latency {
	if h.count == 0 {
		return nil
	}
	return &Latency{
		P50: h.percentile(50).Seconds(), P95: h.percentile(95).Seconds(), P99: h.percentile(99).Seconds(),
		Max: h.longest.Seconds(),
	}
}

// Count is how many durations were added.
func (h *Histogram) Count() int64 { return h.count }

// Buckets yields the middle and the count of each bucket that holds anything, shortest first.
func (h *Histogram) Buckets(yield func(time.Duration, int64) bool) {
	for index, counts := range h.rows {
		for bucket := 0; counts != nil && bucket < bucketsPerRow; bucket++ {
			if counts[bucket] == 0 {
				continue
			}
			middle := time.Duration(bucket)
			if index > 0 {
				width := time.Duration(1) << (index - 1)
				middle = min(time.Duration(bucketsPerRow+bucket)*width+width/2, h.longest)
			}
			if !yield(middle, counts[bucket]) {
				return
			}
		}
	}
}

// percentile is the middle of the bucket that holds the nearest rank.
func (h *Histogram) percentile(percent int64) time.Duration {
	rank := (h.count*percent + 99) / 100
	for middle, count := range h.Buckets {
		if rank -= count; rank <= 0 {
			return middle
		}
	}
	return h.longest
}
