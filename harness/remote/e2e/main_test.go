// Package e2e tests thaw eval --gateway and thaw doctor against the stand-in gateways and the embedded platform.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/harness"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/testkit"
)

func TestMain(m *testing.M) {
	// The tests wait in real time, and use little CPU.
	if flag.Set("test.parallel", "8") != nil || os.Setenv(cli.PasswordVariable, openfaastest.Password) != nil || os.Unsetenv("THAW_IMAGE") != nil {
		panic("the tests cannot be set up")
	}
	m.Run()
}

const (
	// turn is a stand-in autoscaler's period, and longProbe gives a busy machine many of them.
	// A probe ends as soon as it sees the count change.
	turn      = 500 * time.Millisecond
	longProbe = "--probe-time=60s"
	// shortProbe is for a probe that is to find nothing.
	shortProbe = "--probe-time=1s"
)

var quickStart = openfaastest.Options{StartUp: 300 * time.Millisecond, Work: 5 * time.Millisecond}

// outcome is what a command did.
type outcome struct {
	testing.TB
	status         int
	stdout, stderr string
	// out is the folder of an evaluation.
	out string
}

func thaw(ctx context.Context, t testing.TB, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	status := harness.Main(ctx, args, &stdout, &stderr)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("thaw %s\n%.4000s\n%s", strings.Join(args, " "), &stdout, &stderr)
		}
	})
	return outcome{TB: t, status: status, stdout: stdout.String(), stderr: stderr.String()}
}

func write(t testing.TB, name, content string) string {
	t.Helper()
	return testkit.Write(t, filepath.Join(t.TempDir(), name), content)
}

// shopStack has one function, with further lines of its own.
func shopStack(lines ...string) string {
	return "provider: {name: openfaas}\nfunctions:\n  shop:\n    image: example.test/shop:1\n    " + strings.Join(lines, "\n    ") + "\n"
}

const brief = "name: brief\narrivals: {pattern: parallel, runs: 1, invocations: 5, rate: 5, every: 3s}\n"

func eval(ctx context.Context, t testing.TB, gateway, scenario, stack string, args ...string) outcome {
	out := filepath.Join(t.TempDir(), "out")
	if stack != "" {
		args = append(args, "--stack", write(t, "stack.yml", stack))
	}
	o := thaw(ctx, t, append([]string{"eval", write(t, "scenario.yaml", scenario), "--gateway", gateway, "--out", out, "--json"}, args...)...)
	o.out = out
	return o
}

func metricsOf(g *openfaastest.Gateway) string { return "--metrics=" + g.URL + "/metrics" }

func (o outcome) exits(status int) outcome {
	o.Helper()
	if o.status != status {
		o.Fatalf("want exit status %d, got %d", status, o.status)
	}
	return o
}

func (o outcome) says(texts ...string) outcome {
	o.Helper()
	for _, text := range texts {
		if !strings.Contains(o.stderr+o.stdout, text) {
			o.Errorf("it did not say %q", text)
		}
	}
	return o
}

func (o outcome) summary() (summary results.Summary) {
	o.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &summary); err != nil {
		o.Fatal(err)
	}
	return summary
}

func deploy(g *openfaastest.Gateway, name string, labels map[string]string) {
	g.Deploy(openfaas.Deployment{Service: name, Settings: openfaas.Settings{Image: "example.test/theirs:1", Labels: labels}})
}

func hasOnly(t testing.TB, g *openfaastest.Gateway, names ...string) {
	t.Helper()
	if got := g.Names(); !slices.Equal(got, names) {
		t.Errorf("want the functions %v, got %v", names, got)
	}
}
