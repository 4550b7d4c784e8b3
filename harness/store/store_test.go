package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thaw/thaw/harness/store/storetest"
	"github.com/thaw/thaw/internal/testkit"
)

func open(tb testing.TB, address string) *Store {
	tb.Helper()
	s, err := Open(tb.Context(), address)
	must(tb, err)
	tb.Cleanup(func() { s.Close() })
	return s
}

var must = testkit.Must

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func count(t *testing.T, s *Store, table string) (rows int) {
	t.Helper()
	must(t, s.db.QueryRow(`SELECT COUNT(*) FROM `+table).Scan(&rows))
	return rows
}

func TestTheDefaultFileIsPrivate(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_DATA_HOME", "")
	enqueue(t, open(t, ""))
	folder := filepath.Join(home, ".local/share/thaw")
	files, _ := filepath.Glob(folder + "/thaw.db*")
	if len(files) < 3 {
		t.Errorf("want the file and its logs, got %v", files)
	}
	for _, path := range append(files, folder) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
}

func TestEverySpellingOfAPathIsOneFile(t *testing.T) {
	t.Chdir(t.TempDir())
	const name = "a b?c#d%20.db"
	absolute, _ := filepath.Abs(name)
	claim := enqueue(t, open(t, name))
	must(t, os.Symlink(name, "link"))
	for _, address := range []string{absolute, "sqlite:" + name, "sqlite://" + absolute, "link"} {
		wantState(t, open(t, address), claim.ID, Queued)
	}
}

func TestAFileThatIsNoDatabaseIsLeftAlone(t *testing.T) {
	path := storetest.SQLite(t)
	must(t, os.WriteFile(path, []byte(strings.Repeat("latency,cpu_usage\n", 100)), 0o600))
	wantLeftAlone(t, path)
}

func TestAnotherProgramsDatabaseIsLeftAlone(t *testing.T) {
	for _, statement := range []string{
		`CREATE TABLE bookmarks (url TEXT)`, `PRAGMA journal_mode = WAL; CREATE TABLE bookmarks (url TEXT)`,
		`PRAGMA application_id = 7`, `PRAGMA user_version = 7`,
	} {
		path := storetest.SQLite(t)
		theirs, err := sql.Open("sqlite", path)
		must(t, err)
		_, err = theirs.Exec(statement)
		must(t, errors.Join(err, theirs.Close()))
		wantLeftAlone(t, path)
	}
}

func wantLeftAlone(t *testing.T, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	if _, err := Open(t.Context(), path); !errors.Is(err, ErrAddress) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
	if after, _ := os.ReadFile(path); string(after) != string(content) {
		t.Error("the file was changed")
	}
	if beside, _ := filepath.Glob(path + "?*"); len(beside) > 0 {
		t.Errorf("these were left: %v", beside)
	}
}

func TestABadAddressIsRefusedWithoutItsPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, address := range []string{
		"postgres://u:hunter2@localhost:port/db", "postgres://u:hunter2%zz@localhost/db", "postgres://localhost:1/hunter2@localhost/db",
		"postgres://localhost:1?hunter2@localhost/db", "postgres://localhost:1#hunter2@localhost/db",
		"postgres://u:hunter2@localhost/db?sslmode=maybe", "postgres:/u:hunter2@localhost/db", "mysql://u:hunter2@localhost/db",
		"u:hunter2@localhost/db", "host=localhost password=hunter2", "sqlite:",
		"localhost:5432", "u@localhost:5432/db", "u@localhost/db", "localhost/db", "~/thaw.db", "folder/", ".", ":memory:",
	} {
		if _, err := Open(t.Context(), address); !errors.Is(err, ErrAddress) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", address, err)
		}
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("an address was taken for a file: %v", files)
	}
}

func TestPostgresPasswords(t *testing.T) {
	address, err := url.Parse(storetest.Postgres(t))
	must(t, err)
	if name := open(t, address.String()).String(); strings.Contains(name, "real") {
		t.Errorf("the database is named %s", name)
	}
	user := address.User.Username()
	address.User = url.UserPassword(user, "hunter2")
	if _, err := Open(t.Context(), address.String()); !strings.Contains(fmt.Sprint(err), "authentication failed") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
	address.User = url.User(user)
	t.Run("PGPASSWORD", func(t *testing.T) {
		t.Setenv("PGPASSWORD", storetest.Password)
		open(t, address.String())
	})
	t.Run(".pgpass", func(t *testing.T) {
		home := t.TempDir()
		t.Setenv("HOME", home)
		must(t, os.WriteFile(filepath.Join(home, ".pgpass"), []byte("*:*:*:"+user+":"+storetest.Password+"\n"), 0o600))
		open(t, address.String())
	})
}

func TestALocalPostgresWithoutTLSIsLeftNoSocket(t *testing.T) {
	address, err := url.Parse(storetest.Postgres(t))
	must(t, err)
	socket := filepath.Join(address.Query().Get("host"), ".s.PGSQL.5432")
	// A collection would close a socket that was lost.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	// The driver asks for TLS only over TCP, so the cluster gets a relay.
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var relayed sync.WaitGroup
	relayed.Go(func() {
		for client, err := relay.Accept(); err == nil; client, err = relay.Accept() {
			relayed.Go(func() {
				defer client.Close()
				server, err := net.Dial("unix", socket)
				if err != nil {
					t.Error(err)
					return
				}
				defer server.Close()
				go func() { _, _ = io.Copy(client, server) }()
				_ = client.SetReadDeadline(time.Now().Add(30 * time.Second))
				if _, err := io.Copy(server, client); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Error("a socket was left open")
				}
			})
		}
	})
	defer relayed.Wait()
	defer relay.Close()
	address.Host, address.RawQuery = relay.Addr().String(), ""
	must(t, open(t, address.String()).Close())
}

func TestManyCanOpenAnEmptyDatabaseAtOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		var group errgroup.Group
		for range 8 {
			group.Go(func() error {
				s, err := Open(t.Context(), address)
				if err != nil {
					return err
				}
				return s.Close()
			})
		}
		must(t, group.Wait())
	})
}

func TestMigrationsAreWholeAndANewerSchemaIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, later := open(t, address), append(migrations(), `CREATE TABLE later (id {{serial}})`)
		if s.migrate(t.Context(), append(later, `nonsense`)) == nil {
			t.Fatal("a bad migration passed")
		}
		open(t, address)
		must(t, s.migrate(t.Context(), later))
		if _, err := Open(t.Context(), address); !strings.Contains(fmt.Sprint(err), "upgrade thaw") {
			t.Errorf("got %v", err)
		}
	})
}

// The fixtures are what the first release wrote, and never change.
func TestSchema1KeepsOpening(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		restore(t, address)
		s := open(t, address)
		wantSaved(t, s, 1)
		wantState(t, s, 2, Failed)
		if got, err := s.Training(t.Context(), 1); err != nil || got.Seed != math.MaxUint64 {
			t.Errorf("got %+v, %v", got, err)
		}
		if claim := enqueue(t, s); claim.ID != 3 {
			t.Errorf("the next training is %d", claim.ID)
		}
	})
}

func restore(t *testing.T, address string) {
	if !strings.HasPrefix(address, "postgres:") {
		file, err := os.ReadFile("testdata/schema1.sqlite")
		must(t, errors.Join(err, os.WriteFile(address, file, 0o600)))
		return
	}
	dump, err := os.ReadFile("testdata/schema1.postgres.sql")
	must(t, err)
	db, err := sql.Open("postgres", address)
	must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), string(dump))
	must(t, err)
}
