package history

import (
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// mostRebounds is more than restarts could explain.
	mostRebounds = 5
	// largeStart is the most that a new series is believed to begin with, unless the traffic explains more.
	largeStart = 10_000
)

// ledger turns readings into calls, a step at a time, and keeps what the notes must tell.
type ledger struct {
	grid  grid
	table *table
	// firstStep and lastStep bound the steps that have data.
	firstStep, lastStep int
	gaps                gaps
	// busiest is the most calls that the gateways' readings of one step added, and total all of them.
	busiest, total, inStep float64
	// unplaced are the calls that old counters already held when they appeared in the period.
	unplaced            float64
	restarted, unusable bool
	byGateway           map[*gateway][]series
}

// gaps are the runs of steps in the period in which no gateway was scraped.
type gaps struct {
	count, steps               int
	longestFirst, longestSteps int
}

func newLedger(steps grid, rows *table) *ledger {
	return &ledger{grid: steps, table: rows, firstStep: never, lastStep: never, byGateway: map[*gateway][]series{}}
}

// doubts reports whether a step's last readings may not tell all that happened in it.
func (l *ledger) doubts(step int, all []series) bool {
	return slices.ContainsFunc(all, func(s series) bool {
		c, r := s.counter, s.readings[0]
		switch {
		case s.target.gateway.step != step-1 || math.IsNaN(r.calls):
			return true
		case c.step == step-1:
			return r.contradicts(c.last)
		case c.step == never:
			return r.calls > largeStart
		}
		return r.calls >= c.last.calls
	})
}

// enter takes a step's readings, and the gateways known by other means to have been scraped in it.
func (l *ledger) enter(step int, all []series, scraped []*gateway) error {
	var gateways []*gateway
	for _, s := range all {
		g := s.target.gateway
		if len(l.byGateway[g]) == 0 {
			gateways = append(gateways, g)
		}
		l.byGateway[g] = append(l.byGateway[g], s)
	}
	for _, g := range scraped {
		if !slices.Contains(gateways, g) {
			gateways = append(gateways, g)
		}
	}
	l.inStep = 0
	for _, g := range gateways {
		l.enterGateway(step, g, l.byGateway[g])
		g.step, l.byGateway[g] = step, l.byGateway[g][:0]
		if g.rebounds >= mostRebounds {
			return fmt.Errorf("the counters of %s keep falling and jumping back, as when one address leads to several gateways: "+
				"have Prometheus scrape each replica, or match only targets that it does", g.lead)
		}
	}
	l.busiest, l.total = max(l.busiest, l.inStep), l.total+l.inStep
	if len(gateways) > 0 {
		l.cover(step, all)
	}
	return l.table.advance(step)
}

func (l *ledger) cover(step int, all []series) {
	if l.lastStep == never {
		// What comes before the first scrape is unknown, so a step that it ends is not covered.
		l.firstStep = min(step+1, int(l.earliest(step, all)/l.grid.step))
	} else if first := max(l.lastStep+1, l.grid.first); first < step {
		l.gaps.count++
		l.gaps.steps += step - first
		if step-first > l.gaps.longestSteps {
			l.gaps.longestFirst, l.gaps.longestSteps = first, step-first
		}
	}
	l.lastStep = step
}

func (l *ledger) earliest(step int, all []series) time.Duration {
	at := l.grid.end(step)
	for _, s := range all {
		at = min(at, s.readings[0].at)
	}
	return at
}

func (l *ledger) enterGateway(step int, g *gateway, all []series) {
	// A counter that starts from zero did so after this step.
	absentIn, fromZero, arrived := g.step, true, l.earliest(step, all)
	if g.step == never {
		absentIn, fromZero = l.lastStep, l.justStarted(step, all)
	}
	g.noteRestarts(all, arrived)
	for _, s := range all {
		c := s.counter
		for i, r := range s.readings {
			switch {
			case math.IsNaN(r.calls):
				l.unusable = true
				continue
			case c.step != never && !g.beganAgain(c.last, r):
				l.add(c.function, c.last, r, c.step)
			case c.step != never:
				l.restarted = l.restarted || step >= l.grid.first
				l.add(c.function, reading{}, r, max(absentIn, c.step))
			case r.at > arrived && (r.calls <= FewCalls || fromZero && l.believable(step, s.readings[i:])):
				l.add(c.function, reading{}, r, step)
			case fromZero && l.believable(step, s.readings[i:]):
				l.add(c.function, reading{}, r, absentIn)
			case l.lastStep != never && step >= l.grid.first:
				l.unplaced += r.calls
			}
			if c.rebounds(r) {
				g.rebounds++
			}
			c.last, c.step = r, step
		}
	}
}

// justStarted tells a new gateway from an old one that Prometheus has only now found.
func (l *ledger) justStarted(step int, all []series) bool {
	if l.lastStep == never {
		return false
	}
	counted := 0.0
	for _, s := range all {
		if first := s.readings[0].calls; !math.IsNaN(first) {
			counted += first
		}
	}
	return counted <= FewCalls+l.explained(step)
}

// believable tells a new series from an old one that Prometheus has only now begun to keep.
func (l *ledger) believable(step int, readings []reading) bool {
	first := readings[0].calls
	return first <= largeStart+l.explained(step) || len(readings) > 1 && first <= 10*(readings[1].calls-first)
}

// explained is the calls that the traffic so far could account for: five busy minutes, and twice the usual across a gap.
func (l *ledger) explained(step int) float64 {
	usual := l.total / float64(max(1, l.lastStep+1-l.firstStep))
	return l.busiest*float64(l.grid.first) + 2*usual*float64(step-1-l.lastStep)
}

// add enters the calls between two readings, the earlier of which was made in a given step.
func (l *ledger) add(function string, earlier, r reading, earlierStep int) {
	calls := r.calls - earlier.calls
	if calls == 0 {
		return
	}
	mean := math.NaN()
	if timed, spent := r.timed-earlier.timed, r.seconds-earlier.seconds; timed > 0 && spent >= 0 {
		mean = spent / timed
	}
	step := l.grid.stepOf(r.at)
	first := min(earlierStep+1, step)
	l.inStep += calls / float64(step+1-first)
	l.table.add(function, span{first: first, until: r.at, calls: int64(calls), mean: mean})
}
