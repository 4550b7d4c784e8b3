package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/openfaas"
)

// TraceSource says how a trace's calls reach the functions.
type TraceSource struct {
	Open      func(trace.Selection) (*trace.Trace, error)
	Selection trace.Selection
	// ByName gives a stack's function the calls of its namesake, and not of one chosen by the seed.
	ByName bool
	// Whole scores all that follows the history, and not a window short enough to replay live.
	Whole bool
}

// namesShown is how many functions a message lists.
const namesShown = 10

func (p *Plan) planReplay() (err error) {
	selection := p.Trace.Selection
	switch {
	case p.Stack == nil:
	case !p.Trace.ByName:
		selection.Sample = min(cmp.Or(selection.Sample, len(p.members)), len(p.members))
	case len(selection.Functions) == 0:
		for _, m := range p.members {
			selection.Functions = append(selection.Functions, traceNames(m.Service)...)
		}
	}
	if p.trace, err = p.Trace.Open(selection); err != nil {
		if p.Trace.ByName {
			err = fmt.Errorf("%w\nWith --stack, a function gets the calls of the trace's function that has its name.", err) //nolint:revive,staticcheck // a second line
		}
		return err
	}
	if err := p.matchTrace(); err != nil {
		return err
	}
	if err := p.choosePeriods(); err != nil {
		return err
	}
	for i := range p.members {
		p.traffic.Streams = append(p.traffic.Streams, p.replayStream(i))
	}
	return nil
}

// traceNames are those that a trace may know a function by.
func traceNames(service string) []string {
	return []string{service, service + "." + openfaas.DefaultNamespace}
}

// matchTrace gives each member its calls, and drops those that get none.
func (p *Plan) matchTrace() error {
	switch {
	case p.Stack == nil:
		p.members = make([]member, len(p.trace.Functions))
		for i, traced := range p.trace.Functions {
			p.members[i].Service, p.members[i].traced = traced.Name, traced
		}
	case !p.Trace.ByName:
		p.members = p.members[:len(p.trace.Functions)]
		for i, traced := range p.trace.Functions {
			p.members[i].traced = traced
		}
	default:
		return p.matchByName()
	}
	return nil
}

func (p *Plan) matchByName() error {
	memberOf := map[string]*member{}
	for i := range p.members {
		for _, name := range traceNames(p.members[i].Service) {
			memberOf[name] = &p.members[i]
		}
	}
	for _, traced := range p.trace.Functions {
		m := memberOf[strings.ToLower(traced.Name)]
		if m != nil && m.traced != nil {
			return fmt.Errorf("%s: both %q and %q could be the function %s; choose one with --functions", p.trace.Name, m.traced.Name, traced.Name, m.Service)
		} else if m != nil {
			m.traced = traced
		}
	}
	var unmatched []string
	p.members = slices.DeleteFunc(p.members, func(m member) bool {
		if m.traced == nil {
			unmatched = append(unmatched, m.Service)
		}
		return m.traced == nil
	})
	if len(p.members) == 0 {
		return fmt.Errorf("%s: none of the functions selected has the name of one in %s: %s", p.trace.Name, p.Stack.File, listed(unmatched))
	} else if len(unmatched) > 0 {
		p.notes = append(p.notes, "Left out, since the trace has no call to them: "+listed(unmatched)+".")
	}
	return nil
}

func listed(names []string) string {
	if len(names) > namesShown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
	}
	return strings.Join(names, ", ")
}

func (p *Plan) choosePeriods() error {
	replay, length, history := p.Scenario.Replay, p.trace.Length, p.Scenario.History
	if !replay.HistoryGiven {
		history = (length * 3 / 4).Truncate(time.Minute)
	}
	if history >= length || replay.Window > length-history {
		return fmt.Errorf("%s spans %s, too little for a history of %s and %s after it; change --history or --window", p.trace.Name,
			durations.Format(length), durations.Format(history), windowText(replay.Window))
	}
	p.traffic.History, p.traffic.Length = history, cmp.Or(replay.Window, length-history)
	if replay.Window == 0 && !p.Trace.Whole {
		p.shortenWindow()
	}
	if p.Quick {
		p.traffic.Length = (p.traffic.Length/10 + time.Second - 1).Truncate(time.Second)
	}
	if !slices.ContainsFunc(p.members, p.calledInWindow) {
		return errors.Join(p.trace.Err(), fmt.Errorf("%s: the functions selected have no call in the %s after a history of %s; "+
			"change --history, --window or --seed", p.trace.Name, durations.Format(p.traffic.Length), durations.Format(history)))
	}
	return nil
}

func windowText(window time.Duration) string {
	if window == 0 {
		return "anything"
	}
	return durations.Format(window)
}

// calledInWindow counts every step that the window touches.
func (p *Plan) calledInWindow(m member) bool {
	return m.traced.Stats(p.traffic.History, p.traffic.End()+max(p.trace.Step-time.Second, 0)).Requests > 0
}

func (p *Plan) replayStream(index int) workload.Stream {
	m, end := &p.members[index], p.traffic.End()
	open := func() workload.Cursor { return m.traced.Calls(p.Seed, index, end) }
	stream := workload.Stream{Functions: []int{index}, Open: open}
	if p.scoredTimes().playsOwnDurations(m) {
		return stream
	}
	var ownUntil time.Duration
	if p.historyTimes().playsOwnDurations(m) {
		ownUntil = p.traffic.History
	}
	stream.Open = func() workload.Cursor {
		next := open()
		return func() (workload.Call, bool) {
			call, more := next()
			if call.At >= ownUntil {
				call.Exec = 0
			}
			return call, more
		}
	}
	return stream
}
