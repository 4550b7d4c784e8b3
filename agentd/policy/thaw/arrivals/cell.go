package arrivals

import (
	"math"
	"math/bits"
)

// cell counts how often something happened in one context, forgetting all but so many of the latest times.
type cell struct{ Seen, Happened float32 }

func (c *cell) learn(happened bool, memory float32) {
	kept := 1 - 1/memory
	// The small term keeps the count from sinking to where arithmetic is slow.
	c.Seen, c.Happened = float32(c.Seen*kept)+1, float32(c.Happened*kept)+1e-9
	if happened {
		c.Happened++
	}
}

// odds are the log-odds, with the prior chance counted as one more time.
func (c cell) odds(prior float32) float32 {
	return log2((c.Happened + prior) / (max(c.Seen-c.Happened, 0) + 1.001 - prior))
}

// log2 is within 0.01, quick, and the same on every processor.
func log2(x float32) float32 {
	word := math.Float32bits(x)
	fraction := float32(word&(1<<23-1)) * (1.0 / (1 << 23))
	return float32(int32(word>>23)-127) + float32(fraction*(1.3466-float32(0.3466*fraction)))
}

func logOf[N Minute | int64](count N) float32 { return log2(float32(count)) }

// bucket keeps a count exact below twice 1<<precision, and then has that many buckets for each doubling.
func bucket(count Minute, precision int) int {
	shift := max(bits.Len64(uint64(count))-1-precision, 0)
	return shift<<precision + int(count>>shift)
}

func flag(set bool) float32 {
	if set {
		return 1
	}
	return 0
}
