package knative

import "github.com/thaw/thaw/agentd/policy"

type phase int

const (
	activating phase = iota
	active
	inactive
)

// revision follows a function's path to zero, which takes more than a count of none.
type revision struct {
	window, retention policy.Seconds

	phase phase
	since policy.Time
	// direct says that requests bypass the activator. Otherwise they have gone through it since proxiedSince.
	direct       bool
	proxiedSince policy.Time
}

// reconcile returns the replicas to run, and when that or the phase changes if the arguments do not.
// With spare, the replicas could take a burst without the activator.
func (r *revision) reconcile(seen *policy.Observation, wanted int, spare bool) (int, policy.Time) {
	r.advance(seen, wanted)
	direct := spare && r.phase == active
	if r.direct && !direct {
		r.proxiedSince = seen.Now
	}
	r.direct = direct

	switch {
	case wanted > 0:
		return wanted, policy.Never
	case r.phase == activating:
		return seen.Desired, policy.Never
	case r.phase == active:
		return 1, r.since + r.window
	}
	if zeroAt := max(r.since+r.retention, r.proxiedSince+zeroGrace); seen.Now < zeroAt {
		return seen.Desired, zeroAt
	}
	return 0, policy.Never
}

func (r *revision) advance(seen *policy.Observation, wanted int) {
	next := active
	switch {
	case wanted == 0 && r.phase == inactive:
		return
	case seen.Ready == 0:
		next = activating
	case wanted == 0 && r.phase == active && seen.Now >= r.since+r.window:
		next = inactive
	}
	if next != r.phase {
		r.phase, r.since = next, seen.Now
	}
}
