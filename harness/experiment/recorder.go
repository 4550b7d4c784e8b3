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
)

// failedStartsAllowed is how many of a function's starts may fail in a row before the arm is given up.
const failedStartsAllowed = 2

// recorder keeps what a platform's replicas did.
type recorder struct {
	abort context.CancelCauseFunc

	mu           sync.Mutex
	events       []platform.ReplicaEvent
	samples      []platform.UsageSample
	starting     map[string]bool
	failedStarts map[string]int
}

func newRecorder(abort context.CancelCauseFunc) *recorder {
	return &recorder{abort: abort, starting: map[string]bool{}, failedStarts: map[string]int{}}
}

func (r *recorder) Replica(event platform.ReplicaEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
	switch {
	case event.State == platform.Ready:
		r.failedStarts[event.Function] = 0
	case event.Cause != nil && r.starting[event.Replica]:
		if r.failedStarts[event.Function]++; r.failedStarts[event.Function] > failedStartsAllowed {
			r.abort(fmt.Errorf("function %s cannot start: %w", event.Function, event.Cause))
		}
	}
	r.starting[event.Replica] = event.State == platform.Starting
}

func (r *recorder) Usage(sample platform.UsageSample) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.samples = append(r.samples, sample)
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
func score(records *results.Records, end time.Time, functions []policy.Function, slo time.Duration) []*measure.Accumulator {
	scores, indexOf := make([]*measure.Accumulator, len(functions)), map[string]int{}
	for i, function := range functions {
		scores[i], indexOf[function.Name] = &measure.Accumulator{SLO: slo}, i
	}
	for _, request := range records.Requests {
		scores[indexOf[request.Function]].AddRequest(request.Request)
	}
	scored := func(t time.Time) time.Duration { return min(max(t.Sub(records.Start), 0), end.Sub(records.Start)) }
	askedAt := map[string]time.Time{}
	for _, event := range records.Replicas {
		i := indexOf[event.Function]
		switch event.State {
		case platform.Starting:
			askedAt[event.Replica] = event.At
			if !event.At.Before(records.Start) && event.At.Before(end) {
				scores[i].AddStart()
			}
		case platform.Gone:
			alive := scored(event.At) - scored(askedAt[event.Replica])
			scores[i].AddReplica(alive, min(event.Busy, alive), functions[i].MemoryBytes())
		}
	}
	return scores
}
