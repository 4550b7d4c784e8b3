package histogram

import "github.com/thaw/thaw/agentd/policy"

const (
	binWidth policy.Seconds = 60

	headPercent, tailPercent = 5, 99
	// minCV is the coefficient of variation of the bins' counts below which they show no pattern.
	minCV = 2
)

// bins is the range-limited histogram of idle times. It keeps its statistics up to date as counts are added.
type bins struct {
	counts                []int64
	inBounds, outOfBounds int64
	// repeats are those of the first bin that the tail leaves out, lest one burst hide every longer idle time.
	repeats    int64
	squares    float64
	head, tail cursor
}

// cursor is the bin that holds a percentile, and the count of the bins before it.
type cursor struct {
	bin    int
	before int64
}

func newBins(limit policy.Seconds) bins { return bins{counts: make([]int64, limit/binWidth)} }

func (b *bins) limit() policy.Seconds { return policy.Seconds(len(b.counts)) * binWidth }

func (b *bins) record(idle policy.Seconds) {
	if idle >= b.limit() {
		b.outOfBounds++
		return
	}
	b.add(int(idle/binWidth), 1)
}

// add takes a positive count.
func (b *bins) add(bin int, count int64) {
	b.squares += float64(count) * float64(2*b.counts[bin]+count)
	b.counts[bin] += count
	b.inBounds += count
	b.follow(&b.head, nearestRank(headPercent, b.inBounds), bin, count)
	b.follow(&b.tail, b.repeats+nearestRank(tailPercent, b.inBounds-b.repeats), bin, count)
}

func nearestRank(percent, total int64) int64 { return (total*percent + 99) / 100 }

// follow moves a cursor to the bin that holds a rank, after a count was added to a bin.
func (b *bins) follow(c *cursor, rank int64, bin int, count int64) {
	if bin < c.bin {
		c.before += count
	}
	for c.before >= rank {
		c.bin--
		c.before -= b.counts[c.bin]
	}
	for c.before+b.counts[c.bin] < rank {
		c.before += b.counts[c.bin]
		c.bin++
	}
}

// percentiles are the head rounded down to a bin's edge, and the tail rounded up.
func (b *bins) percentiles() (head, tail policy.Seconds) {
	return policy.Seconds(b.head.bin) * binWidth, policy.Seconds(b.tail.bin+1) * binWidth
}

// showPattern is the CV test. Over n bins, CV² = n × the sum of squares / the total² − 1.
func (b *bins) showPattern() bool {
	total := float64(b.inBounds)
	return float64(len(b.counts))*b.squares >= (minCV*minCV+1)*total*total
}
