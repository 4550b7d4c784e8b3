package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"

	"github.com/thaw/thaw/harness/train"
)

const cutOff = "cut off: the process that ran it died, or lost the database"

// Claim is a training that this process is to run. While it is held, every process can tell that the training is
// alive. Once the training has been cancelled or deleted, its methods return ErrConflict.
type Claim struct {
	ID ID
	// Release must be called once. A training that has not ended by then is marked failed.
	Release func()
	store   *Store
}

// Enqueue stores a queued training. The settings are those of the plan's SPEC.
func (s *Store) Enqueue(ctx context.Context, plan Plan, settings train.Settings) (*Claim, error) {
	claim := &Claim{store: s}
	err := s.write(ctx, func(tx *sql.Tx) (err error) {
		if claim.ID, err = s.addTraining(ctx, tx, plan, settings); err != nil {
			return err
		}
		// The lock comes before the commit, so that nobody sees the training without an owner.
		release, err := s.engine.own(ctx, claim.ID)
		if err == nil {
			claim.Release = release
		}
		return err
	})
	if err != nil {
		if claim.Release != nil {
			claim.Release()
		}
		return nil, err
	}
	return claim, nil
}

func (s *Store) addTraining(ctx context.Context, tx *sql.Tx, plan Plan, settings train.Settings) (id ID, err error) {
	traces := slices.Concat(plan.Traces, plan.Evaluate)
	// One order of locking rules out a deadlock.
	for _, trace := range slices.Sorted(slices.Values(traces)) {
		if err := lockTrace(ctx, tx, trace); err != nil {
			return 0, err
		}
	}
	err = tx.QueryRowContext(ctx, `INSERT INTO thaw_trainings (spec, seed, slo_nanoseconds, iterations, state, created)
		VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
		storable(plan.Spec), strconv.FormatUint(plan.Seed, 10), settings.SLO, settings.Iterations, Queued, now()).Scan(&id)
	if err != nil {
		return 0, err
	}
	inputs := make([]input, len(traces))
	for i, trace := range traces {
		inputs[i] = input{trace: trace, evaluated: i >= len(plan.Traces)}
	}
	return id, insert(ctx, s, tx, `thaw_inputs (training_id, number, trace_id, evaluated)`, id, inputs,
		func(row []any, i input) []any { return append(row, i.trace, i.evaluated) })
}

// Start marks the training as running.
func (c *Claim) Start(ctx context.Context) error {
	return c.store.write(ctx, func(tx *sql.Tx) error {
		return advance(ctx, tx, c.ID, `state = $2, started = $3`, Running, now())
	})
}

// Progress adds iterations.
func (c *Claim) Progress(ctx context.Context, iterations ...train.Iteration) error {
	return c.store.write(ctx, func(tx *sql.Tx) error {
		if err := advance(ctx, tx, c.ID, `state = $2`, Running); err != nil {
			return err
		}
		return addIterations(ctx, tx, c.ID, iterations)
	})
}

func addIterations(ctx context.Context, tx *sql.Tx, id ID, iterations []train.Iteration) error {
	for _, iteration := range iterations {
		_, err := tx.ExecContext(ctx, `INSERT INTO thaw_iterations (training_id, number, measures) VALUES ($1, $2, $3)
			ON CONFLICT DO NOTHING`, id, iteration.Number, jsonColumn{&iteration})
		if err != nil {
			return err
		}
	}
	return nil
}

// Finish stores the result, with any of its iterations that Progress was not given.
func (c *Claim) Finish(ctx context.Context, result train.Result) error {
	return c.store.write(ctx, func(tx *sql.Tx) error { return addResult(ctx, tx, c.ID, result) })
}

func addResult(ctx context.Context, tx *sql.Tx, id ID, result train.Result) error {
	err := advance(ctx, tx, id, `state = $2, ended = $3, model = $4, report = $5`, Finished, now(), result.Model, jsonColumn{&result.Report})
	if err != nil {
		return err
	}
	return addIterations(ctx, tx, id, result.Report.Training.Iterations)
}

// Fail marks the training as failed.
func (c *Claim) Fail(ctx context.Context, cause error) error {
	return c.store.end(ctx, c.ID, Failed, cause.Error())
}

// failOrphans marks as failed the trainings that nobody has a claim on.
func (s *Store) failOrphans(ctx context.Context) error {
	ids, err := collect(ctx, s.db, nil, column[ID], `SELECT id FROM thaw_trainings WHERE `+unended)
	if err != nil {
		return err
	}
	for _, id := range ids {
		owned, err := s.engine.owned(ctx, id)
		if err == nil && !owned {
			err = s.end(ctx, id, Failed, cutOff)
		}
		// The owner may have ended it and let go since the query.
		if err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return nil
}
