package thaw

import (
	"slices"

	"github.com/thaw/thaw/agentd/policy/thaw/arrivals"
)

// peaks are the replicas without which requests would have queued, in each of the latest minutes with a call.
type peaks struct {
	// Needed begins with that of the minute Latest.
	Needed [16]int32
	Latest arrivals.Minute
}

func (p *peaks) record(latest arrivals.Minute, needed int) {
	if latest != p.Latest {
		copy(p.Needed[1:], p.Needed[:])
		p.Needed[0], p.Latest = 0, latest
	}
	p.Needed[0] = max(p.Needed[0], int32(needed))
}

// queueShare is what a wait for a slot is worth, as a share of a cold start. It may end before any start does.
const queueShare = 0.25

// forecast is the most replicas that are needed often enough to pay for themselves, in a minute in which
// having none would be expected to cost so many minutes of a replica.
func (p *peaks) forecast(minutesWorth float64) int {
	if slices.Max(p.Needed[:]) <= 1 {
		return 0
	}
	// One peak alone is no pattern.
	rank := max(1, float64(len(p.Needed))/(queueShare*minutesWorth))
	if rank >= float64(len(p.Needed)) {
		return 0
	}
	sorted := p.Needed
	slices.Sort(sorted[:])
	return int(sorted[len(sorted)-1-int(rank)])
}
