package store

import (
	"context"
	"embed"
	"fmt"
)

// A migration that has been released never changes.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations lead from an empty database to this release's schema, whose version is their count.
func migrations() []string {
	var steps []string
	for {
		step, err := migrationFiles.ReadFile(fmt.Sprintf("migrations/%04d.sql", len(steps)+1))
		if err != nil {
			return steps
		}
		steps = append(steps, string(step))
	}
}

// migrate takes all the steps that the database lacks, or none.
func (s *Store) migrate(ctx context.Context, steps []string) error {
	tx, err := s.engine.beginMigration(ctx)
	if err != nil {
		return err
	}
	return finish(tx, func() error {
		if _, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS thaw_schema (version INTEGER PRIMARY KEY)`); err != nil {
			return err
		}
		var version int
		if err := tx.QueryRowContext(ctx, `SELECT COALESCE(MAX(version), 0) FROM thaw_schema`).Scan(&version); err != nil {
			return err
		}
		if version > len(steps) {
			return fmt.Errorf("its schema is version %d, and this thaw knows none past %d; upgrade thaw", version, len(steps))
		}
		for ; version < len(steps); version++ {
			if _, err := tx.ExecContext(ctx, s.engine.words().Replace(steps[version])); err != nil {
				return fmt.Errorf("migrating to schema %d: %w", version+1, err)
			}
			if _, err := tx.ExecContext(ctx, `INSERT INTO thaw_schema VALUES ($1)`, version+1); err != nil {
				return err
			}
		}
		return nil
	})
}
