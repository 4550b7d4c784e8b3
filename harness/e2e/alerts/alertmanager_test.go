// Package alerts holds openfaas-ce to real Prometheus and Alertmanager. That takes three minutes of waiting,
// which a package of its own does beside the others.
package alerts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/policy/openfaasce"
	"github.com/thaw/thaw/harness/load"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

const (
	evaluationInterval = 15 * time.Second
	password           = "not-a-real-password"
)

// These hold the settings that Community Edition's chart documents.
const (
	prometheusConfig = `
global: {scrape_interval: 5s, evaluation_interval: 15s}
rule_files: [rules.yml]
scrape_configs: [{job_name: gateway, static_configs: [{targets: [%q]}]}]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
`
	rules = `
groups:
- name: openfaas
  rules:
  - alert: APIHighInvocationRate
    expr: sum(rate(gateway_function_invocation_total{code="200"}[10s])) BY (function_name) > 5
    for: 5s
    labels: {service: gateway}
`
	alertmanagerConfig = `
route: {receiver: gateway, group_by: [alertname, cluster, service], group_wait: 5s, group_interval: 10s, repeat_interval: 30s}
receivers:
- name: gateway
  webhook_configs:
  - {url: %q, send_resolved: true, http_config: {basic_auth: {username: admin, password: %q}}}
`
)

// The second function's alert comes and goes while the first's fires, which steps the first too.
var alertLoad = []struct {
	function string
	from, to time.Duration
}{{"first", 2 * time.Second, 137 * time.Second}, {"second", 32 * time.Second, 77 * time.Second}}

type step struct {
	at       time.Duration
	replicas int
}

// Two platforms get the same load. Prometheus and Alertmanager scale one, and openfaas-ce the other.
func TestOpenFaaSCETakesTheSameStepsAsPrometheusAndAlertmanager(t *testing.T) {
	prometheus, alertmanager := need.Program(t, "prometheus"), need.Program(t, "prometheus-alertmanager", "alertmanager")
	alerted, emulated := startPlatform(t), startPlatform(t)
	alertmanagerAt := testkit.FreeAddress(t)
	dir := t.TempDir()
	testkit.Write(t, filepath.Join(dir, "alertmanager.yml"), fmt.Sprintf(alertmanagerConfig, alerted.URL()+"/system/alert", password))
	start(t, dir, alertmanager, "--config.file=alertmanager.yml", "--storage.path=alerts", "--web.listen-address="+alertmanagerAt, "--cluster.listen-address=")
	metricsAt := strings.TrimSuffix(strings.TrimPrefix(alerted.MetricsURL(), "http://"), "/metrics")
	evaluated := startPrometheus(t, prometheus, fmt.Sprintf(prometheusConfig, metricsAt, alertmanagerAt))

	// Prometheus picks the phase of its evaluations, so the policy's clock is set to the same phase.
	ticks := clock.New(workload.Epoch.Add(time.Since(evaluated)))
	metrics, _ := demand.NewPage(emulated.MetricsURL())
	agent := loop.New(loop.Config{
		Gateway: clientOf(emulated), Demand: metrics, All: true, Log: slog.New(slog.DiscardHandler),
		Group: control.NewGroup(openfaasce.Kind.New(nil), 0),
	})
	go agent.Run(t.Context(), ticks.Now)

	defer startLoad(t.Context(), alerted, ticks).Wait()
	defer startLoad(t.Context(), emulated, ticks).Wait()
	want, got := map[string][]step{}, map[string][]step{}
	for now := time.Duration(0); now < 175*time.Second; now = ticks.Now().Sub(workload.Epoch) {
		noteSteps(t, want, alerted, now)
		noteSteps(t, got, emulated, now)
		time.Sleep(200 * time.Millisecond)
	}

	t.Logf("Alertmanager: %v\nopenfaas-ce:  %v", want, got)
	if len(want["first"]) != 6 {
		t.Errorf("Alertmanager should take the first function from one to five and back")
	}
	for function, steps := range want {
		if len(got[function]) != len(steps) {
			t.Fatalf("%s took a different number of steps", function)
		}
		for i, theirs := range steps {
			if ours := got[function][i]; ours.replicas != theirs.replicas || (ours.at-theirs.at).Abs() > evaluationInterval {
				t.Errorf("%s differs at step %d", function, i)
			}
		}
	}
}

func (s step) String() string { return fmt.Sprintf("%d@%v", s.replicas, s.at.Round(time.Second)) }

