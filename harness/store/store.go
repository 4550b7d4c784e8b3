// Package store keeps the learning service's traces and trainings in SQLite or PostgreSQL, with one set of queries.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// mostConnections leaves PostgreSQL some for queries while a full queue of trainings holds one each.
const mostConnections = 24

// The kinds of error that are the caller's doing.
var (
	ErrAddress  = errors.New("bad database address")
	ErrNotFound = errors.New("does not exist")
	ErrConflict = errors.New("conflicts with what is stored")
)

// conflict is an ErrConflict in words of its own.
type conflict string

func (c conflict) Error() string { return string(c) }
func (conflict) Unwrap() error   { return ErrConflict }

// ID names a trace or a training. None is used twice in one database.
type ID int32

func notFound(what string, id ID) error { return fmt.Errorf("%s %d %w", what, id, ErrNotFound) }

// engine is all that differs between the databases.
type engine interface {
	// String names the database, without its password.
	fmt.Stringer
	// words fills the placeholders of a migration.
	words() *strings.Replacer
	// parameter is the nth of a long list that is in order. Both databases take $n in any other statement.
	parameter(n int) string
	// awaitWriting holds a transaction back until the database can take it.
	awaitWriting(ctx context.Context) (done func(), err error)
	// beginMigration begins a transaction that keeps other processes from migrating.
	beginMigration(ctx context.Context) (*sql.Tx, error)
	// own takes a lock on a training, which lasts until it is released or the process dies.
	own(ctx context.Context, training ID) (release func(), err error)
	owned(ctx context.Context, training ID) (bool, error)
}

// Store is an open database. Several processes may share one.
type Store struct {
	db     *sql.DB
	engine engine
}

// otherAddress matches what must not be taken for a file's name: the data would go astray, and errors would repeat
// any password.
var otherAddress = regexp.MustCompile(`(?i)://|^(postgres|postgresql|file):|:.*@|^[^/]*:(\d+(/|$)|memory:)|(^|\s)(host|user|dbname|password)\s*=`)

// Open connects to a database and brings its schema up to date. The address is a postgres:// URL, or an SQLite
// file's path with or without "sqlite:" before it, or empty for the user's own SQLite file.
func Open(ctx context.Context, address string) (*Store, error) {
	s, err := connect(address)
	if err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(mostConnections)
	if err = s.migrate(ctx, migrations()); err == nil {
		err = s.failOrphans(ctx)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	return s, nil
}

func connect(address string) (*Store, error) {
	scheme, rest, _ := strings.Cut(address, ":")
	switch scheme = strings.ToLower(scheme); {
	case address == "":
		path, err := defaultPath()
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o700)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: there is no default one, since %w", ErrAddress, err)
		}
		return openSQLite(path)
	case (scheme == "postgres" || scheme == "postgresql") && strings.HasPrefix(rest, "//"):
		return openPostgres("postgres:" + rest)
	case scheme == "sqlite" && strings.Trim(rest, "/") != "":
		return openSQLite(strings.TrimPrefix(rest, "//"))
	case scheme == "sqlite" || otherAddress.MatchString(address):
		return nil, fmt.Errorf("%w: want postgres://USER@HOST/DATABASE, or the path of an SQLite file", ErrAddress)
	default:
		return openSQLite(address)
	}
}

func defaultPath() (string, error) {
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "thaw", "thaw.db"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share", "thaw", "thaw.db"), err
}

// String names the database, without its password.
func (s *Store) String() string { return s.engine.String() }

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }
