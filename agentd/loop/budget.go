package loop

import (
	"cmp"
	"slices"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	// incumbency favours a replica that is running, so that near ties do not trade places.
	incumbency = 1.25
	// eviction is how long a function that the budget took to zero stays there, unless it is called.
	eviction policy.Seconds = 60
)

// claim is a function's wish for replicas beyond a lower count.
type claim struct {
	function *function
	without  int
	// working says that recent requests were enough to occupy it. Such claims outrank all that only keep a function warm.
	working bool
	value   float64
}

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
		for _, dropped := range l.claims(now) {
			f := dropped.function
			excess -= int64(max(f.wanted-dropped.without, 0)) * f.described.MemoryBytes()
			if f.wanted, f.overruled = min(f.wanted, dropped.without), overBudget; f.wanted == 0 && f.current > 0 {
				f.evictedUntil = now + eviction
			}
			if excess <= 0 {
				break
			}
		}
	}
	problem := ""
	if excess > 0 {
		problem = "the memory budget is exceeded by replicas that are in use, waking or required"
	}
	if l.overBudget.note(now, problem) && problem != "" {
		l.Log.Warn(problem, "budget_bytes", l.MemoryBudget, "excess_bytes", excess)
	}
}

const overBudget = "the memory budget has no room for more"

// untouchable is the count that no budget takes a function below.
func (l *Loop) untouchable(now policy.Time, f *function) int {
	least := f.count.allowed(now, l.edition.allowed()).Least
	if f.active || f.described.Scaling.NeverZero || least > 0 {
		least = max(least, f.described.Scaling.Min)
	}
	if f.controller.Held(now) || f.blind != "" || f.count.contested(now) {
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
			c := claim{function: f, without: nth - 1, value: f.controller.Value() / float64(nth)}
			if nth <= f.described.Scaling.Min {
				// A function that is awake has its minimum, so those go together.
				c.without, c.value = least, f.controller.Value()
			} else if c.working = f.concurrency > float64(nth-1); c.working {
				c.value = f.concurrency / float64(nth*f.described.Slots) / float64(f.described.MemoryBytes())
			}
			if nth <= f.current {
				c.value *= incumbency
			}
			claims, nth = append(claims, c), c.without
		}
	}
	rank := func(set bool) int {
		if set {
			return 1
		}
		return 0
	}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(
			cmp.Compare(rank(a.working), rank(b.working)), cmp.Compare(a.value, b.value), cmp.Compare(b.without, a.without),
			cmp.Compare(a.function.calledAt, b.function.calledAt), cmp.Compare(a.function.name, b.function.name),
		)
	})
	return claims
}
