// Package sim is a deterministic discrete-event simulator of the platform. It drives the same
// controllers as agentd, and shows them no more than a gateway's metrics would.
package sim

import (
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/workload"
)

// Times in this package are counted from workload.Epoch.
const never = time.Duration(math.MaxInt64)

// longestStep bounds the simulated time between looks at the context.
const longestStep = time.Hour

var epoch = policy.TickOf(workload.Epoch)

func tickAt(t time.Duration) policy.Time { return epoch + policy.Time(t/time.Second) }

func timeOf(tick policy.Time) time.Duration {
	if tick-epoch >= policy.Time(never/time.Second) {
		return never
	}
	return (tick - epoch).Duration()
}

// Model is how the simulated platform behaves.
type Model struct {
	ColdStart, Exec time.Duration
	// Timeout is the longest that a request may wait, and then the longest that it may run.
	Timeout    time.Duration
	MetricsLag policy.Seconds
	SLO        time.Duration
}

// Simulation plays one workload against one policy.
type Simulation struct {
	group     *control.Group
	traffic   workload.Workload
	functions []*function
	feeds     []*feed
}

// New starts each function with its minimum of replicas, at the beginning of the history.
func New(model Model, group *control.Group, functions []policy.Function, traffic workload.Workload) *Simulation {
	s := &Simulation{group: group, traffic: traffic}
	for _, description := range functions {
		s.functions = append(s.functions, newFunction(&model, group.Controller(description)))
	}
	for _, stream := range traffic.Streams {
		s.feeds = append(s.feeds, newFeed(stream, s.functions, traffic.History))
	}
	return s
}

// State is how the history left a function.
type State struct {
	Replicas int
	Called   bool
}

// PlayHistory runs up to the start of scoring. The group has then seen nothing of the scored period.
func (s *Simulation) PlayHistory(ctx context.Context) ([]State, error) {
	if err := s.runUntil(ctx, s.traffic.History); err != nil {
		return nil, err
	}
	states := make([]State, len(s.functions))
	for i, f := range s.functions {
		states[i] = State{Replicas: f.desired, Called: f.called}
	}
	return states, nil
}

// Score plays the scored period, after PlayHistory, and returns each function's measures.
// Requests that are unanswered at its end are followed until they are.
func (s *Simulation) Score(ctx context.Context) ([]*measure.Accumulator, error) {
	for _, f := range s.functions {
		f.startScoring(s.traffic.History)
	}
	end := s.traffic.End()
	if err := s.runUntil(ctx, end); err != nil {
		return nil, err
	}
	for ; s.unfinished(); end += time.Second {
		if err := s.runUntil(ctx, end+time.Second); err != nil {
			return nil, err
		}
	}
	scores := make([]*measure.Accumulator, len(s.functions))
	for i, f := range s.functions {
		f.chargeReplicas(end)
		scores[i] = f.score
	}
	return scores, nil
}

func (s *Simulation) unfinished() bool {
	for _, feed := range s.feeds {
		if feed.unfinished() {
			return true
		}
	}
	return false
}

// runUntil handles every event before end. Streams are independent between merges of a shared model,
// so the result does not depend on the number of cores.
func (s *Simulation) runUntil(ctx context.Context, end time.Duration) error {
	for ctx.Err() == nil {
		next := never
		for _, feed := range s.feeds {
			next = min(next, feed.nextEvent())
		}
		if next >= end {
			return nil
		}
		s.advanceFeeds(min(end, next+longestStep, timeOf(s.group.Merge(tickAt(next)))))
	}
	return context.Cause(ctx)
}

func (s *Simulation) advanceFeeds(until time.Duration) {
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(s.feeds)); i = taken.Add(1) - 1 {
			s.feeds[i].advance(until)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(s.feeds)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}