// start runs a server in dir until it is stopped or the test ends.
func start(t *testing.T, dir, program string, args ...string) (stop func()) {
	var output strings.Builder
	server := exec.Command(program, args...)
	server.Dir, server.Stderr = dir, &output
	testkit.Must(t, server.Start())
	stop = sync.OnceFunc(func() {
		_, _ = server.Process.Kill(), server.Wait()
		if t.Failed() {
			t.Logf("%s\n%s", server, &output)
		}
	})
	t.Cleanup(stop)
	return stop
}

func clientOf(gateway *platform.Platform) *openfaas.Client {
	client, _ := openfaas.NewClient(gateway.URL(), password)
	return client
}

func startPlatform(t *testing.T) *platform.Platform {
	answer := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	runtime := runtimetest.NewFake(func(runtimes.Spec, string) http.Handler { return answer }, 0)
	gateway, err := platform.Start(platform.Config{Runtime: runtime, Password: password})
	if err != nil {
		t.Fatal(err)
	}
	ctx := context.WithoutCancel(t.Context())
	t.Cleanup(func() {
		if err := errors.Join(gateway.Close(ctx), runtime.Close(ctx)); err != nil {
			t.Error(err)
		}
	})
	for _, l := range alertLoad {
		if err := clientOf(gateway).Deploy(ctx, openfaas.Deployment{Service: l.function, Settings: openfaas.Settings{Image: "any"}}); err != nil {
			t.Fatal(err)
		}
	}
	return gateway
}

// startLoad sends 20 requests a second.
func startLoad(ctx context.Context, gateway *platform.Platform, ticks *clock.Clock) *load.Generator {
	config, traffic := load.Config{Gateway: gateway.URL(), Clock: ticks, Timeout: time.Minute}, workload.Workload{}
	for i, l := range alertLoad {
		config.Targets = append(config.Targets, load.Target{Name: l.function, Request: workload.Request{Method: http.MethodGet}})
		traffic.Streams = append(traffic.Streams, workload.Stream{Open: func() workload.Cursor {
			at := l.from
			return func() (workload.Call, bool) {
				at += time.Second / 20
				return workload.Call{At: at, Function: i}, at < l.to
			}
		}})
	}
	return load.New(ctx, config, traffic).Start()
}

func noteSteps(t *testing.T, steps map[string][]step, gateway *platform.Platform, now time.Duration) {
	functions, err := clientOf(gateway).List(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range functions {
		if taken := steps[f.Name]; len(taken) == 0 || taken[len(taken)-1].replicas != f.Replicas {
			steps[f.Name] = append(taken, step{now, f.Replicas})
		}
	}
}

// startPrometheus returns just after an evaluation, with its time. If scrapes happen to coincide with
// evaluations, the rule's 10 s hold one sample and it never fires, so such a Prometheus is replaced.
func startPrometheus(t *testing.T, program, config string) time.Time {
	const scrapeInterval, margin = 5 * time.Second, 300 * time.Millisecond
	for {
		address, dir := testkit.FreeAddress(t), t.TempDir()
		testkit.Write(t, filepath.Join(dir, "rules.yml"), rules)
		testkit.Write(t, filepath.Join(dir, "prometheus.yml"), config)
		// The phase of the evaluations comes from the rule file's path.
		stop := start(t, dir, program, "--config.file="+filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path=series", "--web.listen-address="+address)
		var evaluated, scraped time.Time
		testkit.Await(t, "Prometheus has scraped, and has just evaluated its rule", func() bool {
			var status struct {
				Groups        []struct{ LastEvaluation time.Time }
				ActiveTargets []struct{ LastScrape time.Time }
			}
			if !askPrometheus(address, "rules", &status) || !askPrometheus(address, "targets", &status) || len(status.Groups)*len(status.ActiveTargets) == 0 {
				return false
			}
			evaluated, scraped = status.Groups[0].LastEvaluation, status.ActiveTargets[0].LastScrape
			return time.Since(evaluated) < time.Second && !scraped.IsZero()
		})
		if apart := evaluated.Sub(scraped).Abs() % scrapeInterval; apart > margin && apart < scrapeInterval-margin {
			return evaluated
		}
		stop()
	}
}

func askPrometheus(address, path string, data any) bool {
	response, err := http.Get("http://" + address + "/api/v1/" + path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(&struct{ Data any }{data}) == nil
}
