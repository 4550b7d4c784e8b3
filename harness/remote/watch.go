package remote

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/thaw/thaw/harness/census"
	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/openfaas"
)

// LongestOutage is how long an installation may go unread before a failure is no longer taken to be passing.
const LongestOutage = 15 * time.Minute

// missesAllowed is how many lists in a row may lack a function, as one can while its provider restarts.
const missesAllowed = 20

// Watch is the polled status of a batch's functions. It is not safe for concurrent use.
type Watch struct {
	batch *Batch
	now   func() time.Time
	// Polls are in the order of deployment.
	Polls []census.Polls
	// SawCPU says that some status gave the replicas' CPU use.
	SawCPU bool
	misses []int
}

// Watch returns once each function has been polled. Now is the clock that dates the polls.
func (b *Batch) Watch(ctx context.Context, now func() time.Time) (*Watch, error) {
	w := &Watch{batch: b, now: now, Polls: make([]census.Polls, len(b.copies)), misses: make([]int, len(b.copies))}
	return w, retry(ctx, func() error {
		err := w.poll(ctx)
		for i, polls := range w.Polls {
			if err == nil && len(polls) == 0 {
				err = fmt.Errorf("function %s is not listed", b.copies[i].Name)
			}
		}
		return err
	})
}

// Move dates the polls so far later, for a clock that is about to jump.
func (w *Watch) Move(by time.Duration) {
	for _, polls := range w.Polls {
		for i := range polls {
			polls[i].Asked, polls[i].Answered = polls[i].Asked.Add(by), polls[i].Answered.Add(by)
		}
	}
}

// Run polls until ctx ends. It fails only if a function has gone, or after LongestOutage.
func (w *Watch) Run(ctx context.Context) error {
	// Polls in step with the ticks and the arrivals would err the same way each time.
	for answeredAt := time.Now(); clock.Sleep(ctx, census.PollEvery*3/4+rand.N(census.PollEvery/2)); {
		if err := w.poll(ctx); err == nil {
			answeredAt = time.Now()
		} else if time.Since(answeredAt) > LongestOutage {
			return fmt.Errorf("the gateway's API could not be read for %v: %w", LongestOutage, err)
		}
		for i, misses := range w.misses {
			if misses > missesAllowed {
				return fmt.Errorf("someone else has removed or replaced function %s", w.batch.copies[i].Name)
			}
		}
	}
	return nil
}

func (w *Watch) poll(ctx context.Context) error {
	b, asked := w.batch, w.now()
	listed, err := b.list(ctx)
	if err != nil {
		return err
	}
	answered, own := w.now(), map[string]openfaas.Status{}
	for _, status := range listed {
		if b.Owns(status) {
			own[status.Name] = status
		}
	}
	for i, c := range b.copies {
		status, found := own[c.Name]
		if w.misses[i]++; !found {
			continue
		}
		if w.misses[i] = 0; b.Provider.Faasd() {
			asked = w.now()
			if status, err = b.status(ctx, c.Name); err != nil {
				return err
			}
			answered = w.now()
		}
		w.SawCPU = w.SawCPU || status.Usage != nil
		w.Polls[i] = append(w.Polls[i], census.Poll{
			Asked: asked, Answered: answered, Desired: counted(status.Replicas), Ready: counted(status.AvailableReplicas),
		})
	}
	return nil
}

// counted bounds a number that the gateway chose.
func counted(replicas int) int { return min(max(replicas, 0), openfaas.MaxReplicas) }
