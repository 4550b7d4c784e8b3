package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/promtest"
)

// deployments keeps what a gateway is asked to create, and returns a way to read it.
func deployments(g *openfaastest.Gateway) func() []openfaas.Deployment {
	var mu sync.Mutex
	var all []openfaas.Deployment
	g.Intercept(openfaastest.Create, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		body, _ := io.ReadAll(r.Body)
		var deployment openfaas.Deployment
		_ = json.Unmarshal(body, &deployment)
		mu.Lock()
		all = append(all, deployment)
		mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		usual.ServeHTTP(w, r)
	})
	return func() []openfaas.Deployment {
		mu.Lock()
		defer mu.Unlock()
		return all
	}
}

// onceLoadBegins runs at the first call to a copy of shop, which no probe makes.
func onceLoadBegins(g *openfaastest.Gateway, run func(copied string)) {
	var once sync.Once
	g.Intercept(openfaastest.Invoke, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		usual.ServeHTTP(w, r)
		if name := r.PathValue("target"); strings.HasSuffix(name, "-shop") {
			once.Do(func() { run(name) })
		}
	})
}

func holdsNone(t *testing.T, dir string, secrets ...string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		for _, secret := range secrets {
			if bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s holds a credential", path)
			}
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestOnStandardBothArmsRunBesideItsAutoscalerAndOtherPeoplesFunctions(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, quickStart)
	g.Autoscale(turn)
	deploy(g, "shop", map[string]string{"thaw.manage": "true"})
	g.AddSecret(openfaas.Secret{Name: "key"})
	deployed := deployments(g)
	stack := shopStack("secrets: [key]", `labels: {thaw.manage: "true", team: red}`, `annotations: {topic: cron-function, schedule: "* * * * *", note: kept}`)

	run := eval(t.Context(), t, g.URL, brief, stack, metricsOf(g), "--probe-time=6s").exits(0)
	run.says("will take about 18s", "faas-cli remove", "installation's own secrets", "real and not emulated")
	summary := run.summary()
	if len(summary.Arms) != 2 || summary.Arms[0].Policy != "platform" || summary.Arms[1].Policy != "thaw" || summary.Installation.Autoscaler != "on" {
		t.Fatalf("got %+v", summary)
	}
	for _, arm := range summary.Arms {
		if !arm.Complete || arm.Emulated || arm.Requests != 5 || arm.Failed != 0 || arm.ReplicaSeconds == 0 || arm.Functions[0].Name != "shop" {
			t.Errorf("got %+v", arm)
		}
	}

	all := deployed()
	if len(all) != 4 {
		t.Fatalf("want two probes and two arms, got %+v", all)
	}
	for _, d := range all {
		if !strings.HasPrefix(d.Service, "thaw-"+d.Labels[openfaas.RunLabel]+"-") || d.Labels["thaw.manage"] != "" || d.Labels["team"] != "red" || len(d.Annotations) != 1 {
			t.Errorf("got %+v", d)
		}
	}
	if own, handed := all[2].Labels, all[3].Labels; own[remote.ScaleZero] != "true" || own[remote.ScaleMax] != "" ||
		handed[remote.ScaleZero] != "false" || handed[remote.ScaleMax] != "1" || handed[openfaas.MinLabel] != "0" || handed[openfaas.MaxLabel] != "20" {
		t.Errorf("got the labels %v and %v", own, handed)
	}
	hasOnly(t, g, "shop")
	if theirs := g.Function("shop"); theirs.Updates+theirs.Scales+theirs.Served != 0 || len(g.Secrets()) != 1 {
		t.Errorf("what was there became %+v and %v", theirs, g.Secrets())
	}
	holdsNone(t, run.out, openfaastest.Password, base64.StdEncoding.EncodeToString([]byte("admin:"+openfaastest.Password)))
}

