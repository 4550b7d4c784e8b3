package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

const (
	usualWindow = 6 * time.Hour
	// realTimeBudget is about how long a policy's replay may take, unless the user chose the window.
	realTimeBudget = 2 * time.Minute
	// loneCallCost is the real time allowed for a call that the clock skips to.
	loneCallCost = 50 * time.Millisecond
)

// choosePeriods sets a replay's history and window. It looks only at the arrivals, so it favours no policy.
func (p *Plan) choosePeriods() error {
	replay, length, history := p.Scenario.Replay, p.trace.Length, p.Scenario.History
	usualHistory := (length * 3 / 4).Truncate(time.Minute)
	if !replay.HistoryGiven {
		history = usualHistory
	}
	if history >= length {
		return fmt.Errorf("%s spans %s, which leaves nothing after a history of %s; try --history %s", p.trace.Name,
			durations.Format(length), durations.Format(history), durations.Format(usualHistory))
	} else if replay.Window > length-history {
		return fmt.Errorf("%s has only %s after a history of %s, too little for a window of %s; shorten --window or --history", p.trace.Name,
			durations.Format(length-history), durations.Format(history), durations.Format(replay.Window))
	}
	p.traffic.History, p.traffic.Length = history, cmp.Or(replay.Window, length-history)
	if replay.Window == 0 && !p.Trace.Whole {
		if !replay.HistoryGiven {
			p.skipSilence()
		}
		p.shortenWindow()
	}
	if p.Quick {
		// A smoke run with no call would show nothing.
		tenth := max(p.traffic.Length/10, p.firstScoredCall()+1)
		p.traffic.Length = min(p.traffic.Length, (tenth + time.Second - 1).Truncate(time.Second))
	}
	if !slices.ContainsFunc(p.members, p.calledInWindow) {
		return errors.Join(p.trace.Err(), fmt.Errorf("%s: the functions selected have no call in the %s after a history of %s; "+
			"change --history, --window or --seed", p.trace.Name, durations.Format(p.traffic.Length), durations.Format(p.traffic.History)))
	}
	if p.traffic.History == 0 {
		p.notes = append(p.notes, "There is no history, so every function began with a warm replica, and no policy had learned anything.")
	}
	return nil
}

// calledInWindow counts every step that the window touches, which is quicker than playing the history.
func (p *Plan) calledInWindow(m member) bool {
	return m.traced.Stats(p.traffic.History, p.traffic.End()+max(p.trace.Step-time.Second, 0)).Requests > 0
}

// scoredCalls gives visit each function's times from the start of scoring, until it returns false.
func (p *Plan) scoredCalls(visit func(at time.Duration) bool) {
	for _, m := range p.members {
		next := m.traced.Calls(p.Seed, 0, p.traffic.End())
		call, more := next()
		for more && (call.At < p.traffic.History || visit(call.At-p.traffic.History)) {
			call, more = next()
		}
	}
}

// firstScoredCall counts from the start of scoring, and is the window's length if it has none.
func (p *Plan) firstScoredCall() time.Duration {
	first := p.traffic.Length
	p.scoredCalls(func(at time.Duration) bool {
		first = min(first, at)
		return false
	})
	return first
}

// skipSilence lengthens the history if the usual window would hold no call.
func (p *Plan) skipSilence() {
	if first := p.firstScoredCall(); first >= usualWindow && first < p.traffic.Length {
		first = first.Truncate(time.Minute)
		p.traffic.History, p.traffic.Length = p.traffic.History+first, p.traffic.Length-first
	}
}

// shortenWindow fits the scored period to the budget.
func (p *Plan) shortenWindow() {
	p.traffic.Length = min(p.traffic.Length, usualWindow)
	type calls struct {
		first, last time.Duration
		any         bool
	}
	seconds := make([]calls, p.traffic.Length/time.Second)
	p.scoredCalls(func(at time.Duration) bool {
		if s := &seconds[at/time.Second]; s.any {
			s.first, s.last = min(s.first, at), max(s.last, at)
		} else {
			*s = calls{at, at, true}
		}
		return true
	})
	var realTime, latest time.Duration
	for _, s := range seconds {
		if !s.any {
			continue
		}
		gap := s.first - latest
		if gap > shortestSkip {
			gap = loneCallCost
		}
		if realTime, latest = realTime+gap+s.last-s.first, s.last; realTime > realTimeBudget {
			p.traffic.Length = latest.Truncate(time.Minute)
			p.notes = append(p.notes, fmt.Sprintf("The window was cut to %s, since busy traffic replays in real time; --window sets another.",
				durations.Format(p.traffic.Length)))
			return
		}
	}
}
