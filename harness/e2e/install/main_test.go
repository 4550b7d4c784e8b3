// Package install tests Thaw as it is installed outside the checkout. It uses no network, and builds with the flags
// of make build, so that little is compiled again after that.
package install

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	// These tie the test cache to the programs that are built.
	_ "github.com/thaw/thaw/agentd"
	_ "github.com/thaw/thaw/harness"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/testkit"
)

const (
	module   = "github.com/thaw/thaw"
	checkout = "../../.."
	version  = "v0.0.1-test"
	archive  = "thaw_" + version + "_" + runtime.GOOS + "_" + runtime.GOARCH
)

// scratch holds what several tests share.
var scratch string

func TestMain(m *testing.M) {
	testkit.Main(m, &scratch)
}

// shell is a folder to run programs in, and what is added to their environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) in(dir string) shell { return shell{s.t, dir, s.env} }

func (s shell) with(env ...string) shell { return shell{s.t, s.dir, slices.Concat(s.env, env)} }

func (s shell) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Dir = s.dir
	// A hook's GIT_DIR would turn git on the developer's own repository.
	command.Env = slices.DeleteFunc(command.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	command.Env = append(command.Env, s.env...)
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, 30*time.Second
	return command
}

func (s shell) exits(status int, program string, args ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, errs bytes.Buffer
	command := s.command(program, args...)
	command.Stdout, command.Stderr = &out, &errs
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		s.t.Fatalf("%s: want exit status %d, got %v\n%.4000s%.4000s", command, status, err, &out, &errs)
	}
	return out.String(), errs.String()
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	stdout, _ := s.exits(0, program, args...)
	return strings.TrimSpace(stdout)
}

func (s shell) summary(program string, args ...string) (summary results.Summary) {
	s.t.Helper()
	must(s.t, json.Unmarshal([]byte(s.run(program, append(args, "--json")...)), &summary))
	return summary
}

var must = testkit.Must

// newUser has an empty folder and an empty cache, but for Go's own, which would be slow to fill.
func newUser(t *testing.T) shell {
	t.Helper()
	s := shell{t: t, dir: t.TempDir()}
	return s.with("GOCACHE="+s.run(need.Program(t, "go"), "env", "GOCACHE"), "XDG_CACHE_HOME="+t.TempDir(),
		"GOPROXY=off", "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false -modcacherw",
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
}

// shared is a folder that the first test to need it fills.
type shared struct {
	once sync.Once
	dir  string
}

func (s *shared) get(t *testing.T, fill func(shell)) string {
	t.Helper()
	s.once.Do(func() {
		dir, err := os.MkdirTemp(scratch, "") //nolint:usetesting // It outlives the test that fills it.
		must(t, err)
		fill(newUser(t).in(dir))
		s.dir = dir
	})
	if s.dir == "" {
		t.Skip("an earlier test could not prepare what this one needs")
	}
	return s.dir
}

var repository, release shared

// published is a git repository that holds the checkout's files as they are now, under one tag.
func published(t *testing.T) string {
	t.Helper()
	return repository.get(t, func(s shell) {
		git := need.Program(t, "git")
		source, err := filepath.Abs(checkout)
		must(t, err)
		s.run(git, "init", "--quiet")
		s.run(git, "--work-tree", source, "add", "--all")
		s.run(git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", version)
		s.run(git, "tag", version)
		s.run(git, "checkout", "--quiet", "--", ".")
	})
}

// dist builds the host's archive from a source folder, into the shell's.
func (s shell) dist(source string) {
	s.t.Helper()
	s.run(need.Program(s.t, "make"), "-C", source, "dist", "VERSION="+version, "DIST="+s.dir, fmt.Sprintf("TARGETS=%s/%s", runtime.GOOS, runtime.GOARCH))
}

// unpacked is the folder that the archive holds. The archive and its checksum are beside it.
func unpacked(t *testing.T) string {
	t.Helper()
	source := published(t)
	return filepath.Join(release.get(t, func(s shell) {
		s.dist(source)
		s.run("tar", "-xzf", archive+".tar.gz")
	}), archive)
}

// fromGit makes go take Thaw from the published repository, and all else from what the checkout has downloaded.
func (s shell) fromGit() shell {
	s.t.Helper()
	return s.with("GOPROXY=file://"+filepath.Join(s.run("go", "env", "GOMODCACHE"), "cache", "download"),
		"GOMODCACHE="+filepath.Join(scratch, "modules"), "GONOPROXY="+module, "GOSUMDB=off", "GOWORK=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+published(s.t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
}
