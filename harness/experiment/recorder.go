package experiment

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/sim"
)

const (
	// failedStartsAllowed is how many starts in a row may fail, of a function that has been ready before.
	failedStartsAllowed = 2
	// slowStart is how long a start takes before the user is told of it.
	slowStart = 5 * time.Second
)

// recorder keeps what a platform's replicas did.
type recorder struct {
	abort context.CancelCauseFunc

	mu      sync.Mutex
	events  []platform.ReplicaEvent
	samples []platform.UsageSample
	// starting holds the real time at which each replica that is not yet ready was asked for.
	starting  map[string]time.Time
	triesLeft map[string]int
	// limits holds each function's changes.
	limits map[string][]policy.Limits
}

func newRecorder(abort context.CancelCauseFunc) *recorder {
	return &recorder{abort: abort, starting: map[string]time.Time{}, triesLeft: map[string]int{}, limits: map[string][]policy.Limits{}}
}

func (r *recorder) Replica(event platform.ReplicaEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
	if event.State == platform.Resized {
		return
	}
	_, wasStarting := r.starting[event.Replica]
	delete(r.starting, event.Replica)
	switch {
	case event.State == platform.Starting:
		r.starting[event.Replica] = time.Now()
	case event.State == platform.Ready:
		r.triesLeft[event.Function] = failedStartsAllowed
	case event.Cause != nil && wasStarting:
		if r.triesLeft[event.Function]--; r.triesLeft[event.Function] < 0 {
			r.abort(fmt.Errorf("function %s cannot start: %w", event.Function, event.Cause))
		}
	}
}

// awaited says which slow start the run is waiting for, if any.
func (r *recorder) awaited() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	slowest, since := "", time.Now().Add(-slowStart)
	for replica, askedAt := range r.starting {
		if askedAt.Before(since) {
			slowest, since = "waiting for "+replica+" to answer GET /_/health with 200", askedAt
		}
	}
	return slowest
}

func (r *recorder) Usage(sample platform.UsageSample) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.samples = append(r.samples, sample)
}

func (r *recorder) Limits(function string, limits policy.Limits) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limits[function] = append(r.limits[function], limits)
}

// moveSetUp makes the events so far later, so that the timeline does not show the set-up's spare time.
func (r *recorder) moveSetUp(by time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.events {
		r.events[i].At = r.events[i].At.Add(by)
	}
	r.samples = nil
}

// score computes each function's measures from the records of a platform that has been closed.
func (r *recorder) score(records *results.Records, end time.Time, functions []sim.Function, slo time.Duration) []*measure.Accumulator {
	scores, indexOf := make([]*measure.Accumulator, len(functions)), map[string]int{}
	for i, function := range functions {
		scores[i], indexOf[function.Name] = &measure.Accumulator{SLO: slo, Limits: function.Limits}, i
		if changes := r.limits[function.Name]; len(changes) > 0 {
			scores[i].Resizes, scores[i].Limits = int64(len(changes)), changes[len(changes)-1]
		}
	}
	for _, request := range records.Requests {
		scores[indexOf[request.Function]].AddRequest(request.Request)
	}
	scored := func(t time.Time) time.Duration { return min(max(t.Sub(records.Start), 0), end.Sub(records.Start)) }
	askedAt, counted := map[string]time.Time{}, map[string]*measure.Replica{}
	for _, event := range records.Replicas {
		i := indexOf[event.Function]
		switch event.State {
		case platform.Starting:
			askedAt[event.Replica], counted[event.Replica] = event.At, &measure.Replica{Limits: event.Limits}
			if !event.At.Before(records.Start) && event.At.Before(end) {
				scores[i].AddStart()
			}
		case platform.Resized, platform.Gone:
			scores[i].AddReplica(counted[event.Replica], scored(event.At)-scored(askedAt[event.Replica]), event.Busy)
			counted[event.Replica].Limits = event.Limits
		}
	}
	return scores
}
