package census

import (
	"slices"
	"sort"
	"time"

	"github.com/thaw/thaw/harness/load"
)

// Life is one replica's. A gateway names none, so the newest is taken to go first and the oldest to serve first.
type Life struct {
	// Ready is zero if it was never seen to be.
	Asked, Ready, Gone time.Time
	// Busy is exact for a function with one replica. With more it is the most that it could have been.
	Busy time.Duration
}

// lives dates each change half-way between the polls on either side of it.
func lives(polls Polls, work work, end time.Time) []Life {
	var all []Life
	// living are indices into all, oldest first.
	var living []int
	shrink := func(to int, at time.Time) {
		for ; len(living) > to; living = living[:len(living)-1] {
			life := &all[living[len(living)-1]]
			life.Gone, life.Busy = at, work.timeWith(len(living), life.Asked, at)
		}
	}
	for i, poll := range polls {
		at := poll.Answered
		if i > 0 {
			at = at.Add(-at.Sub(polls[i-1].Asked) / 2)
		}
		if i > 0 && at.After(end) {
			break
		}
		// A replica that is still ready has not gone, though it is no longer wanted.
		existing := max(poll.Desired, poll.Ready)
		shrink(existing, at)
		for len(living) < existing {
			living, all = append(living, len(all)), append(all, Life{Asked: at})
		}
		for _, index := range living[:poll.Ready] {
			if all[index].Ready.IsZero() {
				all[index].Ready = at
			}
		}
	}
	shrink(0, end)
	return all
}

// work is how many requests a function's replicas had, at each time that this changed.
type work []level

type level struct {
	from     time.Time
	requests int
}

func newWork(exchanges []load.Exchange, verdicts []load.Verdict) work {
	levels := make(work, 0, 2*len(exchanges))
	for i, x := range exchanges {
		// One that timed out waiting never reached a replica.
		if from := x.Sent.Add(verdicts[i].Wait); from.Before(x.Ended) && (!x.Failed || verdicts[i].ColdEvent == 0) {
			levels = append(levels, level{from, 1}, level{x.Ended, -1})
		}
	}
	slices.SortFunc(levels, func(a, b level) int { return a.from.Compare(b.from) })
	for i := 1; i < len(levels); i++ {
		levels[i].requests += levels[i-1].requests
	}
	return levels
}

func (w work) changesBefore(moment time.Time) int {
	return sort.Search(len(w), func(i int) bool { return !w[i].from.Before(moment) })
}

// before is the number of requests just before a moment.
func (w work) before(moment time.Time) int {
	if changes := w.changesBefore(moment); changes > 0 {
		return w[changes-1].requests
	}
	return 0
}

// timeWith is how much of a period had at least so many requests.
func (w work) timeWith(requests int, from, to time.Time) (total time.Duration) {
	current := w.before(from)
	for _, next := range append(slices.Clip(w[w.changesBefore(from):w.changesBefore(to)]), level{from: to}) {
		if current >= requests {
			total += next.from.Sub(from)
		}
		from, current = next.from, next.requests
	}
	return total
}
