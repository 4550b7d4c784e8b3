package store

import (
	"context"
	"database/sql"

	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/harness/train"
)

// Save stores a job that was run elsewhere, with its datasets and its result, whole or not at all.
// It returns the training's ID.
func (s *Store) Save(ctx context.Context, job train.Job, result train.Result) (id ID, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		stored := map[*dataset.Dataset]ID{}
		var traces []ID
		for _, table := range append([]*dataset.Table{job.Training}, job.Evaluations...) {
			if stored[table.Dataset] == 0 {
				if stored[table.Dataset], err = s.addTrace(ctx, tx, table.Dataset); err != nil {
					return err
				}
			}
			traces = append(traces, stored[table.Dataset])
		}
		plan := Plan{Spec: job.Spec, Seed: job.Seed, Traces: traces[:1], Evaluate: traces[1:]}
		if id, err = s.addTraining(ctx, tx, plan, job.Settings); err != nil {
			return err
		}
		return addResult(ctx, tx, id, result)
	})
	return id, err
}
