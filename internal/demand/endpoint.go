package demand

import (
	"math"
	"slices"
)

const (
	// mostEarlier is how many replicas behind one address are followed, and earlierReadings for how long unseen.
	mostEarlier     = 16
	earlierReadings = 120
	// alternatingReadings is how long an address is doubted after it last went back to an earlier gateway.
	alternatingReadings = 30
	// mostPerSecond is more requests than one gateway takes, so a counter that leaps faster is another's.
	mostPerSecond = 50_000
	// dateSlack allows for the Date header's whole seconds.
	dateSlack = 2
	// discovery is how long a new replica may take to get an address, in seconds.
	discovery = 120
)

// endpoint is somewhere that a gateway's metrics are read: a page's address, or a target of Prometheus.
type endpoint struct {
	// name is for the user. Instances of one job are replicas, however alike; others may be twins.
	name, job, instance string
	// problem is why its latest snapshot is not current.
	problem error
	// newcomer says that it appeared after the source's starting point.
	newcomer bool

	gateway *gateway
	// earlier are gateways that it used to show, to which a load balancer may go back.
	earlier []former
	// marks are of its latest two snapshots, the newer first.
	marks                 [2]mark
	date, pulse           float64
	readings, doubtsUntil int
}

type former struct {
	*gateway
	leftAt int
}

// mark is enough of a snapshot to tell whether another could be of the same gateway.
type mark struct{ clock, calls float64 }

func (e *endpoint) leads() bool       { return e.gateway != nil && e.gateway.lead == e }
func (e *endpoint) alternating() bool { return e.readings < e.doubtsUntil }

// frozen reports whether the snapshot is a copy of the last. The embedded platform's has no pulse, and may be.
func (e *endpoint) frozen(s *snapshot) bool {
	return s.pulse > 0 && s.pulse == e.pulse && s.calls() == e.marks[0].calls
}

// note records a snapshot, and reports whether its counters are lower than the last's.
func (e *endpoint) note(s *snapshot) (fell bool) {
	fell = s.calls() < e.marks[0].calls
	if e.marks = [2]mark{{s.clock, s.calls()}, e.marks[0]}; fell {
		e.marks[1] = mark{}
	}
	e.readings++
	e.earlier = slices.DeleteFunc(e.earlier, func(f former) bool { return e.readings-f.leftAt > earlierReadings })
	return fell
}

// notAhead reports whether what it showed clearly before the other's latest snapshot was no more than that.
func (e *endpoint) notAhead(other *endpoint) bool {
	const clearly = 0.5
	for _, m := range e.marks {
		if m.clock+clearly <= other.marks[0].clock {
			return m.calls <= other.marks[0].calls
		}
	}
	return true
}

// mirrors reports whether its snapshot is of the gateway that the other leads. Scrapes are too far apart for busy
// counters to be identical, so there the time of birth is enough.
func (e *endpoint) mirrors(other *endpoint, s *snapshot, scraped bool) bool {
	g := other.gateway
	switch {
	case other == e || !other.leads() || s.born != g.born || !e.notAhead(other) || !other.notAhead(e):
		return false
	case e.gateway == g || e.instance == other.instance:
		return true
	case e.job == other.job || s.born == 0 && !scraped:
		return false
	}
	return s.born != 0 && scraped || g.compare(s).identical
}

// newborn reports whether the snapshot's process began since the endpoint was last read, or else since a date.
func (e *endpoint) newborn(s *snapshot, since float64) bool {
	if e.gateway != nil {
		return s.born > e.gateway.born && s.born >= e.date-dateSlack
	}
	return s.born != 0 && s.born >= since
}

// goesOn reports whether the snapshot is of the same run of the same gateway as the last.
func (e *endpoint) goesOn(s *snapshot) bool {
	g := e.gateway
	if s.born != 0 && g.born != 0 {
		// The time of birth is worked out from the machine's time of boot, which a corrected clock can move by a second.
		return s.born == g.born || math.Abs(s.born-g.born) <= 1.001 && !e.newborn(s, 0) && s.sum.started > few && !g.compare(s).fell
	}
	if s.sum.started-g.started > mostPerSecond*max(1, s.clock-g.clock) {
		return false
	}
	// One function alone begins again when it is removed and deployed.
	found := g.compare(s)
	return !found.fell || found.identical || found.crept
}

// recall finds an earlier gateway that the snapshot is of, and makes it the current one.
func (e *endpoint) recall(s *snapshot, believable float64) bool {
	best := -1
	for i, f := range e.earlier {
		fits := s.born == f.born
		if s.born == 0 {
			// A restarted gateway climbs back to its old counts, where another replica leaps to them.
			leaps := f.started > e.gateway.started && s.sum.started-e.gateway.started > believable || s.sum.started < e.gateway.started
			fits = fits && leaps && f.started > few && s.sum.started >= f.started && !f.compare(s).fell
		}
		if fits && f.lead == e && (best < 0 || f.started > e.earlier[best].started) {
			best = i
		}
	}
	if best < 0 {
		return false
	}
	g := e.earlier[best].gateway
	e.earlier = slices.Delete(e.earlier, best, best+1)
	e.moveTo(g)
	e.doubtsUntil = e.readings + alternatingReadings
	return true
}

func (e *endpoint) moveTo(g *gateway) {
	if e.leads() {
		e.earlier = slices.Delete(e.earlier, 0, max(0, len(e.earlier)+1-mostEarlier))
		e.earlier = append(e.earlier, former{e.gateway, e.readings})
	}
	e.gateway = g
}
