// Package storetest runs a test on both databases.
package storetest

import (
	"database/sql"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	_ "github.com/lib/pq" // The driver.

	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/testkit"
)

// Password is that of every PostgreSQL address. It needs escaping in a URL.
const Password = "not/a@real#password"

const (
	role = "thaw"
	// leashed runs a server until its input ends, so that not even a test that panics leaves one behind.
	leashed = `trap '' INT; "$0" -D "$1/data" -k "$1" -p 5432 -h '' -F 2>"$1/log" & read -r _; kill -QUIT $!; wait; rm -rf "$1"`
)

// Each runs a test with the address of an empty SQLite database, and again with that of a PostgreSQL one.
func Each(t *testing.T, test func(t *testing.T, address string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite is the path of a file that does not exist yet.
func SQLite(tb testing.TB) string { return filepath.Join(tb.TempDir(), "thaw.db") }

// cluster is started by the first test that needs it.
var cluster struct {
	sync.Mutex
	databases int
	folder    string
	// leash is never closed, except by the end of this process.
	leash io.Closer
}

// Postgres is the URL of an empty database in a throw-away cluster, which listens only on a Unix socket.
func Postgres(tb testing.TB) string {
	tb.Helper()
	cluster.Lock()
	defer cluster.Unlock()
	if cluster.leash == nil {
		cluster.folder, cluster.leash = startCluster(tb)
	}
	cluster.databases++
	name := fmt.Sprint("test", cluster.databases)
	// The first attempts find the server still starting.
	var err error
	created := func() bool {
		err = execute(address("postgres"), "CREATE DATABASE "+name)
		return err == nil
	}
	if !testkit.Eventually(created) {
		log, _ := os.ReadFile(filepath.Join(cluster.folder, "log"))
		tb.Fatalf("%v\n%s", err, log)
	}
	return address(name)
}

func address(database string) string {
	query := url.Values{"host": {cluster.folder}, "port": {"5432"}}
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(role, Password), Path: "/" + database, RawQuery: query.Encode()}).String()
}

func execute(address, statement string) error {
	db, err := sql.Open("postgres", address)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}

func startCluster(tb testing.TB) (folder string, leash io.Closer) {
	tb.Helper()
	// Debian keeps the server's programs off PATH.
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb, err := filepath.EvalSymlinks(need.Program(tb, append([]string{"initdb"}, debian...)...))
	must(tb, err)
	folder, err = os.MkdirTemp("", "thaw-pg") //nolint:usetesting // it outlives the test, and a socket's path must be short
	must(tb, err)
	account := unprivileged(tb, folder)
	password, data := filepath.Join(folder, "password"), filepath.Join(folder, "data")
	must(tb, os.WriteFile(password, []byte(Password), 0o644))

	create := exec.Command(initdb, "-D", data, "-U", role, "--pwfile", password, "--auth=scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8")
	create.Dir, create.SysProcAttr = folder, account
	if output, err := create.CombinedOutput(); err != nil {
		os.RemoveAll(folder)
		tb.Fatalf("%v\n%s", err, output)
	}
	server := exec.Command("sh", "-c", leashed, filepath.Join(filepath.Dir(initdb), "postgres"), folder)
	server.Dir, server.SysProcAttr = folder, account
	leash, err = server.StdinPipe()
	must(tb, err)
	must(tb, server.Start())
	return folder, leash
}

// unprivileged hands the folder to nobody if the tests run as root, as whom PostgreSQL refuses to.
func unprivileged(tb testing.TB, folder string) *syscall.SysProcAttr {
	tb.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	must(tb, err)
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	must(tb, os.Chown(folder, uid, gid))
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
}

var must = testkit.Must
