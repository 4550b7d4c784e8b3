// Package census works out what a function's replicas did from what any OpenFaaS lets a client see: its status,
// polled, and the timing of its requests. It does no I/O, and trusts no clock but the client's.
package census

import (
	"sort"
	"time"
)

// PollEvery is the mean time between two readings of a status.
const PollEvery = 500 * time.Millisecond

// longestStep is the time between two polls past which a whole sleep and start could have gone unseen.
const longestStep = 4 * PollEvery

// Poll is a function's status at some moment between Asked and Answered.
type Poll struct {
	Asked, Answered time.Time
	Desired, Ready  int
}

// Polls are one function's, in order. There is at least one.
type Polls []Poll

// around returns the last poll that is surely before a moment and the first that is surely after it, with any
// between them. Before the first or after the last, it has only that one.
func (p Polls) around(moment time.Time) Polls {
	before := sort.Search(len(p), func(i int) bool { return p[i].Answered.After(moment) }) - 1
	after := sort.Search(len(p), func(i int) bool { return p[i].Asked.After(moment) })
	return p[max(before, 0):min(after+1, len(p))]
}

// ready is the fewest and the most ready replicas that the polls saw.
func (p Polls) ready() (fewest, most int) {
	fewest = p[0].Ready
	for _, poll := range p {
		fewest, most = min(fewest, poll.Ready), max(most, poll.Ready)
	}
	return fewest, most
}

// covers reports whether the polls around a moment are close enough to have missed nothing.
func (p Polls) covers(moment time.Time) bool {
	first, last := p[0].Asked, p[len(p)-1].Answered
	return max(last.Sub(first), last.Sub(moment), moment.Sub(first)) <= longestStep
}

// Unseen is the time that passed in long gaps between the polls.
func (p Polls) Unseen() (total time.Duration) {
	for i := 1; i < len(p); i++ {
		if gap := p[i].Answered.Sub(p[i-1].Asked); gap > longestStep {
			total += gap
		}
	}
	return total
}
