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
func (h *Histogram) Add(d time.Duration) {
	nanos := uint64(max(d, 0))
	row := max(bits.Len64(nanos)-precisionBits, 0)
	h.row(row)[(nanos>>max(row-1, 0))%bucketsPerRow]++
	h.count++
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

// percentile is the middle of the bucket that holds the nearest rank.
func (h *Histogram) percentile(percent int64) time.Duration {
	rank := (h.count*percent + 99) / 100
	for index, counts := range h.rows {
		for bucket := 0; counts != nil && bucket < bucketsPerRow; bucket++ {
			if rank -= counts[bucket]; rank > 0 {
				continue
			}
			if index == 0 {
				return time.Duration(bucket)
			}
			width := time.Duration(1) << (index - 1)
			return min(time.Duration(bucketsPerRow+bucket)*width+width/2, h.longest)
		}
	}
	return h.longest
}
