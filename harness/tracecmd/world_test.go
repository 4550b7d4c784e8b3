package tracecmd

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/promtest"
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
	flags := []string{"--web.route-prefix=/under", fmt.Sprint("--query.max-samples=", mostSamples)}
	return promtest.Server{Samples: scrapes.String(), Flags: flags}.Start(t) + "/under"
}
