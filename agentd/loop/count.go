package loop

import (
	"fmt"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// none stands for no order.
	none = -1
	// orderLife is how long an order may take to show in a listing.
	orderLife policy.Seconds = 30
	// missesForLimit is how many accepted orders in a row must fail to show before that is taken for a limit.
	missesForLimit = 3
	// A limit that was found by reading back is tried again after a wait that doubles between these.
	firstLimit, longestLimit policy.Seconds = 10 * 60, 24 * 60 * 60
	// Another writer is left in charge for a time that doubles between these, whenever it writes again afterwards.
	firstYield, longestYield policy.Seconds = 2 * 60, 6 * 60 * 60
	// recovery is how long the count from before a redeploy is kept, while the policy sees the load again.
	recovery policy.Seconds = 30
	// countedWithin is how long after its replica is ready a call that woke a function may take to show, beyond the lag.
	countedWithin policy.Seconds = 2
	// silentWakes is how many rises from zero in a row, with no call counted, are taken for another writer's.
	silentWakes = 2
)

// count follows a managed function's replica count, and works out who changed it.
type count struct {
	last int
	// asked is the last order and earlier the one that it replaced, until a listing shows them.
	asked, earlier int
	askedAt        policy.Time
	// accepted says that the gateway has taken an order since the last listing.
	accepted bool
	misses   int
	// downAfter is the end of a wait for a call that may explain a miss.
	downAfter policy.Time
	// found holds until limit.retryAt.
	found openfaas.Range
	limit backoff

	// redeployed is set for one listing, and excused when the loop's own redeploy may have moved the count.
	redeployed, excused bool
	// had is the count before a redeploy.
	had                int
	recoverUntil       policy.Time
	unexplainedResetAt policy.Time

	yield   backoff
	contest string

	// uncounted says that it has woken and no call has been counted since. It has been ready for so many readings.
	uncounted bool
	readyFor  policy.Seconds
	silent    int
	// zeroFor counts the readings at zero, and stranded says that the last showed a call failing there.
	zeroFor  policy.Seconds
	stranded bool
}

func newCount(replicas int) count { return count{last: replicas, asked: none, earlier: none} }

func (c *count) ask(now policy.Time, replicas int) {
	if c.asked != replicas {
		c.earlier = c.asked
	}
	c.asked, c.askedAt = replicas, now
}

func (c *count) contested(now policy.Time) bool { return now < c.yield.retryAt }

func (c *count) allowed(now policy.Time, edition openfaas.Range) openfaas.Range {
	if now >= c.limit.retryAt {
		return edition
	}
	return openfaas.Range{Least: max(c.found.Least, edition.Least), Most: min(c.found.Most, edition.Most)}
}

// followCount accounts for the listed count, so that the policy sees a wake only where a call made one.
func (l *Loop) followCount(now policy.Time, f *function, reading policy.Reading, measured bool) {
	c := &f.count
	was, is, accepted, excused := c.last, f.status.Replicas, c.accepted, c.excused
	c.last, c.accepted, c.excused = is, false, false
	if now > c.askedAt+orderLife {
		c.asked, c.earlier = none, none
	}
	if is != was || (c.asked == 0 && reading.Started > 0) {
		c.misses = 0
	}
	// A count that is not zero after an order for zero is a wake only if a call is waiting or counted.
	called := reading.Started > 0 || f.status.AvailableReplicas == 0

	switch {
	case c.redeployed && !excused:
		if accepted || f.ordering {
			was = max(was, c.asked)
		}
		// A deploy is also how a function is taken from another autoscaler.
		c.recoverTo(now, was, is)
		c.yield, c.silent = backoff{}, 0
		f.controller.Scaled(is)
	case is == c.asked:
		if c.asked, c.earlier = none, none; is < c.found.Least || is > c.found.Most {
			c.limit = backoff{}
		}
		f.controller.Scaled(is)
	case excused:
	case (was == 0 || accepted && c.asked == 0 && called) && is > 0 && is != c.earlier && is <= f.platformMinimum:
		c.uncounted, c.readyFor = true, 0
		l.noteWake(f)
	case is == c.earlier && is != was:
		c.earlier = none
		f.controller.Scaled(is)
	case accepted && min(was, c.asked) <= is && is <= max(was, c.asked):
		f.controller.Scaled(is)
		l.missed(now, f)
	case is == was:
	case is < was && l.mayHideDeploy(f) && now >= c.unexplainedResetAt+firstLimit:
		c.unexplainedResetAt = now
		c.recoverTo(now, was, is)
		l.Log.Warn("the replicas were reset to the minimum, by a deploy that changed nothing or by another writer; restoring them this once",
			"function", f.name, "from", was, "to", is)
	default:
		l.giveWay(now, f, fmt.Sprintf("something else changed its replicas from %d to %d", was, is))
	}
	if measured {
		l.watchWakes(now, f, reading)
	}
	l.watchZero(f, reading)
}

