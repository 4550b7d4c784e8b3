package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"
)

const (
	// rowsPerInsert spares PostgreSQL round trips.
	rowsPerInsert = 256
	// PageSize is the most traces or trainings that one call lists.
	PageSize = 100
)

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// write runs work in a transaction.
func (s *Store) write(ctx context.Context, work func(*sql.Tx) error) error {
	done, err := s.engine.awaitWriting(ctx)
	if err != nil {
		return err
	}
	defer done()
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	return finish(tx, func() error { return work(tx) })
}

// finish commits unless the work fails.
func finish(tx *sql.Tx, work func() error) error {
	defer func() { _ = tx.Rollback() }()
	if err := work(); err != nil {
		return err
	}
	return tx.Commit()
}

// change runs a statement, and returns untouched if it affects no row.
func change(ctx context.Context, tx *sql.Tx, untouched error, statement string, args ...any) error {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	count, err := result.RowsAffected()
	if err == nil && count == 0 {
		return untouched
	}
	return err
}

// collect appends a query's rows to list. Fields gives the places of a row's columns.
func collect[T any](ctx context.Context, from querier, list []T, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var row, zero T
	for places := fields(&row); rows.Next(); row = zero {
		if err := rows.Scan(places...); err != nil {
			return nil, err
		}
		list = append(list, row)
	}
	return list, rows.Err()
}

// only is the row of a query that has one at most.
func only[T any](rows []T, err, absent error) (row T, _ error) {
	if err != nil {
		return row, err
	}
	if len(rows) == 0 {
		return row, absent
	}
	return rows[0], nil
}

// column gives the place of a row that is one value.
func column[T any](value *T) []any { return []any{value} }

// insert adds a numbered row under an owner for each item. Values appends an item's other columns.
func insert[T any](ctx context.Context, s *Store, tx *sql.Tx, table string, owner ID, items []T, values func([]any, T) []any) error {
	var statement *sql.Stmt
	var args []any
	for first := 0; first < len(items); first += rowsPerInsert {
		batch := items[first:min(first+rowsPerInsert, len(items))]
		args = args[:0]
		for i, item := range batch {
			args = values(append(args, int64(owner), int64(first+i)), item)
		}
		var err error
		if first == 0 || len(batch) < rowsPerInsert {
			// The transaction closes its statements.
			statement, err = tx.PrepareContext(ctx, "INSERT INTO "+table+" VALUES "+s.placeholders(len(batch), len(args)/len(batch)))
		}
		if err == nil {
			_, err = statement.ExecContext(ctx, args...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) placeholders(rows, columns int) string {
	tuples, cells := make([]string, rows), make([]string, columns)
	for row := range tuples {
		for i := range cells {
			cells[i] = s.engine.parameter(row*columns + i + 1)
		}
		tuples[row] = "(" + strings.Join(cells, ", ") + ")"
	}
	return strings.Join(tuples, ", ")
}

// newestBelow is the highest ID on a page that lists those below before, or all if that is zero.
func newestBelow(before ID) ID {
	if before == 0 {
		return math.MaxInt32
	}
	return before - 1
}

// storable replaces what PostgreSQL refuses in text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func now() int64 { return time.Now().UnixMilli() }

// timeColumn reads a time, which is zero for NULL.
type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(value any) error {
	if milliseconds, ok := value.(int64); ok {
		*c.into = time.UnixMilli(milliseconds).UTC()
	}
	return nil
}

// jsonColumn reads or writes the value that it points to as JSON.
type jsonColumn struct{ pointer any }

func (c jsonColumn) Scan(value any) error {
	return json.Unmarshal(fmt.Appendf(nil, "%s", value), c.pointer)
}

func (c jsonColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(c.pointer)
	return string(text), err
}

// floatColumn reads a float32, which database/sql would do by way of text.
type floatColumn struct{ into *float32 }

func (c floatColumn) Scan(value any) error {
	number, ok := value.(float64)
	if !ok {
		return fmt.Errorf("%v is not a number", value)
	}
	*c.into = float32(number)
	return nil
}
