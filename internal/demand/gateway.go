package demand

import (
	"math"

	"github.com/thaw/thaw/internal/history"
)

const (
	few = history.FewCalls
	// absentReadings is how long a function that left the metrics is remembered, in case they were cut short.
	absentReadings = 300
)

// gateway is one run of one replica of the gateway, as last read.
type gateway struct {
	// lead is the endpoint whose snapshots count. Others that have this gateway are its twins.
	lead                 *endpoint
	born, clock, started float64
	counters             map[string]*counter
	crowded              bool
	readings             int
}

// counter is one function at one gateway.
type counter struct {
	// totals are those that were last usable, at clock.
	totals
	clock    float64
	replicas int
	// reading is the latest that showed the function.
	reading int
	spoiled bool
	// wasAbsent says that the function has been out of the metrics since its totals.
	wasAbsent bool
	// mostAtFirst is the most that its next totals may be, if they are to count as new calls.
	mostAtFirst float64
}

func newGateway(lead *endpoint, clock float64) *gateway {
	return &gateway{lead: lead, clock: clock, counters: map[string]*counter{}}
}

func (g *gateway) present(c *counter) bool { return c.reading == g.readings }

// rise is a function's calls over so many seconds.
type rise struct {
	function string
	totals
	over float64
}

// advance takes the gateway's next snapshot and appends what rose. With fromHere, it only sets the starting point.
// Believable is the most calls that a counter which fell can have had since.
func (g *gateway) advance(s *snapshot, fromHere bool, believable float64, rises []rise) []rise {
	g.readings++
	for name, now := range s.functions {
		c := g.counters[name]
		if c == nil {
			c = &counter{clock: g.clock, reading: g.readings, mostAtFirst: math.Inf(1)}
			if fromHere {
				c.mostAtFirst = 0
			} else if g.crowded {
				c.mostAtFirst = few
			}
			g.counters[name] = c
		}
		c.wasAbsent = c.wasAbsent || c.reading < g.readings-1
		c.reading, c.replicas = g.readings, now.replicas
		if c.spoiled = now.spoiled || c.lostSeries(now.totals, s.born != 0); c.spoiled {
			continue
		}
		before := c.totals
		if c.beganAgain(now.totals, s.born != 0) {
			before, c.mostAtFirst, c.clock = totals{}, believable, g.clock
		}
		if now.started > c.mostAtFirst {
			c.spoiled = !fromHere
		} else if gain := now.minus(before); gain != (totals{}) {
			rises = append(rises, rise{name, gain, s.clock - c.clock})
		}
		c.totals, c.clock, c.wasAbsent, c.mostAtFirst = now.totals, s.clock, false, math.Inf(1)
		c.seconds = max(c.seconds, before.seconds)
	}
	for name, c := range g.counters {
		if !g.present(c) && (g.readings-c.reading > absentReadings || len(g.counters) > mostNames) {
			delete(g.counters, name)
		}
	}
	g.born, g.clock, g.started, g.crowded = s.born, s.clock, s.sum.started, s.crowded
	return rises
}

func (t totals) minus(earlier totals) totals {
	gain := totals{started: t.started - earlier.started, finished: t.finished - earlier.finished, seconds: max(0, t.seconds-earlier.seconds)}
	gain.errors = min(t.errors-earlier.errors, gain.finished)
	gain.refused = min(t.refused-earlier.refused, gain.errors)
	return gain
}

// lostSeries reports whether series are missing that should be there. A process that is known to have gone on
// keeps all of a function's, unless the function left the metrics altogether.
func (c *counter) lostSeries(now totals, sameProcess bool) bool {
	if c.wasAbsent {
		return false
	}
	lostFinished := c.finished > 0 && now.finished == 0 && now.started >= c.started
	return lostFinished && (sameProcess || c.started > few) || sameProcess && c.started > 0 && now.started == 0
}

// fell reports whether the counters cannot have gone on to these.
func (c *counter) fell(now totals) bool {
	return now.started < c.started || now.finished < c.finished || now.errors < c.errors || now.refused < c.refused ||
		c.started <= few && now.seconds > 0 && now.seconds < c.seconds*(1-1e-9)
}

// beganAgain includes a function that was removed and deployed again, whose counters may come back no lower.
func (c *counter) beganAgain(now totals, sameProcess bool) bool {
	return c.fell(now) || c.wasAbsent && c.started <= few && (!sameProcess || now != c.totals)
}

// comparison is how a snapshot stands to a gateway's counters.
type comparison struct {
	// fell says that some function's counters cannot have gone on.
	fell bool
	// identical says that some function that has been called is exactly as it was.
	identical bool
	// crept says that some large counter is only a little higher.
	crept bool
}

func (g *gateway) compare(s *snapshot) (found comparison) {
	for name, now := range s.functions {
		c := g.counters[name]
		switch {
		case c == nil || c.started == 0 || !g.present(c) || now.spoiled || c.lostSeries(now.totals, false):
		// More time with no more calls is another run's, which has come back to the same count.
		case c.fell(now.totals), c.started <= few && now.started == c.finished && c.seconds > 0 && now.seconds > c.seconds*(1+1e-9):
			found.fell = true
		case now.totals == c.totals:
			found.identical = true
		case c.started > few && now.started-c.started <= few:
			found.crept = true
		}
	}
	return found
}
