package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/harness/train"
)

var errStopped = errors.New("the service was stopped")

// queue runs this process's trainings one at a time, in order.
type queue struct {
	store  *store.Store
	log    *slog.Logger
	limits limits

	// adding keeps the order that of the IDs, without holding mu while the database is busy.
	adding  sync.Mutex
	running sync.WaitGroup
	mu      sync.Mutex
	// tasks begin with the one whose turn it is.
	tasks  []*task
	closed bool
}

type task struct {
	*store.Claim
	plan     store.Plan
	settings train.Settings
	turn     chan struct{}
	stop     context.CancelCauseFunc
	// gone is closed once the task has left the queue.
	gone chan struct{}
}

func (q *queue) add(ctx context.Context, plan store.Plan, settings train.Settings) (store.ID, error) {
	q.adding.Lock()
	defer q.adding.Unlock()
	if err := q.checkRoom(); err != nil {
		return 0, err
	}
	claim, err := q.store.Enqueue(ctx, plan, settings)
	if err != nil {
		return 0, err
	}
	ctx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	t := &task{Claim: claim, plan: plan, settings: settings, turn: make(chan struct{}), stop: stop, gone: make(chan struct{})}

	q.mu.Lock()
	defer q.mu.Unlock()
	if q.tasks = append(q.tasks, t); len(q.tasks) == 1 {
		close(t.turn)
	}
	if q.closed {
		stop(errStopped)
	}
	q.running.Go(func() {
		defer q.remove(t)
		q.conclude(ctx, t, q.run(ctx, t))
	})
	return claim.ID, nil
}

func (q *queue) checkRoom() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return refuse(http.StatusServiceUnavailable, "the service is stopping")
	case len(q.tasks) > q.limits.waiting:
		return refuse(http.StatusTooManyRequests, "%d trainings are queued, which is the limit", q.limits.waiting)
	}
	return nil
}

func (q *queue) run(ctx context.Context, t *task) error {
	select {
	case <-t.turn:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, q.limits.training, fmt.Errorf("it ran past the limit of %v", q.limits.training))
	defer cancel()
	result, err := q.train(ctx, t)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return t.Finish(context.WithoutCancel(ctx), result)
}

func (q *queue) train(ctx context.Context, t *task) (train.Result, error) {
	if err := t.Start(ctx); err != nil {
		return train.Result{}, err
	}
	q.log.Info("training started", "training", t.ID, "policy", t.plan.Spec)
	var tables []*dataset.Table
	for _, traces := range slices.AppendSeq([][]store.ID{t.plan.Traces}, slices.Chunk(t.plan.Evaluate, 1)) {
		data, err := q.store.Dataset(ctx, traces...)
		if err != nil {
			return train.Result{}, err
		}
		tables = append(tables, data.Prepare(t.settings.SLO))
	}
	return train.Run(ctx, train.Job{
		Settings: t.settings, Seed: t.plan.Seed, Training: tables[0], Evaluations: tables[1:],
		Progress: func(iteration train.Iteration) error { return t.Progress(ctx, iteration) },
	})
}

func (q *queue) conclude(ctx context.Context, t *task, cause error) {
	defer t.Release()
	if cause == nil {
		q.log.Info("training finished", "training", t.ID)
		return
	}
	if errors.Is(cause, store.ErrConflict) {
		q.log.Info("training withdrawn", "training", t.ID)
		return
	}
	q.log.Warn("training failed", "training", t.ID, "error", cause)
	// If this fails too, the next reader finds the training without an owner and marks it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	_ = t.Fail(ctx, cause)
}

func (q *queue) remove(t *task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t.stop(nil)
	close(t.gone)
	i := slices.Index(q.tasks, t)
	if q.tasks = slices.Delete(q.tasks, i, i+1); i == 0 && len(q.tasks) > 0 {
		close(q.tasks[0].turn)
	}
}

// drop stops a training that was cancelled or deleted, if it is this process's, and waits until its place is free.
func (q *queue) drop(id store.ID) {
	q.mu.Lock()
	tasks := slices.Clone(q.tasks)
	q.mu.Unlock()
	for _, t := range tasks {
		if t.ID == id {
			t.stop(store.ErrConflict)
			<-t.gone
		}
	}
}

// close stops all trainings, and refuses more.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	for _, t := range q.tasks {
		t.stop(errStopped)
	}
}

func (q *queue) wait() {
	q.adding.Lock()
	defer q.adding.Unlock()
	q.running.Wait()
}
