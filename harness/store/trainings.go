package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/thaw/thaw/harness/train"
)

// State is how far a training has come.
type State string

// A training is queued, then running, and ends in one of the other states.
const (
	Queued    State = "queued"
	Running   State = "running"
	Finished  State = "finished"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// unended is the condition for a training that may still change.
const unended = `state IN ('queued', 'running')`

// Plan is what a training is asked to do.
type Plan struct {
	Spec string `json:"policy"`
	Seed uint64 `json:"seed"`
	// Traces are joined and learned from. Each of Evaluate is evaluated on by itself.
	Traces   []ID `json:"traces"`
	Evaluate []ID `json:"evaluate,omitempty"`
}

// Training is a plan and what has become of it.
type Training struct {
	ID    ID     `json:"id"`
	State State  `json:"state"`
	Error string `json:"error,omitempty"`
	Plan
	SLO            time.Duration `json:"-"`
	Iterations     int           `json:"iterations"`
	IterationsDone int           `json:"iterations_done"`
	Created        time.Time     `json:"created"`
	Started        time.Time     `json:"started,omitzero"`
	Ended          time.Time     `json:"ended,omitzero"`
}

// input is a trace that a training uses.
type input struct {
	training, trace ID
	evaluated       bool
}

func (s *Store) trainings(ctx context.Context, oldest, newest ID) ([]Training, error) {
	if err := s.failOrphans(ctx); err != nil {
		return nil, err
	}
	found, err := collect(ctx, s.db, []Training{}, func(t *Training) []any {
		return []any{&t.ID, &t.State, &t.Error, &t.Spec, &t.Seed, &t.SLO, &t.Iterations, &t.IterationsDone,
			timeColumn{&t.Created}, timeColumn{&t.Started}, timeColumn{&t.Ended}}
	}, `SELECT id, state, error, spec, seed, slo_nanoseconds, iterations,
		(SELECT COALESCE(MAX(number), 0) FROM thaw_iterations WHERE training_id = id), created, started, ended
		FROM thaw_trainings WHERE id BETWEEN $1 AND $2 ORDER BY id DESC LIMIT $3`, oldest, newest, PageSize)
	if len(found) == 0 {
		return found, err
	}
	inputs, err := collect(ctx, s.db, nil, func(i *input) []any { return []any{&i.training, &i.trace, &i.evaluated} },
		`SELECT training_id, trace_id, evaluated FROM thaw_inputs WHERE training_id BETWEEN $1 AND $2 ORDER BY number`,
		found[len(found)-1].ID, found[0].ID)
	for i := range found {
		for _, used := range inputs {
			switch t := &found[i]; {
			case used.training != t.ID:
			case used.evaluated:
				t.Evaluate = append(t.Evaluate, used.trace)
			default:
				t.Traces = append(t.Traces, used.trace)
			}
		}
	}
	// One that has no traces was deleted between the queries.
	return slices.DeleteFunc(found, func(t Training) bool { return len(t.Traces) == 0 }), err
}

// Trainings lists a page, newest first, of those older than before, or of all if that is zero.
func (s *Store) Trainings(ctx context.Context, before ID) ([]Training, error) {
	return s.trainings(ctx, 0, newestBelow(before))
}

// Training describes one.
func (s *Store) Training(ctx context.Context, id ID) (Training, error) {
	found, err := s.trainings(ctx, id, id)
	return only(found, err, notFound("training", id))
}

// Iterations are those that a training has done so far.
func (s *Store) Iterations(ctx context.Context, id ID) ([]train.Iteration, error) {
	if _, err := s.Training(ctx, id); err != nil {
		return nil, err
	}
	return collect(ctx, s.db, []train.Iteration{}, func(i *train.Iteration) []any { return []any{jsonColumn{i}} },
		`SELECT measures FROM thaw_iterations WHERE training_id = $1 ORDER BY number`, id)
}

// Model is a finished training's model file.
func (s *Store) Model(ctx context.Context, id ID) ([]byte, error) { return s.output(ctx, id, "model") }

// Report is a finished training's train.Report, as the JSON that was stored.
func (s *Store) Report(ctx context.Context, id ID) ([]byte, error) {
	return s.output(ctx, id, "report")
}

func (s *Store) output(ctx context.Context, id ID, name string) ([]byte, error) {
	training, err := s.Training(ctx, id)
	if err != nil {
		return nil, err
	}
	if training.State != Finished {
		return nil, conflict(fmt.Sprintf("training %d has no %s: its state is %s", id, name, training.State))
	}
	found, err := collect(ctx, s.db, nil, column[[]byte], `SELECT `+name+` FROM thaw_trainings WHERE id = $1`, id)
	return only(found, err, notFound("training", id))
}

// NewestModel is that of the training that finished last.
func (s *Store) NewestModel(ctx context.Context) ([]byte, error) {
	found, err := collect(ctx, s.db, nil, column[[]byte],
		`SELECT model FROM thaw_trainings WHERE state = $1 ORDER BY ended DESC, id DESC LIMIT 1`, Finished)
	return only(found, err, fmt.Errorf("a finished training %w yet", ErrNotFound))
}

// Cancel ends a training that is queued or running. Its owner finds out when it next writes.
func (s *Store) Cancel(ctx context.Context, id ID) error {
	if _, err := s.Training(ctx, id); err != nil {
		return err
	}
	return s.end(ctx, id, Cancelled, "")
}

func (s *Store) end(ctx context.Context, id ID, state State, cause string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return advance(ctx, tx, id, `state = $2, error = $3, ended = $4`, state, storable(cause), now())
	})
}

// advance changes a training unless it has ended or is gone. The assignments' parameters count from 2.
func advance(ctx context.Context, tx *sql.Tx, id ID, assignments string, args ...any) error {
	return change(ctx, tx, conflict(fmt.Sprintf("training %d has already ended", id)),
		`UPDATE thaw_trainings SET `+assignments+` WHERE id = $1 AND `+unended, append([]any{id}, args...)...)
}

// DeleteTraining removes a training in any state, and keeps its traces.
func (s *Store) DeleteTraining(ctx context.Context, id ID) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, notFound("training", id), `DELETE FROM thaw_trainings WHERE id = $1`, id)
	})
}