func (c *count) recoverTo(now policy.Time, had, is int) {
	if c.asked, c.earlier = none, none; had > is {
		c.had, c.recoverUntil = had, now+recovery
	}
}

// mayHideDeploy reports whether the count is what an update would leave, on a provider that may not mark updates.
func (l *Loop) mayHideDeploy(f *function) bool {
	return !l.edition.provider.Community() && f.status.Labels[openfaas.RevisionLabel] == "" &&
		f.status.Labels[openfaas.ScaleLabelPrefix+"min"] != "" && f.status.Replicas == f.platformMinimum
}

// missed notes an order that was accepted and does not show.
func (l *Loop) missed(now policy.Time, f *function) {
	c := &f.count
	if c.asked == 0 {
		// It could be a wake whose call is not counted yet.
		c.downAfter = now + countedWithin + l.Group.Lag()
	}
	if c.misses++; c.misses >= missesForLimit {
		l.foundLimit(now, f, c.asked, c.last)
	}
}

// foundLimit stops asking for a count that the platform does not give.
func (l *Loop) foundLimit(now policy.Time, f *function, asked, got int) {
	c := &f.count
	c.found, c.misses = c.allowed(now, openfaas.AnyCount), 0
	c.limit.lengthen(now, firstLimit, longestLimit)
	details := []any{"function", f.name, "asked", asked, "got", got}
	switch {
	case asked > got:
		c.found.Most = max(got, 1)
		l.sayOnce(capped, details...)
	case got == 1:
		c.found.Least = 1
		l.sayOnce(noZero, details...)
	default:
		c.found.Least = got
		l.giveWay(now, f, fmt.Sprintf("something else keeps it at %d replicas", got))
	}
}

// giveWay leaves the function to another writer, until that has been quiet for a while.
func (l *Loop) giveWay(now policy.Time, f *function, evidence string) {
	c := &f.count
	c.contest, c.asked, c.recoverUntil = evidence, none, 0
	if c.contested(now) {
		c.yield.retryAt = now + c.yield.wait
		return
	}
	if now > c.yield.retryAt+longestYield {
		c.yield = backoff{}
	}
	c.yield.lengthen(now, firstYield, longestYield)
	l.Log.Warn("another writer sets the function's replicas, so agentd leaves it alone; 'thaw doctor' looks for other autoscalers",
		"function", f.name, "evidence", evidence, "for", c.yield.wait.Duration().String())
}

// watchWakes checks that each wake has a call.
func (l *Loop) watchWakes(now policy.Time, f *function, reading policy.Reading) {
	c, lag := &f.count, l.Group.Lag()
	switch {
	case reading.Started > 0:
		c.uncounted, c.silent = false, 0
	case c.uncounted && reading.Ready > 0:
		if c.readyFor++; c.readyFor > countedWithin+lag {
			if c.uncounted, c.silent = false, c.silent+1; c.silent >= silentWakes {
				l.giveWay(now, f, "it keeps rising from zero with no call counted, unless the metrics miss its calls")
			}
		}
	}
}

// watchZero checks that a call at zero wakes the function. It looks twice, since the list is read before the metrics.
func (l *Loop) watchZero(f *function, reading policy.Reading) {
	c := &f.count
	if f.status.Replicas > 0 {
		c.zeroFor, c.stranded = 0, false
		return
	}
	if c.stranded {
		l.edition.strands = true
		l.sayOnce(notWoke, "function", f.name)
	}
	// The first readings at zero still show calls from before.
	c.zeroFor++
	c.stranded = reading.Started > 0 && reading.Errors > 0 && c.zeroFor > 2*l.Group.Lag()+countedWithin
}
