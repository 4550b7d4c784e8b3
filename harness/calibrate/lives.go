package calibrate

import (
	"context"
	"time"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/timing"
)

// cleanUpSpread is the most time between the first and the last replica being told to drain in a clean-up.
const cleanUpSpread = time.Second

// transitions are the times that starts took, or stops. Those of set-up and clean-up are kept apart,
// since all the replicas then compete for the machine.
type transitions struct{ scored, unscored byFunction }

type byFunction struct {
	all  histogram
	each map[string]*histogram
}

func (t *transitions) add(function string, took time.Duration, scored bool) {
	into := &t.unscored
	if scored {
		into = &t.scored
	}
	if into.each == nil {
		into.each = map[string]*histogram{}
	}
	if into.each[function] == nil {
		into.each[function] = &histogram{}
	}
	took = max(took, 0)
	into.all.add(took)
	into.each[function].add(took)
}

func (t *transitions) preferred() *byFunction {
	if t.scored.all.count > 0 {
		return &t.scored
	}
	return &t.unscored
}

func (t *transitions) pooled() histogram { return t.preferred().all }

func (t *transitions) of(function string) timing.Distribution {
	if own := t.preferred().each[function]; own != nil {
		return own.distribution()
	}
	return t.pooled().distribution()
}

type replicaKey struct{ function, replica string }

func (r *run) readLives(ctx context.Context) (starts, stops *transitions, err error) {
	starts, stops = &transitions{}, &transitions{}
	for _, arm := range r.recorded {
		cleanUp, err := r.cleanUpOf(ctx, arm)
		if err != nil {
			return nil, nil, err
		}
		latest := map[replicaKey]results.ReplicaRow{}
		for row, err := range results.ReadReplicas(ctx, r.dir, arm) {
			if err != nil {
				return nil, nil, err
			}
			if row.State == platform.Resized {
				continue
			}
			key := replicaKey{row.Function, row.Replica}
			switch before := latest[key]; {
			case before.State == platform.Starting && row.State == platform.Ready:
				starts.add(row.Function, row.At-before.At, before.At >= 0)
			case before.State == platform.Draining && row.State == platform.Gone && row.Cause == "":
				// A draining replica gets no new request, so it was busy for just as long as draining took.
				stops.add(row.Function, row.At-before.At-(row.Busy-before.Busy), before.At >= 0 && before.At < cleanUp)
			}
			if latest[key] = row; row.State == platform.Gone {
				delete(latest, key)
			}
		}
	}
	return starts, stops, nil
}

// cleanUpOf is the time from which an arm's stops may be its clean-up.
func (r *run) cleanUpOf(ctx context.Context, arm results.Arm) (time.Duration, error) {
	end := time.Duration(r.Scenario.ScoredSeconds * float64(time.Second))
	if arm.Complete {
		return end, nil
	}
	// Nothing records when the arm was cut short, but its last replicas went then.
	var lastDrain time.Duration
	for row, err := range results.ReadReplicas(ctx, r.dir, arm) {
		if err != nil {
			return 0, err
		}
		if row.State == platform.Draining {
			lastDrain = row.At
		}
	}
	return min(end, lastDrain-cleanUpSpread), nil
}