func TestThePlatformGetsThePolicysBoundsForAFunctionThatWasHandedOver(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, quickStart)
	deployed := deployments(g)
	stack := shopStack(`labels: {com.openfaas.scale.min: "1", com.openfaas.scale.max: "1", com.openfaas.scale.zero: "false", thaw.min: "0", thaw.max: "7"}`)
	eval(t.Context(), t, g.URL, brief, stack, shortProbe, "--policy", "platform").exits(0)
	if got := deployed()[1].Labels; got[remote.ScaleMin] != "1" || got[remote.ScaleMax] != "7" || got[remote.ScaleZero] != "true" {
		t.Errorf("got the labels %v", got)
	}
}

func TestColdStartsAreCountedThoughTheGatewaysClockIsWrong(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, openfaastest.Options{StartUp: 1500 * time.Millisecond, Work: 20 * time.Millisecond, Skew: -time.Hour})
	var truth atomic.Int64
	g.Intercept(openfaastest.Delete, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		truth.Store(int64(g.Function(g.Names()[0]).ColdStarts))
		usual.ServeHTTP(w, r)
	})
	const scenario = "arrivals: {pattern: sequential, runs: 2, invocations: 4, every: 12s}\nhistory: 60s\n"
	arm := eval(t.Context(), t, g.URL, scenario, shopStack(), metricsOf(g), shortProbe, "--policy", "keepalive:idle=1s").exits(0).summary().Arms[0]
	if arm.ColdStarts == 0 || arm.ColdStarts != truth.Load() || arm.ColdEvents != arm.ColdStarts || arm.ReplicaStarts != arm.ColdEvents ||
		arm.WaitSeconds < float64(arm.ColdStarts) || arm.ReplicaSeconds >= 18 {
		t.Errorf("the gateway held %d requests, and the count is %+v", truth.Load(), arm.Measures)
	}
}

func TestOnCommunityEditionTheArmsRunSeparatelyAndAreJoined(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Community, quickStart)
	stack := shopStack(`labels: {com.openfaas.scale.zero: "true", com.openfaas.scale.max: "20"}`)
	switchOff := g.Autoscale(turn)

	first := eval(t.Context(), t, g.URL, brief, stack, metricsOf(g), longProbe).exits(0)
	first.says("NOT RUNNING thaw", "deploy/alertmanager", "left off, since the edition does not take them: com.openfaas.scale.max, com.openfaas.scale.zero")
	if !strings.HasPrefix(first.stderr, "OpenFaaS Community Edition cannot scale to zero") {
		t.Error("it did not first say that zero is out of reach")
	}
	if s := first.summary(); len(s.Arms) != 1 || len(s.NotRun) != 1 || s.Installation.Autoscaler != "on" || s.Installation.Allowed.Least != 1 {
		t.Errorf("got %+v", s)
	}
	eval(t.Context(), t, g.URL, brief, stack, metricsOf(g), longProbe, "--policy", "thaw").exits(2).says("another autoscaler would fight it", "nothing was run")

	switchOff()
	second := eval(t.Context(), t, g.URL, brief, stack, metricsOf(g), shortProbe, "--policy", "thaw").exits(0)
	joined := thaw(t.Context(), t, "report", first.out, second.out, "--json", "--out", filepath.Join(t.TempDir(), "joined")).exits(0).summary()
	if len(joined.Arms) != 2 || joined.Arms[1].Unlike != nil {
		t.Errorf("got %+v", joined)
	}
	hasOnly(t, g)
}

func TestAPolicyRunsOnARealPrometheus(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, quickStart)
	deploy(g, "shop", handedOver)
	prometheus := "--prometheus=" + promtest.Start(t, nil, g.Listener.Addr().String())
	for deadline := time.Now().Add(time.Minute); !strings.Contains(examine(t, g.URL, prometheus).stdout, "cover every listed function"); time.Sleep(turn) {
		if time.Now().After(deadline) {
			t.Fatal("doctor never found the metrics")
		}
	}
	arm := eval(t.Context(), t, g.URL, brief, shopStack(), prometheus, "--probe-time=15s", "--policy", "keepalive", "--repeat", "2").exits(0).summary().Arms[0]
	if !arm.Complete || arm.Requests != 10 || arm.Failed != 0 {
		t.Errorf("got %+v", arm)
	}
	hasOnly(t, g, "shop")
}

