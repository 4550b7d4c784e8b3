package loop

import (
	"cmp"
	"slices"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	// incumbency favours a replica that is running, so that near ties do not trade places.
	incumbency = 1.25
	// lately is how long after a call a function's first replica is the last thing to go.
	lately policy.Seconds = 60
	// eviction is how long a function that the budget took to zero stays there, unless it is called.
	eviction policy.Seconds = 60
)

// tier is what a replica is for. Each outranks the one before, whatever their values.
type tier int

const (
	keepsWarm tier = iota
	// sharesLoad is a further replica that recent requests were enough to occupy.
	sharesLoad
	takesCalls
)

// claim is a function's wish for replicas between two counts.
type claim struct {
	function      *function
	without, with int
	tier          tier
	value         float64
}

func (c claim) bytes() int64 { return int64(c.with-c.without) * c.function.described.MemoryBytes() }

// keepToBudget lowers the wanted counts, least valuable replicas first, until they fit or only the untouchable are left.
func (l *Loop) keepToBudget(now policy.Time) {
	excess := -l.MemoryBudget
	for _, f := range l.listed {
		if f.managed == nil {
			continue
		}
		if !l.mayChange(f) {
			f.wanted = max(f.current, f.count.asked)
		} else if now < f.evictedUntil && f.current == 0 && f.wanted > 0 && l.untouchable(now, f) == 0 {
			f.wanted, f.overruled = 0, overBudget
		}
		excess += int64(f.wanted) * f.described.MemoryBytes()
	}
	if excess > 0 {
		excess = drop(now, l.claims(now), excess)
	}
	problem := ""
	if excess > 0 {
		problem = "the memory budget is exceeded by replicas that are in use, waking or required"
	}
	if l.overBudget.note(now, problem) && problem != "" {
		l.Log.Warn(problem, "budget_bytes", l.MemoryBudget, "excess_bytes", excess)
	}
}

// drop returns what is left of the excess.
func drop(now policy.Time, claims []claim, excess int64) int64 {
	dropped := 0
	for ; dropped < len(claims) && excess > 0; dropped++ {
		c := claims[dropped]
		c.function.wanted, excess = c.without, excess-c.bytes()
	}
	// The last to go may have been large enough to spare some of the others.
	for _, c := range slices.Backward(claims[:dropped]) {
		f := c.function
		if f.wanted == c.without && excess+c.bytes() <= 0 {
			f.wanted, excess = c.with, excess+c.bytes()
		} else if f.overruled = overBudget; f.wanted == 0 && f.current > 0 {
			f.evictedUntil = now + eviction
		}
	}
	return excess
}

const overBudget = "the memory budget has no room for more"

// untouchable is the count that no budget takes a function below.
func (l *Loop) untouchable(now policy.Time, f *function) int {
	least := f.count.allowed(now, l.edition.allowed()).Least
	if f.active || f.described.Scaling.NeverZero || least > 0 {
		least = max(least, f.described.Scaling.Min)
	}
	if f.controller.Held(now) || f.blind != "" || f.count.contested(now) || now < f.count.downAfter {
		least = max(least, f.current)
	}
	return least
}

// claims come least valuable first. Where the policy has no opinion, that is the one called longest ago.
func (l *Loop) claims(now policy.Time) []claim {
	var claims []claim
	for _, f := range l.listed {
		if !l.mayChange(f) {
			continue
		}
		for nth, least := f.wanted, l.untouchable(now, f); nth > least; {
			c := claim{function: f, without: nth - 1, with: nth, tier: keepsWarm, value: f.controller.Value() / float64(nth)}
			if nth <= f.described.Scaling.Min {
				// A function that is awake has its minimum, so those go together.
				c.without, c.value = least, f.controller.Value()
				if now-f.calledAt < lately {
					c.tier = takesCalls
				}
			} else if f.concurrency > float64(nth-1) {
				c.tier, c.value = sharesLoad, f.concurrency/float64(nth*f.described.Slots)/float64(f.described.MemoryBytes())
			}
			if nth <= f.current {
				c.value *= incumbency
			}
			claims, nth = append(claims, c), c.without
		}
	}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(
			cmp.Compare(a.tier, b.tier), cmp.Compare(a.value, b.value), cmp.Compare(b.without, a.without),
			cmp.Compare(a.function.calledAt, b.function.calledAt), cmp.Compare(a.function.name, b.function.name),
		)
	})
	return claims
}
