package agentd

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thaw/thaw/agentd/monitor"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/promtest"
	"github.com/thaw/thaw/internal/testkit"
)

// running is a Main under way.
type running struct {
	t      *testing.T
	cancel context.CancelFunc
	done   chan struct{}
	// exit and stdout may be read once it is done.
	exit   int
	stdout bytes.Buffer

	mu     sync.Mutex
	stderr bytes.Buffer
}

func (r *running) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stderr.Write(p)
}

func (r *running) log() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stderr.String()
}

// site is a gateway with one function, and a home of the test's own.
func site(t *testing.T) (gateway *openfaastest.Gateway, home string) {
	gateway, home = openfaastest.Start(t, openfaastest.Standard), t.TempDir()
	gateway.Deploy(openfaas.Deployment{Service: "f"})
	t.Setenv(cli.PasswordVariable, openfaastest.Password)
	t.Setenv("XDG_STATE_HOME", home)
	t.Setenv(stateVariable, "")
	return gateway, home
}

func start(t *testing.T, args ...string) *running {
	ctx, cancel := context.WithCancel(t.Context())
	r := &running{t: t, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.exit = Main(ctx, args, &r.stdout, r)
	}()
	t.Cleanup(func() { <-r.done })
	return r
}

func beside(t *testing.T, gateway string, args ...string) *running {
	return start(t, append([]string{"--gateway", gateway, "--metrics", gateway, "--all", "--listen", "127.0.0.1:0"}, args...)...)
}

func (r *running) until(what string, holds func() bool) {
	r.t.Helper()
	if !testkit.Eventually(holds) {
		r.t.Fatalf("gave up waiting until %s:\n%s", what, r.log())
	}
}

func (r *running) logs(text string) *running {
	r.t.Helper()
	r.until("it logs "+text, func() bool { return strings.Contains(r.log(), text) })
	return r
}

func (r *running) address() string {
	r.t.Helper()
	return regexp.MustCompile(`address\W+([\d.:]+)`).FindStringSubmatch(r.logs("serving").log())[1]
}

func (r *running) get(path string) (int, []byte) {
	r.t.Helper()
	response, err := http.Get("http://" + r.address() + path)
	if err != nil {
		r.t.Fatalf("%v\n%s", err, r.log())
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, body
}

func (r *running) status() (status monitor.Status) {
	r.t.Helper()
	if _, body := r.get("/status"); json.Unmarshal(body, &status) != nil {
		r.t.Fatalf("the status is %s", body)
	}
	return status
}

func (r *running) ready() *running {
	r.t.Helper()
	r.until("it is ready", func() bool { return r.status().Ready })
	return r
}

func (r *running) exits(status int, saying string) {
	r.t.Helper()
	r.until("it exits", func() bool {
		select {
		case <-r.done:
			return true
		default:
			return false
		}
	})
	if r.exit != status || !strings.Contains(r.log(), saying) {
		r.t.Fatalf("status %d, want %d and %q:\n%s", r.exit, status, saying, r.log())
	}
}

func (r *running) stop() {
	r.t.Helper()
	r.cancel()
	r.exits(cli.Done, "stopped")
}

func TestBadFlagsAreNamedAndNothingIsWritten(t *testing.T) {
	gateway, home := site(t)
	for args, want := range map[string]string{
		"--memory-budget 4GB": "--memory-budget", "--memory-budget 0": "--memory-budget", "--history week": "--history", "--history -1h": "--history",
		"--history 1d": "needs --prometheus", "--listen 8083": "--listen", "--log-format xml": "--log-format", "--log-level loud": "--log-level",
		"--state=": "--state", "--metrics-lag -1s": "--metrics-lag", "--policy oracle": "knows the future", "--policy nonesuch": "nonesuch",
	} {
		beside(t, gateway.URL, strings.Fields(args)...).exits(cli.BadInput, want)
	}
	start(t, "--gateway", gateway.URL).exits(cli.BadInput, "--metrics or --prometheus")
	if entries, _ := os.ReadDir(home); len(entries) > 0 {
		t.Errorf("it wrote %v", entries)
	}
}

func TestWaitsForAGatewayThatIsDownButNotForOneThatRefusesIt(t *testing.T) {
	gateway, _ := site(t)
	answer := func(code int) {
		gateway.Intercept(openfaastest.List, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
			if code == http.StatusOK {
				usual.ServeHTTP(w, r)
			} else {
				w.WriteHeader(code)
			}
		})
	}
	answer(http.StatusBadGateway)
	beside(t, gateway.URL).logs("waiting for the gateway").stop()
	daemon := beside(t, gateway.URL).logs("waiting for the gateway")
	healthy, _ := daemon.get("/healthz")
	if ready, _ := daemon.get("/readyz"); healthy != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("the probes answered %d and %d", healthy, ready)
	}
	answer(http.StatusOK)
	daemon.ready().stop()

	answer(http.StatusUnauthorized)
	refused := beside(t, gateway.URL, "--log-format", "json")
	refused.exits(cli.Failed, `"level":"ERROR"`)
	for line := range strings.Lines(refused.log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("it logged %q", line)
		}
	}
}