func TestAPlatformArmWithNoAutoscalerSaysSoAndNeedsNoMetrics(t *testing.T) {
	t.Parallel()
	for _, edition := range []openfaastest.Edition{openfaastest.Standard, openfaastest.Faasd} {
		g := openfaastest.StartWith(t, edition, quickStart)
		s := eval(t.Context(), t, g.URL, brief, shopStack(), shortProbe, "--policy", "platform").exits(0).summary()
		// faasd's list has no ready replicas, which must not read as cold.
		if arm := s.Arms[0]; s.Installation.Autoscaler != "off" || !strings.Contains(strings.Join(s.Notes, ""), "NO AUTOSCALER") || arm.ColdStarts != 0 || arm.ReplicaSeconds < 2.9 {
			t.Errorf("%s: got %+v", edition.Name, s)
		}
		hasOnly(t, g)
	}
}

func TestWhatCannotRunIsRefusedBeforeAnythingIsDeployed(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Community, quickStart)
	deployed := deployments(g)
	refused := func(stack, text string, args ...string) {
		t.Helper()
		eval(t.Context(), t, g.URL, brief, stack, append(args, shortProbe)...).exits(2).says(text)
	}
	refused("", "Set THAW_IMAGE", metricsOf(g))
	refused(shopStack(), "give --metrics or --prometheus")
	refused(shopStack(`labels: {com.openfaas.scale.min: "6"}`), "stack.yml:3: function shop: label com.openfaas.scale.min is 6", metricsOf(g))
	refused(shopStack(`labels: {com.openfaas.scale.factor: "0"}`), "404 to every call", metricsOf(g))
	refused(shopStack(), "CPU use", metricsOf(g), "--policy", "q-replicas")
	refused(shopStack(), "--runtime is for the embedded platform", "--runtime", "process")
	refused(shopStack(), "--secrets is for the embedded platform", "--secrets", t.TempDir())
	refused(shopStack(), "one namespace", metricsOf(g), "--namespace", "a,b")
	for i := range 15 {
		deploy(g, fmt.Sprint("theirs-", i), nil)
	}
	refused(shopStack(), "at most 15 functions and has 15", metricsOf(g))
	thaw(t.Context(), t, "eval", "sequential", metricsOf(g)).exits(2).says("--metrics needs --gateway")
	eval(t.Context(), t, g.URL, brief, shopStack(), metricsOf(g), "--password-file", write(t, "password", "wrong")).exits(1).says("401", "thaw doctor")
	if all := deployed(); len(all) > 0 {
		t.Errorf("it deployed %+v", all)
	}
}

func TestAnImageThatCannotBePulledEndsTheRunAtOnce(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Community, openfaastest.Options{Unpullable: []string{"example.test/shop:1"}})
	eval(t.Context(), t, g.URL, brief, shopStack(), "--policy", "platform").exits(1).says("cannot be pulled")
	hasOnly(t, g)
}

func TestAPolicyIsRefusedMetricsThatMissItsCalls(t *testing.T) {
	t.Parallel()
	g, other := openfaastest.StartWith(t, openfaastest.Standard, quickStart), openfaastest.Start(t, openfaastest.Standard)
	deploy(other, "theirs", nil)
	eval(t.Context(), t, g.URL, brief, shopStack(), metricsOf(other), shortProbe, "--policy", "thaw").exits(2).says("the metrics never showed")
	hasOnly(t, g)
}

const endless = "arrivals: {pattern: poisson, mean_gap: 200ms, duration: 2m}\n"

func TestCtrlCSavesTheRunAndRemovesItsFunctions(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, quickStart)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	onceLoadBegins(g, func(string) { interrupt() })
	if s := eval(ctx, t, g.URL, endless, shopStack(), metricsOf(g), shortProbe).exits(1).summary(); s.Complete || s.Stopped != "interrupted" || len(s.Arms) != 1 {
		t.Errorf("got %+v", s)
	}
	hasOnly(t, g)
}

