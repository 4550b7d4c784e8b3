package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/suggest"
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

const (
	// namesShown is how many functions a message lists.
	namesShown = 10
	// candidatesEach is how many of a trace's functions are drawn for each that borrows calls.
	candidatesEach = 10
	// busyCallsAMinute is the mean rate past which a function would keep a replay in real time.
	busyCallsAMinute = 2
)

func (p *Plan) planReplay() (err error) {
	selection := p.Trace.Selection
	switch {
	case p.Stack == nil:
	case !p.Trace.ByName:
		selection.Sample = cmp.Or(selection.Sample, candidatesEach*len(p.members))
	case len(selection.Functions) == 0:
		selection.MayBeAbsent = true
		for _, m := range p.members {
			selection.Functions = append(selection.Functions, m.Service)
		}
	}
	if p.trace, err = p.Trace.Open(selection); err != nil {
		if _, unmatched := errors.AsType[trace.NoMatchError](err); unmatched && p.Trace.ByName {
			err = fmt.Errorf("%w\nWith --stack, a function gets the calls of the trace's function that has its name. "+
				"To call them on made-up traffic instead, give a scenario such as random, and no trace", err)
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

// matchTrace gives each member its calls, and drops those that get none.
func (p *Plan) matchTrace() error {
	switch {
	case p.Stack == nil:
		unbounded := map[string]string{openfaas.ScaleLabelPrefix + "max": strconv.Itoa(openfaas.MaxReplicas)}
		p.members = make([]member, len(p.trace.Functions))
		for i, traced := range p.trace.Functions {
			p.members[i].Service, p.members[i].traced, p.members[i].Labels = traced.Name, traced, unbounded
		}
	case !p.Trace.ByName:
		p.lendCalls()
	default:
		return p.matchByName()
	}
	return nil
}

// lendCalls takes the trace's functions in the seed's order, the busy ones last and least busy first.
func (p *Plan) lendCalls() {
	most := int64(busyCallsAMinute * p.trace.Length.Minutes())
	excess, drawn := map[*trace.Function]int64{}, map[*trace.Function]uint64{}
	for _, f := range p.trace.Functions {
		excess[f], drawn[f] = max(0, f.Stats(0, p.trace.Length).Requests-most), workload.Key(p.Seed, f.Name)[0]
	}
	lenders := slices.Clone(p.trace.Functions)
	slices.SortFunc(lenders, func(a, b *trace.Function) int {
		return cmp.Or(cmp.Compare(excess[a], excess[b]), cmp.Compare(drawn[a], drawn[b]))
	})
	p.members = p.members[:min(len(p.members), len(lenders))]
	for i := range p.members {
		p.members[i].traced = lenders[i]
	}
	if len(lenders) > len(p.members) && excess[lenders[len(lenders)-1]] > 0 {
		p.notes = append(p.notes, fmt.Sprintf("The seed chose among the trace's quieter functions: over %d calls a minute would replay mostly in real time.", busyCallsAMinute))
	}
}

func (p *Plan) matchByName() error {
	memberOf := map[string]*member{}
	for i := range p.members {
		memberOf[p.members[i].Service] = &p.members[i]
	}
	for _, traced := range p.trace.Functions {
		if m := memberOf[strings.ToLower(traced.Name)]; m != nil {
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

func listed(names []string) string { return suggest.List(names, namesShown) }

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
