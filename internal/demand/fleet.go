package demand

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// surge is how many times the recent peak a restarted gateway's first counts may be.
	surge = 10
	// peakDecay halves the peak in about a minute of readings.
	peakDecay  = 0.99
	mostDoubts = 3
)

var errFrozen = errors.New("the gateway's counters of its own work stand still, so this is a stale copy; read the gateway itself, not a cache")

// fleet turns snapshots of a gateway's replicas into samples. It does no I/O.
type fleet struct {
	// scraped says that the snapshots are Prometheus's.
	scraped   bool
	endpoints []*endpoint
	// begun says that a sample has been given, the latest at sampledAt. The first was at startDate.
	begun     bool
	sampledAt int64
	startDate float64
	// peak is the most requests a second that one gateway has lately started.
	peak float64

	// rises and doubts are for the next sample.
	rises     []rise
	doubts    []string
	backlog   backlog
	functions map[string]Function
}

func (f *fleet) add(e *endpoint) {
	e.newcomer = f.begun
	f.endpoints = append(f.endpoints, e)
}

// remove forgets an endpoint that is gone, and so the requests that were in flight there.
func (f *fleet) remove(e *endpoint) {
	f.endpoints = slices.DeleteFunc(f.endpoints, func(other *endpoint) bool { return other == e })
	for _, twin := range f.endpoints {
		if e.leads() && twin.gateway == e.gateway {
			e.gateway.lead = twin
		}
	}
}

func (f *fleet) doubt(format string, values ...any) {
	if doubt := fmt.Sprintf(format, values...); !slices.Contains(f.doubts, doubt) && len(f.doubts) <= mostDoubts {
		f.doubts = append(f.doubts, doubt)
	}
}

// take follows an endpoint's next snapshot.
func (f *fleet) take(e *endpoint, s *snapshot) {
	if e.frozen(s) {
		e.problem = errFrozen
		return
	}
	if !f.begun {
		f.startDate = s.date
	}
	e.problem = nil
	elapsed := 1.0
	if e.gateway != nil {
		elapsed = max(1, s.clock-e.marks[0].clock)
	}
	believable := few + surge*f.peak*elapsed
	if counts, fromHere := f.identify(e, s, e.note(s), believable); counts {
		g, known := e.gateway, len(f.rises)
		over := max(1, s.clock-g.clock)
		f.rises = g.advance(s, fromHere, believable, f.rises)
		calls := 0.0
		for _, r := range f.rises[known:] {
			calls += r.started
		}
		f.peak = max(f.peak*peakDecay, calls/over)
	}
	e.date, e.pulse = s.date, s.pulse
}

// identify gives the endpoint the gateway that its snapshot is of. It reports whether the snapshot counts, which
// a twin's does not, and whether it is only a starting point.
func (f *fleet) identify(e *endpoint, s *snapshot, fell bool, believable float64) (counts, fromHere bool) {
	for _, other := range f.endpoints {
		if e.mirrors(other, s, f.scraped) {
			if e.gateway = other.gateway; other.problem != nil && s.clock > e.gateway.clock {
				e.gateway.lead = e
			}
			return e.leads(), false
		}
	}
	if e.leads() && (e.recall(s, believable) || e.goesOn(s)) {
		return true, false
	}

	// Counters count from zero only in a new process. Those of an old one would be its whole life's calls.
	var fromZero bool
	since := s.clock - 1
	switch old := e.gateway; {
	case !f.begun:
	case old == nil && e.newborn(s, max(f.startDate, s.date-discovery)):
		fromZero, since = true, s.clock-(s.date-s.born)
	case old == nil:
		fromZero = e.newcomer && s.sum.started <= believable
	case !e.leads() && !fell && s.born == old.born:
		// It was taken for a twin, and is not one.
	default:
		fromZero, since = e.newborn(s, 0) || s.born >= old.born && s.sum.started <= believable, old.clock
	}
	if f.begun && !fromZero {
		f.doubt("%s shows counters that were not read before, and counting starts from them", e.name)
	}
	e.moveTo(newGateway(e, since))
	return true, !fromZero
}

// sample sums what was taken since the last one. It fails if no endpoint is current.
func (f *fleet) sample(now int64) (Sample, error) {
	if err := f.check(); err != nil {
		return Sample{}, err
	}
	if f.functions == nil {
		f.functions = map[string]Function{}
	}
	clear(f.functions)
	var spoiled []string
	for _, e := range f.endpoints {
		if !e.leads() {
			continue
		}
		spoiled = f.addLevels(e.gateway, e.problem == nil, spoiled)
		for _, earlier := range e.earlier {
			if e.alternating() && e.readings-earlier.leftAt < alternatingReadings {
				spoiled = f.addLevels(earlier.gateway, false, spoiled)
			}
		}
	}
	f.backlog.release(f.rises, f.sampledAt, now, f.functions)
	for _, name := range spoiled {
		delete(f.functions, name)
	}
	if len(f.doubts) > mostDoubts {
		f.doubts[mostDoubts] = "and more"
	}
	sample := Sample{Functions: f.functions, Doubt: strings.Join(f.doubts, "; ")}
	f.begun, f.sampledAt, f.rises, f.doubts = true, now, f.rises[:0], nil
	return sample, nil
}

// check notes the endpoints' problems as doubts, or as an error if they all have one.
func (f *fleet) check() error {
	var problems []error
	for _, e := range f.endpoints {
		switch {
		case e.problem != nil:
			problems = append(problems, fmt.Errorf("%s: %w", e.name, e.problem))
			if e.gateway == nil || e.leads() || e.gateway.lead.problem != nil {
				f.doubt("%s: %v", e.name, e.problem)
			}
		case e.alternating() && f.scraped:
			f.doubt("%s leads to several gateways in turn: have Prometheus scrape each replica", e.name)
		case e.alternating():
			f.doubt("%s leads to several gateways in turn: give --metrics for each replica, or the name of a headless Service", e.name)
		}
	}
	if len(problems) < len(f.endpoints) {
		return nil
	}
	f.doubts = nil
	empty := func(err error) bool { return errors.Is(err, ErrNoFunction) }
	if worse := slices.DeleteFunc(slices.Clone(problems), empty); len(worse) > 0 {
		problems = worse
	}
	return errors.Join(problems[:min(len(problems), mostDoubts)]...)
}

// addLevels adds a gateway's requests in flight and, if it is current, its replicas and spoiled functions.
func (f *fleet) addLevels(g *gateway, current bool, spoiled []string) []string {
	for name, c := range g.counters {
		if !g.present(c) {
			continue
		}
		function := entry(f.functions, name)
		function.InFlight += int64(c.started - c.finished)
		if current {
			function.Replicas = max(function.Replicas, c.replicas)
		}
		if f.functions[name] = function; current && c.spoiled {
			spoiled = append(spoiled, name)
		}
	}
	return spoiled
}

func entry(functions map[string]Function, name string) Function {
	if function, known := functions[name]; known {
		return function
	}
	return Function{Replicas: Unknown}
}
