package install

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/openfaas"
)

const example = "examples/linger"

func TestTheExamplePassesItsChecksInTheCheckout(t *testing.T) {
	t.Parallel()
	newUser(t).in(filepath.Join(published(t), example)).run("go", "test", "./...")
}

func TestACopyOfTheExample(t *testing.T) {
	t.Parallel()
	user := newUser(t)
	must(t, os.CopyFS(user.dir, os.DirFS(filepath.Join(published(t), example))))
	must(t, os.Remove(filepath.Join(user.dir, "go.work")))
	// Tidying would also want the modules that Thaw's libraries use in their own tests.
	user.fromGit().run("go", "get", module+"@"+version)
	user.fromGit().run("go", "build", "-mod=mod", "-o", "bin/", "./cmd/...")
	thaw, agentd := filepath.Join(user.dir, "bin", "thaw"), filepath.Join(user.dir, "bin", "agentd")

	t.Run("simulated", func(t *testing.T) {
		wantLingerAmongAll(t, shell{t, user.dir, user.env}.summary(thaw, "simulate", "compare.yaml"))
	})
	t.Run("live", func(t *testing.T) {
		wantLingerAmongAll(t, shell{t, user.dir, user.env}.summary(thaw, "eval", "compare.yaml", "--quick", "--runtime", "process"))
	})
	t.Run("agentd", func(t *testing.T) {
		const password = "not-a-real-password"
		s := shell{t, user.dir, user.env}.with("OPENFAAS_PASSWORD=" + password)
		up := s.start(thaw, "up", "--runtime", "process", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0")
		gateway, metrics := up.await("Gateway:"), up.await("Metrics:")
		client, err := openfaas.NewClient(gateway, password)
		must(t, err)
		must(t, client.Deploy(t.Context(), openfaas.Deployment{Service: "hello", Settings: openfaas.Settings{
			Image: builtin.Image, EnvVars: map[string]string{"function": "hello-world"},
		}}))
		response, err := http.Get(gateway + "/function/hello")
		must(t, err)
		response.Body.Close()
		daemon := s.start(agentd, "--gateway", gateway, "--metrics", metrics, "--all", "--policy", "linger:idle=1s", "--state", t.TempDir(), "--listen", "off")
		if rest := daemon.await("function=hello from=1 to=0"); !strings.Contains(rest, "needed 0 in the last 1s") {
			t.Errorf("the reason is not the example's: %s", rest)
		}
	})
}

// Calls come every half hour, which outlasts the baseline's idle time and not linger's.
func wantLingerAmongAll(t *testing.T, summary results.Summary) {
	t.Helper()
	var compared []string
	for _, arm := range summary.Arms {
		compared = append(compared, arm.Policy)
	}
	for _, aside := range summary.NotRun {
		compared = append(compared, aside.Policy)
	}
	for _, kind := range catalog.With() {
		if !kind.Bound && !slices.Contains(compared, kind.Name) {
			t.Errorf("compare.yaml lacks %s", kind.Name)
		}
	}
	baseline, linger := summary.Arms[0], summary.Arms[1]
	if linger.Policy != "linger" || linger.Failed+linger.ColdStarts > 0 || baseline.ColdStarts == 0 || linger.IdleGBSeconds <= baseline.IdleGBSeconds {
		t.Errorf("got %+v against %+v", linger.Measures, baseline.Measures)
	}
}

// running is a program's two streams, merged.
type running struct {
	t     *testing.T
	lines *bufio.Scanner
}

// start runs a program until the test ends.
func (s shell) start(program string, args ...string) running {
	s.t.Helper()
	from, to, err := os.Pipe()
	must(s.t, err)
	defer to.Close()
	command := s.command(program, args...)
	command.Stdout, command.Stderr = to, to
	must(s.t, command.Start())
	must(s.t, from.SetReadDeadline(time.Now().Add(2*time.Minute)))
	s.t.Cleanup(func() {
		_, _ = io.Copy(io.Discard, from)
		_ = command.Wait()
		from.Close()
	})
	return running{s.t, bufio.NewScanner(from)}
}

// await returns what follows the text on the next line that has it.
func (r running) await(text string) string {
	r.t.Helper()
	for r.lines.Scan() {
		if _, rest, found := strings.Cut(r.lines.Text(), text); found {
			return strings.TrimSpace(rest)
		}
		r.t.Log(r.lines.Text())
	}
	r.t.Fatalf("%q was never printed: %v", text, r.lines.Err())
	return ""
}
