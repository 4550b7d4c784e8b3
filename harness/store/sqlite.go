package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// sqliteOptions make a transaction take the write lock as it begins, waiting for another process's upload if need be.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(300000)&_pragma=foreign_keys(1)&_pragma=journal_size_limit(16777216)"

type sqlite struct {
	db   *sql.DB
	path string
	// writer queues this process's transactions, since SQLite's own wait is neither fair nor cancellable.
	writer *semaphore.Weighted
}

func openSQLite(path string) (*Store, error) {
	if info, err := os.Stat(path); strings.HasSuffix(path, "/") || err == nil && info.IsDir() {
		return nil, fmt.Errorf("%w: %s is a folder; name a file in it, such as thaw.db", ErrAddress, path)
	}
	path, err := filepath.Abs(path)
	if err == nil {
		err = createPrivately(path)
	}
	if err == nil {
		// Processes that name the file differently must find the same locks beside it.
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrAddress, err)
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: sqliteOptions}).String())
	return &Store{db, &sqlite{db, path, semaphore.NewWeighted(1)}}, err
}

// createPrivately comes before SQLite, which would let everyone read a new file. Its logs take the file's mode.
func createPrivately(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no folder %s for an SQLite file; a PostgreSQL URL begins postgres://", filepath.Dir(path))
	case err != nil:
		return err
	}
	return file.Close()
}

func (s *sqlite) String() string { return "SQLite file " + s.path }

func (*sqlite) words() *strings.Replacer {
	return strings.NewReplacer("{{serial}}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{{clustered}}", "WITHOUT ROWID")
}

// parameter has no number, since SQLite would search all the others for each that it binds.
func (*sqlite) parameter(int) string { return "?" }

func (s *sqlite) awaitWriting(ctx context.Context) (func(), error) {
	return func() { s.writer.Release(1) }, s.writer.Acquire(ctx, 1)
}

// beginMigration turns on the write-ahead log, so that readers never wait. SQLite refuses that change at once
// if another process is making it too, so a lock of our own is held meanwhile.
func (s *sqlite) beginMigration(ctx context.Context) (*sql.Tx, error) {
	lock := flock.New(s.path + "-open")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	// Once the change is made, nobody needs the lock.
	defer discard(lock)
	if err := s.checkOurs(ctx); err != nil {
		return nil, err
	}
	if _, err := s.db.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return nil, err
	}
	return s.db.BeginTx(ctx, nil)
}

// checkOurs comes before the first write, which would change another program's file for good.
func (s *sqlite) checkOurs(ctx context.Context) error {
	var foreign bool
	err := s.db.QueryRowContext(ctx, `SELECT NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'thaw_schema') AND (
		EXISTS (SELECT 1 FROM sqlite_schema) OR
		(SELECT application_id FROM pragma_application_id) != 0 OR (SELECT user_version FROM pragma_user_version) != 0)`).Scan(&foreign)
	if refusal, ok := errors.AsType[*driver.Error](err); foreign || ok && refusal.Code() == codes.SQLITE_NOTADB {
		return fmt.Errorf("%w: it holds another program's data, and is left as it is; name a new file", ErrAddress)
	}
	return err
}

func (s *sqlite) lock(training ID) *flock.Flock {
	return flock.New(fmt.Sprintf("%s-training-%d", s.path, training))
}

func discard(lock *flock.Flock) {
	os.Remove(lock.Path())
	lock.Close()
}

func (s *sqlite) own(_ context.Context, training ID) (func(), error) {
	lock := s.lock(training)
	return func() { discard(lock) }, lock.Lock()
}

func (s *sqlite) owned(_ context.Context, training ID) (bool, error) {
	lock := s.lock(training)
	free, err := lock.TryRLock()
	if free {
		discard(lock)
	}
	return !free, err
}
