package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/thaw/thaw/harness/dataset"
)

// Trace describes a stored dataset.
type Trace struct {
	ID        ID        `json:"id"`
	Created   time.Time `json:"created"`
	Sources   []string  `json:"sources"`
	Notes     []string  `json:"notes,omitempty"`
	Functions int       `json:"functions"`
	Records   int       `json:"records"`
}

// AddTrace stores a dataset whole or not at all.
func (s *Store) AddTrace(ctx context.Context, data *dataset.Dataset) (id ID, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		id, err = s.addTrace(ctx, tx, data)
		return err
	})
	return id, err
}

func (s *Store) addTrace(ctx context.Context, tx *sql.Tx, data *dataset.Dataset) (id ID, err error) {
	err = tx.QueryRowContext(ctx,
		`INSERT INTO thaw_traces (created, sources, notes, functions, records) VALUES ($1, $2, $3, $4, $5) RETURNING id`,
		now(), jsonColumn{&data.Sources}, jsonColumn{&data.Notes}, len(data.Functions), len(data.Records)).Scan(&id)
	if err != nil {
		return 0, err
	}
	err = insert(ctx, s, tx, `thaw_functions (trace_id, number, name, milli_cpu, memory_bytes, cold_starts)`, id, data.Functions,
		func(row []any, f dataset.Function) []any {
			return append(row, storable(f.Name), f.Limits.MilliCPU, f.Limits.MemoryBytes, f.ColdStarts)
		})
	if err != nil {
		return 0, err
	}
	return id, insert(ctx, s, tx, `thaw_invocations (trace_id, number, function_number, failed, latency_seconds, cpu, memory)`, id, data.Records,
		func(row []any, r dataset.Record) []any {
			return append(row, int64(r.Function), r.Failed, float64(r.Latency), float64(r.CPU), float64(r.Memory))
		})
}

func traces(ctx context.Context, from querier, oldest, newest ID) ([]Trace, error) {
	return collect(ctx, from, []Trace{}, func(t *Trace) []any {
		return []any{&t.ID, timeColumn{&t.Created}, jsonColumn{&t.Sources}, jsonColumn{&t.Notes}, &t.Functions, &t.Records}
	}, `SELECT id, created, sources, notes, functions, records FROM thaw_traces
		WHERE id BETWEEN $1 AND $2 ORDER BY id DESC LIMIT $3`, oldest, newest, PageSize)
}

// Traces lists a page, newest first, of those older than before, or of all if that is zero.
func (s *Store) Traces(ctx context.Context, before ID) ([]Trace, error) {
	return traces(ctx, s.db, 0, newestBelow(before))
}

// Trace describes one.
func (s *Store) Trace(ctx context.Context, id ID) (Trace, error) {
	found, err := traces(ctx, s.db, id, id)
	return only(found, err, notFound("trace", id))
}

// CountFunctions tells how many functions the traces would have once joined.
func (s *Store) CountFunctions(ctx context.Context, ids ...ID) (count int, err error) {
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = id
	}
	err = s.db.QueryRowContext(ctx, `SELECT COUNT(*) FROM (SELECT DISTINCT name, milli_cpu, memory_bytes FROM thaw_functions
		WHERE trace_id IN `+s.placeholders(1, len(ids))+`) AS joined`, args...).Scan(&count)
	return count, err
}

// Dataset loads traces and joins them.
func (s *Store) Dataset(ctx context.Context, ids ...ID) (*dataset.Dataset, error) {
	parts := make([]*dataset.Dataset, len(ids))
	for i, id := range ids {
		var err error
		if parts[i], err = s.load(ctx, id); err != nil {
			return nil, err
		}
	}
	return dataset.Join(parts...), nil
}

func (s *Store) load(ctx context.Context, id ID) (*dataset.Dataset, error) {
	trace, err := s.Trace(ctx, id)
	if err != nil {
		return nil, err
	}
	data := &dataset.Dataset{Sources: trace.Sources, Notes: trace.Notes}
	data.Functions, err = collect(ctx, s.db, nil, func(f *dataset.Function) []any {
		return []any{&f.Name, &f.Limits.MilliCPU, &f.Limits.MemoryBytes, &f.ColdStarts}
	}, `SELECT name, milli_cpu, memory_bytes, cold_starts FROM thaw_functions WHERE trace_id = $1 ORDER BY number`, id)
	if err != nil {
		return nil, err
	}
	data.Records, err = collect(ctx, s.db, make([]dataset.Record, 0, trace.Records), func(r *dataset.Record) []any {
		return []any{&r.Function, &r.Failed, floatColumn{&r.Latency}, floatColumn{&r.CPU}, floatColumn{&r.Memory}}
	}, `SELECT function_number, failed, latency_seconds, cpu, memory FROM thaw_invocations WHERE trace_id = $1 ORDER BY number`, id)
	if err != nil {
		return nil, err
	}
	// A trace never changes, but it may have been deleted between the queries.
	if len(data.Records) != trace.Records || len(data.Functions) != trace.Functions {
		return nil, notFound("trace", id)
	}
	return data, nil
}

// lockTrace makes the deletion of a trace and the start of a training on it take turns.
func lockTrace(ctx context.Context, tx *sql.Tx, id ID) error {
	return change(ctx, tx, notFound("trace", id), `UPDATE thaw_traces SET records = records WHERE id = $1`, id)
}

// DeleteTrace refuses while a training names the trace, whose labels are drawn from it.
func (s *Store) DeleteTrace(ctx context.Context, id ID) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if err := lockTrace(ctx, tx, id); err != nil {
			return err
		}
		users, err := collect(ctx, tx, nil, column[ID], `SELECT training_id FROM thaw_inputs WHERE trace_id = $1 ORDER BY 1 LIMIT 1`, id)
		if err != nil {
			return err
		}
		if len(users) > 0 {
			return conflict(fmt.Sprintf("trace %d is used by training %d; delete that first", id, users[0]))
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM thaw_invocations WHERE trace_id = $1`, id); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM thaw_traces WHERE id = $1`, id)
		return err
	})
}
