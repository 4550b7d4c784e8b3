// Package sim is a deterministic discrete-event simulator of the platform. It drives the same
// controllers as agentd, and shows them no more than a gateway's metrics would.
package sim

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/oracle"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/progress"
)

// Times in this package are counted from workload.Epoch.
const never = time.Duration(math.MaxInt64)

const (
	// longestStep and callsBetweenLooks bound the work between looks at the context.
	longestStep       = time.Hour
	callsBetweenLooks = 1 << 16
	// worthSharing is the simulated time, summed over streams, below which waking other cores costs more than it saves.
	worthSharing = 20 * time.Minute
)

var epoch = policy.TickOf(workload.Epoch)

func tickAt(t time.Duration) policy.Time { return epoch + policy.Time(t/time.Second) }

func timeOf(tick policy.Time) time.Duration {
	if tick-epoch >= policy.Time(never/time.Second) {
		return never
	}
	return (tick - epoch).Duration()
}

// Score plays a whole workload under a policy that has learned nothing, and returns each function's
// measures. There is an observer for each function, or there are none.
func Score(ctx context.Context, model *Model, p policy.Policy, traffic workload.Workload, observers []Observer) ([]*measure.Accumulator, error) {
	tallies := newTallies(model, traffic.History)
	scores := make([]*measure.Accumulator, len(tallies))
	for i, t := range tallies {
		if scores[i] = &t.score; observers != nil {
			t.observer = observers[i]
		}
	}
	var err error
	if settings, ok := p.(oracle.Settings); ok {
		err = playOracle(ctx, model, settings, traffic, tallies)
	} else {
		err = newSimulation(model, control.NewGroup(p, model.MetricsLag), traffic, tallies).playAll(ctx, traffic.End())
	}
	if err != nil {
		return nil, err
	}
	return scores, nil
}

// State is how the history left a function.
type State struct {
	Replicas int
	Called   bool
}

// PlayHistory runs up to the start of scoring. The group has then seen nothing of the scored period.
func PlayHistory(ctx context.Context, model *Model, group *control.Group, traffic workload.Workload) ([]State, error) {
	s := newSimulation(model, group, traffic, newTallies(model, traffic.History))
	if err := s.runUntil(ctx, traffic.History); err != nil {
		return nil, err
	}
	states := make([]State, len(s.functions))
	for i, f := range s.functions {
		states[i] = State{Replicas: f.desired, Called: f.called}
	}
	return states, nil
}

func newTallies(model *Model, from time.Duration) []*tally {
	tallies := make([]*tally, len(model.Functions))
	for i := range tallies {
		tallies[i] = &tally{score: measure.Accumulator{SLO: model.SLO, Limits: model.Functions[i].Limits}, from: from}
	}
	return tallies
}

// simulation plays one workload against one group of controllers.
type simulation struct {
	group     *control.Group
	functions []*function
	feeds     []*feed
	// nextEvents has each feed's, side by side so that a short step can pass over the quiet ones quickly.
	nextEvents []time.Duration
}

// newSimulation starts each function with its minimum of replicas, at the beginning of the history.
func newSimulation(model *Model, group *control.Group, traffic workload.Workload, tallies []*tally) *simulation {
	s := &simulation{group: group, nextEvents: make([]time.Duration, len(traffic.Streams))}
	for i := range model.Functions {
		described := &model.Functions[i]
		s.functions = append(s.functions, newFunction(model, described, group.Controller(described.Function), tallies[i]))
	}
	for _, stream := range traffic.Streams {
		s.feeds = append(s.feeds, newFeed(stream, s.functions))
	}
	return s
}

// playAll scores each stream until the end, or until the second in which its last request is answered.
func (s *simulation) playAll(ctx context.Context, end time.Duration) error {
	for open := slices.Clone(s.feeds); len(open) > 0; end += time.Second {
		if err := s.runUntil(ctx, end); err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(f *feed) bool {
			finished := !f.unfinished()
			if finished {
				f.endScoring(end)
			}
			return finished
		})
	}
	return nil
}

// runUntil handles every event before end. Streams are independent between merges of a shared model,
// so the result does not depend on the number of cores.
func (s *simulation) runUntil(ctx context.Context, end time.Duration) error {
	var due []int
	var until, horizon time.Duration
	advance := func(i int) {
		f := s.feeds[due[i]]
		f.advance(ctx, until)
		next := f.nextEvent()
		for ; next < horizon && f.detached() && ctx.Err() == nil; next = f.nextEvent() {
			f.advance(ctx, s.periodEnd(next, horizon))
		}
		s.nextEvents[due[i]] = next
	}
	for ctx.Err() == nil {
		next := slices.Min(s.nextEvents)
		if next >= end {
			return nil
		}
		s.group.Merge(tickAt(next))
		allAtOnce := next >= horizon
		if allAtOnce {
			progress.Report(ctx, next, end)
			horizon = min(end, next+longestStep)
		}
		until, due = s.periodEnd(next, horizon), due[:0]
		for i, at := range s.nextEvents {
			if at < until || allAtOnce && at < horizon {
				due = append(due, i)
			}
		}
		if allAtOnce || time.Duration(len(due))*(until-next) >= worthSharing {
			inParallel(len(due), advance)
			continue
		}
		for i := range due {
			advance(i)
		}
	}
	return context.Cause(ctx)
}

func (s *simulation) periodEnd(now, latest time.Duration) time.Duration {
	return min(latest, timeOf(s.group.PeriodEnd(tickAt(now))))
}

func inParallel(count int, work func(int)) {
	var taken atomic.Int64
	take := func() {
		for i := taken.Add(1) - 1; i < int64(count); i = taken.Add(1) - 1 {
			work(int(i))
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), count) - 1 {
		workers.Go(take)
	}
	take()
	workers.Wait()
}