func TestCtrlCSaysWhatItCouldNotRemove(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, quickStart)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	onceLoadBegins(g, func(string) {
		g.Intercept(openfaastest.Delete, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) })
		interrupt()
	})
	eval(ctx, t, g.URL, endless, shopStack(), shortProbe, "--policy", "platform").exits(1).says("1 of this run's functions may be left")
}

func TestAnArmThatBecomesContestedStops(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Community, quickStart)
	onceLoadBegins(g, func(name string) { g.Change(name, func(f *openfaastest.Function) { f.Replicas = 4 }) })
	s := eval(t.Context(), t, g.URL, endless, shopStack(), metricsOf(g), shortProbe, "--policy", "keepalive").exits(1).says("began to fight", "Alertmanager").summary()
	if s.Complete || s.Arms[0].Complete {
		t.Errorf("got %+v", s)
	}
	hasOnly(t, g)
}

func TestARunOutlastsFailuresOfTheAPIAndTheMetrics(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, quickStart)
	onceLoadBegins(g, func(string) {
		g.Restart()
		until := time.Now().Add(3 * time.Second)
		for _, call := range []string{openfaastest.List, openfaastest.Status, openfaastest.Scale, openfaastest.Metrics} {
			g.Intercept(call, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
				if time.Now().Before(until) {
					w.WriteHeader(http.StatusBadGateway)
				} else {
					usual.ServeHTTP(w, r)
				}
			})
		}
	})
	const scenario = "arrivals: {pattern: parallel, runs: 1, invocations: 35, rate: 5, every: 8s}\n"
	run := eval(t.Context(), t, g.URL, scenario, shopStack(), metricsOf(g), shortProbe, "--policy", "keepalive").exits(0)
	if arm := run.says("could not be polled", "ticks had no data").summary().Arms[0]; !arm.Complete || arm.Requests != 35 || arm.Failed != 0 {
		t.Errorf("got %+v", arm)
	}
	hasOnly(t, g)
}

func TestWhereCallsDoNotWakeAFunctionNoneGoesToZero(t *testing.T) {
	t.Parallel()
	options := quickStart
	options.NoScaleFromZero = true
	g := openfaastest.StartWith(t, openfaastest.Standard, options)
	const scenario = "arrivals: {pattern: sequential, runs: 1, invocations: 2, every: 6s}\nhistory: 60s\n"
	s := eval(t.Context(), t, g.URL, scenario, shopStack(), metricsOf(g), shortProbe, "--policy", "keepalive:idle=1s").exits(0).says("scale_from_zero").summary()
	if s.Arms[0].Failed != 0 || s.Installation.Allowed.Least != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestLoadGoesOnlyToTheGatewayAndCarriesNoCredentials(t *testing.T) {
	t.Parallel()
	options := quickStart
	options.TLS, options.Prefix, options.Token, options.Namespaces = true, "/faas", "stand-in-token", []string{"staging"}
	g := openfaastest.StartWith(t, openfaastest.Standard, options)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	var calls atomic.Int64
	g.Intercept(openfaastest.Invoke, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		if name := r.PathValue("target"); r.Header.Get("Authorization") != "" || !strings.HasSuffix(name, ".staging") {
			t.Errorf("got a call to %s with %v", name, r.Header)
		} else if strings.Contains(name, "-shop") && calls.Add(1) == 1 {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			return
		}
		usual.ServeHTTP(w, r)
	})
	run := eval(t.Context(), t, g.URL, brief, shopStack(), metricsOf(g), shortProbe, "--policy", "thaw", "--namespace", "staging",
		"--ca-file", authorityOf(t, g), "--token-file", write(t, "token", options.Token)).exits(0)
	if arm := run.summary().Arms[0]; arm.Requests != 5 || arm.Failed != 1 {
		t.Errorf("got %+v", arm)
	}
	holdsNone(t, run.out, options.Token)
	hasOnly(t, g)
}

func authorityOf(t *testing.T, g *openfaastest.Gateway) string {
	return write(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.Certificate().Raw})))
}
