package tracecmd

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/need"
)

var epoch = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)

func at(d time.Duration) string { return history.Stamp(epoch.Add(d)) }

type outcome struct {
	status         int
	stdout, stderr string
}

func thaw(ctx context.Context, args ...string) outcome {
	var stdout, stderr strings.Builder
	root := &cobra.Command{Use: "thaw"}
	root.AddCommand(Command())
	status := cli.Run(ctx, root, append([]string{"trace"}, args...), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

type tally struct {
	calls   int
	seconds float64
}

type place struct {
	step     time.Duration
	function string
}

// world is gateways, what Prometheus scraped from them, and the calls that they really had.
type world struct {
	name    string
	random  *rand.Rand
	scrapes *bytes.Buffer
	truth   map[place]tally
}

type fakeGateway struct {
	*world
	counters map[[2]string]tally
}

func (w *world) gateway() *fakeGateway { return &fakeGateway{w, map[[2]string]tally{}} }

// call adds calls that ended just before a time.
func (g *fakeGateway) call(now time.Duration, function, code string, calls int) {
	if calls == 0 {
		return
	}
	seconds := float64(calls) * (0.01 + g.random.Float64())
	key, where := [2]string{function, code}, place{(now - 1).Truncate(time.Minute), strings.TrimSuffix(function, ".openfaas-fn")}
	g.counters[key] = tally{g.counters[key].calls + calls, g.counters[key].seconds + seconds}
	g.truth[where] = tally{g.truth[where].calls + calls, g.truth[where].seconds + seconds}
}

func (g *fakeGateway) restart() { clear(g.counters) }

func (g *fakeGateway) scrape(now time.Duration, job, instance string) {
	target := fmt.Sprintf("job=%q,instance=%q,world=%q", job, instance, g.name)
	g.sample(now, "up", target, 1)
	for _, key := range slices.SortedFunc(maps.Keys(g.counters), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		labels := fmt.Sprintf("%s,function_name=%q,code=%q", target, key[0], key[1])
		g.sample(now, "gateway_function_invocation_total", labels, g.counters[key].calls)
		g.sample(now, "gateway_functions_seconds_count", labels, g.counters[key].calls)
		g.sample(now, "gateway_functions_seconds_sum", labels, g.counters[key].seconds)
	}
}

func (w *world) sample(now time.Duration, metric, labels string, value any) {
	fmt.Fprintf(w.scrapes, "%s{%s} %v %d\n", metric, labels, value, epoch.Add(now).Unix())
}

// startPrometheus serves the scrapes under a path prefix, and returns the URL.
func startPrometheus(t *testing.T, scrapes *bytes.Buffer, mostSamples int) string {
	prometheus, promtool, dir := need.Program(t, "prometheus"), need.Program(t, "promtool"), t.TempDir()
	write(t, filepath.Join(dir, "scrapes"), scrapes.String()+"# EOF\n")
	write(t, filepath.Join(dir, "prometheus.yml"), "")
	backfill := exec.CommandContext(t.Context(), promtool, "tsdb", "create-blocks-from", "--max-block-duration=1500h", "openmetrics", "scrapes", "data")
	backfill.Dir = dir
	if output, err := backfill.CombinedOutput(); err != nil {
		t.Fatalf("promtool: %v\n%s", err, output)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()
	server := exec.CommandContext(t.Context(), prometheus, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--storage.tsdb.retention.time=50y",
		"--web.listen-address="+address, "--web.route-prefix=/under", "--log.level=error", fmt.Sprint("--query.max-samples=", mostSamples))
	server.Dir, server.Stderr = dir, t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	url := "http://" + address + "/under"
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if response, err := http.Get(url + "/-/ready"); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return url
			}
		}
	}
	t.Fatal("Prometheus did not become ready")
	return ""
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
