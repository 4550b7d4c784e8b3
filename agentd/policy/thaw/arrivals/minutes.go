package arrivals

import "math/bits"

// Minute counts whole minutes from the Unix epoch.
type Minute int64

const (
	hour Minute = 60
	day         = 24 * hour
	week        = 7 * day
	// remembered is a little over a week, in whole words.
	remembered Minute = 160 * 64
)

// marks say which of the recent minutes had a call.
type marks struct {
	Words [remembered / 64]uint64
	// Latest is the last that had one.
	Latest Minute
}

// mark takes a minute later than any before.
func (m *marks) mark(minute Minute) {
	for word := max(m.Latest/64+1, minute/64-remembered/64+1); word <= minute/64; word++ {
		m.Words[word%(remembered/64)] = 0
	}
	m.Words[minute%remembered/64] |= 1 << (minute % 64)
	m.Latest = minute
}

func (m *marks) word(index Minute) uint64 {
	if uint64(m.Latest/64-index) >= uint64(remembered/64) || index < 0 {
		return 0
	}
	return m.Words[uint64(index)%uint64(remembered/64)]
}

// span has a bit for each of up to 64 minutes, the first lowest.
func (m *marks) span(first Minute, length int) uint64 {
	index, offset := first>>6, uint(first&63)
	return (m.word(index)>>offset | m.word(index+1)<<(64-offset)) & (1<<length - 1)
}

func (m *marks) at(minute Minute) int { return int(m.word(minute>>6) >> uint(minute&63) & 1) }

func ones(word uint64) float32 { return float32(bits.OnesCount64(word)) }