func TestAnAddressOrFolderThatFailsIsFatalOnlyIfItWasAskedFor(t *testing.T) {
	gateway, home := site(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	file := filepath.Join(home, "thaw")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	beside(t, gateway.URL, "--listen", taken.Addr().String()).exits(cli.Failed, "--listen")
	beside(t, gateway.URL, "--state", file).exits(cli.BadInput, "keeping state in "+file)

	usual := defaultListen
	defaultListen = taken.Addr().String()
	defer func() { defaultListen = usual }()
	start(t, "--gateway", gateway.URL, "--metrics", gateway.URL).logs("are not served").logs("will be lost").logs("no function has that label").stop()
}

func TestStateFollowsTheGatewayToANewURL(t *testing.T) {
	gateway, home := site(t)
	elsewhere := strings.Replace(gateway.URL, "127.0.0.1", "localhost", 1)
	first := beside(t, gateway.URL).ready()
	beside(t, gateway.URL).exits(cli.Failed, "a running agentd")
	beside(t, elsewhere).exits(cli.Failed, "a running agentd")
	first.stop()
	beside(t, elsewhere, "--policy", "histogram").logs("new URL").ready().stop()
	if found, _ := filepath.Glob(filepath.Join(home, "thaw", "localhost*", "*", "f.state")); len(found) != 2 {
		t.Errorf("found %v", found)
	}

	unit := t.TempDir()
	t.Setenv(stateVariable, unit+":/another")
	beside(t, gateway.URL).logs("folder=" + unit + "\n").stop()
}

func TestAnEvaluationsCopiesAreNotSeenEvenWithAll(t *testing.T) {
	gateway, home := site(t)
	const copied = "thaw-abcdefgh-1-f"
	gateway.Deploy(openfaas.Deployment{Service: copied, Settings: openfaas.Settings{Labels: map[string]string{openfaas.RunLabel: "abcdefgh"}}})
	daemon := beside(t, gateway.URL, "--policy", "keepalive:idle=1s").ready()
	daemon.until("it has scaled the other function", func() bool { return gateway.Function("f").Replicas == 0 })
	_, status := daemon.get("/status")
	daemon.stop()
	saved, _ := filepath.Glob(filepath.Join(home, "thaw", "*", "*", copied+"*"))
	if scales := gateway.Function(copied).Scales; scales > 0 || len(saved) > 0 || strings.Contains(string(status)+daemon.log(), copied) {
		t.Errorf("it scaled the copy %d times, saved %v, and said:\n%s\n%s", scales, saved, status, daemon.log())
	}
}

func TestADryRunChangesNothingAndEndsWithItsComparison(t *testing.T) {
	gateway, _ := site(t)
	daemon := beside(t, gateway.URL, "--dry-run", "--policy", "keepalive:idle=1s").logs("would scale")
	daemon.until("it has imagined a saving", func() bool {
		compared := daemon.status().Loop.DryRun
		return compared.Policy.IdleGBSeconds < compared.Actual.IdleGBSeconds
	})
	daemon.stop()
	if text := daemon.stdout.String(); gateway.Function("f").Scales != 0 || !strings.Contains(text, "as many cold events, and") || !strings.Contains(text, "% less idle") {
		t.Errorf("it printed:\n%s", text)
	}
}

func TestLearnsFromHistoryAtTheFirstStartOnly(t *testing.T) {
	gateway, home := site(t)
	now := time.Now().Truncate(time.Minute)
	prometheus, _ := url.Parse(promtest.Start(t, &promtest.Past{From: now.Add(-5 * time.Hour), To: now, Calls: map[string]func(time.Time) int{
		"f.openfaas-fn": func(time.Time) int { return 2 }, "later.openfaas-fn": func(time.Time) int { return 1 },
	}}))
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-released
		httputil.NewSingleHostReverseProxy(prometheus).ServeHTTP(w, r)
	}))
	defer slow.Close()
	defer release()
	withHistory := func(args ...string) *running {
		return start(t, append([]string{"--gateway", gateway.URL, "--prometheus", slow.URL, "--all", "--listen", "127.0.0.1:0"}, args...)...)
	}
	const began = "learning from Prometheus's history"

	interrupted := withHistory().logs(began)
	if code, _ := interrupted.get("/healthz"); code != http.StatusOK || interrupted.status().Phase != monitor.Learning {
		t.Errorf("/healthz answered %d, in %+v", code, interrupted.status())
	}
	interrupted.stop()
	if saved, _ := filepath.Glob(filepath.Join(home, "*", "*", "*", "*.state")); len(saved) > 0 || gateway.Function("f").Scales > 0 {
		t.Fatalf("an interrupted warm-up scaled, or saved %v", saved)
	}
	release()
	withHistory().logs("functions=1 calls=600").stop()
	gateway.Deploy(openfaas.Deployment{Service: "later"})
	withHistory().logs("functions=1 calls=300").stop()
	for _, args := range []string{"", "--policy keepalive", "--policy histogram --history 0"} {
		daemon := withHistory(strings.Fields(args)...)
		daemon.until("it runs", func() bool { return daemon.status().Phase == monitor.Running })
		if daemon.stop(); strings.Contains(daemon.log(), began) {
			t.Errorf("with %q it logged:\n%s", args, daemon.log())
		}
	}

	// A container's first run may have no folder, and a failure is only a warning.
	t.Setenv(stateVariable, filepath.Join(os.DevNull, "state"))
	withHistory().logs("functions=2 calls=900").stop()
	start(t, "--gateway", gateway.URL, "--prometheus", gateway.URL, "--listen", off).logs("nothing was learned").stop()
}
