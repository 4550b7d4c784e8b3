package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/doctor"
	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

const probeImage = "--image=example.test/probe:1"

var (
	managed    = map[string]string{"thaw.manage": "true"}
	handedOver = map[string]string{"thaw.manage": "true", remote.ScaleMin: "1", remote.ScaleMax: "1", "thaw.min": "0", "thaw.max": "5"}
)

func examine(t *testing.T, gateway string, args ...string) outcome {
	return thaw(t.Context(), t, append([]string{"doctor", "--json", "--gateway", gateway}, args...)...)
}

// finds wants a check with that name and verdict, whose finding or remedy has the text.
func (o outcome) finds(name string, verdict doctor.Verdict, text string) outcome {
	o.Helper()
	var report doctor.Report
	if err := json.Unmarshal([]byte(o.stdout), &report); err != nil || report.Ready != (o.status == 0) {
		o.Fatalf("exit status %d with %+v: %v", o.status, report, err)
	}
	if !slices.ContainsFunc(report.Checks, func(c doctor.Check) bool {
		return c.Name == name && c.Verdict == verdict && strings.Contains(c.Finding+c.Remedy, text)
	}) {
		o.Errorf("no check %s is %s with %q", name, verdict, text)
	}
	return o
}

func TestDoctorNamesWhatIsWrongWithAccess(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, openfaastest.Options{TLS: true, Prefix: "/faas", Token: "stand-in-token", Namespaces: []string{"staging"}})
	deploy(g, "shop", handedOver)
	authority, token := "--ca-file="+authorityOf(t, g), "--token-file="+write(t, "token", "stand-in-token")
	examine(t, g.URL, token).exits(1).finds("access", doctor.Fail, "--ca-file")
	examine(t, g.URL, authority).exits(1).finds("access", doctor.Fail, "--token-file")
	examine(t, strings.TrimSuffix(g.URL, "/faas"), authority, token).exits(1).finds("access", doctor.Fail, "path prefix")
	examine(t, g.URL, authority, token, "--namespace", "typo").exits(1).finds("namespaces", doctor.Fail, "openfaas-fn, staging")
	examine(t, g.URL, authority, token).exits(1).finds("metrics", doctor.Fail, "--metrics")
	examine(t, g.URL, authority, token, metricsOf(g)).exits(0).finds("namespaces", doctor.OK, "would not see staging").
		finds("functions", doctor.OK, "1 of 1").finds("limits", doctor.Unknown, "--probe").finds("coverage", doctor.Unknown, "--probe")
	thaw(t.Context(), t, "doctor").exits(2).says("--gateway")
	thaw(t.Context(), t, "doctor", "--gateway", g.URL, probeImage).exits(2).says("need --probe")
}

func TestDoctorReadsLabelsAndChangesNothing(t *testing.T) {
	t.Parallel()
	g := openfaastest.Start(t, openfaastest.Community)
	for _, call := range []string{openfaastest.Create, openfaastest.Update, openfaastest.Delete, openfaastest.Scale, openfaastest.Invoke} {
		g.Intercept(call, func(http.ResponseWriter, *http.Request, http.Handler) { t.Errorf("it called %s", call) })
	}
	deploy(g, "trapped", map[string]string{remote.ScaleFactor: "0"})
	deploy(g, "garbled", map[string]string{"thaw.max": "many\x1b[2J"})
	deploy(g, "unclear", map[string]string{"thaw.manage": "yes"})
	deploy(g, "thaw-abcdefgh-1-shop", map[string]string{openfaas.RunLabel: "abcdefgh"})
	examine(t, g.URL, metricsOf(g)).exits(0).finds("functions", doctor.Warn, "scale none").finds("limits", doctor.Warn, "never zero").
		finds("labels", doctor.Warn, "404").finds("labels", doctor.Warn, "garbled: label thaw.max").finds("labels", doctor.Warn, "neither true nor false on unclear").
		finds("leftovers", doctor.Warn, "^thaw-abcdefgh-").finds("autoscalers", doctor.Unknown, "deploy/alertmanager")
	examine(t, g.URL, metricsOf(g), "--all").exits(1).finds("labels", doctor.Fail, "404").finds("labels", doctor.Fail, "garbled").
		finds("functions", doctor.OK, "3 of 4")

	text := thaw(t.Context(), t, "doctor", "--gateway", g.URL, metricsOf(g)).exits(0).says("UNKNOWN  autoscalers", "as far as could be told").stdout
	for line := range strings.Lines(text) {
		if strings.Contains(line, "\x1b") || (len(line) > 101 && !strings.Contains(line, "faas-cli")) {
			t.Errorf("got the line %q", line)
		}
	}
}

func TestDoctorChecksThatTheMetricsAreThisInstallations(t *testing.T) {
	t.Parallel()
	g, other := openfaastest.Start(t, openfaastest.Faasd), openfaastest.Start(t, openfaastest.Faasd)
	deploy(g, "shop", managed)
	deploy(other, "theirs", nil)
	examine(t, g.URL, metricsOf(g)).exits(0).finds("metrics", doctor.OK, "every listed function").finds("limits", doctor.Warn, "exactly one replica")
	examine(t, g.URL, metricsOf(other)).exits(0).finds("metrics", doctor.Unknown, "deployed just now")
	g.Change("shop", func(f *openfaastest.Function) { f.Extra = map[string]any{"createdAt": time.Now().Add(-time.Hour)} })
	examine(t, g.URL, metricsOf(other)).exits(1).finds("metrics", doctor.Fail, "They lack shop")
	examine(t, g.URL, "--metrics", g.URL+"/healthz").exits(1).finds("metrics", doctor.Fail, "cannot be read")
	deploy(other, "shop", map[string]string{})
	other.Change("shop", func(f *openfaastest.Function) { f.Replicas = 3 })
	examine(t, g.URL, metricsOf(other)).exits(0).finds("metrics", doctor.Warn, "stale")
}

func TestDoctorAsksPrometheusAboutAlertmanager(t *testing.T) {
	t.Parallel()
	g := openfaastest.Start(t, openfaastest.Community)
	with := func(rule, managers string) outcome {
		prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			data := `{"resultType": "matrix", "result": []}`
			switch r.URL.Path {
			case "/api/v1/rules":
				data = fmt.Sprintf(`{"groups": [{"name": "openfaas", "rules": [{"type": "alerting", "name": %q}]}]}`, rule)
			case "/api/v1/alertmanagers":
				data = `{"activeAlertmanagers": [` + managers + `]}`
			}
			fmt.Fprintf(w, `{"status": "success", "data": %s}`, data)
		}))
		defer prometheus.Close()
		return examine(t, g.URL, "--prometheus", prometheus.URL)
	}
	const manager = `{"url": "http://alertmanager.test/api/v2/alerts"}`
	with("APIHighInvocationRate", manager).exits(1).finds("autoscalers", doctor.Fail, "seems to be on")
	with("APIHighInvocationRate", "").finds("autoscalers", doctor.OK, "is off")
	with("DiskFull", manager).finds("autoscalers", doctor.Unknown, "has no alert")
}

func TestDoctorProbesCommunityEdition(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Community, quickStart)
	deploy(g, "shop", managed)
	examine(t, g.URL, metricsOf(g), "--probe").exits(1).finds("probe", doctor.Fail, "THAW_IMAGE")
	examine(t, g.URL, metricsOf(g), "--probe", probeImage, shortProbe).exits(0).
		finds("limits", doctor.Warn, "6 replicas gave 5").finds("autoscalers", doctor.OK, "stayed").finds("coverage", doctor.OK, "showed")
	g.Autoscale(turn)
	examine(t, g.URL, metricsOf(g), "--probe", probeImage, longProbe).exits(1).finds("autoscalers", doctor.Fail, "deploy/alertmanager")
	hasOnly(t, g, "shop")
}

func TestDoctorProbesFaasd(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Faasd, quickStart)
	examine(t, g.URL, metricsOf(g), "--probe", probeImage, shortProbe).exits(0).finds("limits", doctor.Warn, "6 replicas gave 1").finds("autoscalers", doctor.OK, "")
	hasOnly(t, g)
}

func TestDoctorProbesStandard(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, quickStart)
	g.Autoscale(turn)
	deploy(g, "shop", managed)
	examine(t, g.URL, metricsOf(g)).exits(1).finds("autoscalers", doctor.Fail, "would fight agentd over shop")
	deploy(g, "shop", handedOver)
	examine(t, g.URL, metricsOf(g), "--probe", probeImage, "--probe-time=4s").exits(0).
		finds("limits", doctor.OK, "a call woke it").finds("limits", doctor.OK, "gave 6").finds("autoscalers", doctor.OK, "handed over")
	hasOnly(t, g, "shop")
}

func TestDoctorNoticesOneGatewayOfSeveral(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Standard, quickStart)
	target, _ := url.Parse(g.URL)
	first := httputil.NewSingleHostReverseProxy(target)
	var calls atomic.Int64
	// Every other call is served by a gateway whose metrics are not read.
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/function/") || calls.Add(1)%2 == 0 {
			first.ServeHTTP(w, r)
		}
	}))
	defer balancer.Close()
	examine(t, balancer.URL, metricsOf(g), "--probe", probeImage, shortProbe).exits(1).finds("coverage", doctor.Fail, "only some of the gateway's replicas")
}

func TestDoctorDoesNotPassMetricsThatNoCallHasTried(t *testing.T) {
	t.Parallel()
	g := openfaastest.StartWith(t, openfaastest.Community, quickStart)
	var calls atomic.Int64
	g.Intercept(openfaastest.Invoke, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		if calls.Add(1) == 1 {
			usual.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	examine(t, g.URL, metricsOf(g), "--probe", probeImage, shortProbe).finds("coverage", doctor.Fail, "none of the probe's calls succeeded")
}

func TestDoctorFailsWhereAgentdWouldLeaveAFunctionUncallable(t *testing.T) {
	t.Parallel()
	options := quickStart
	options.NoScaleFromZero = true
	g := openfaastest.StartWith(t, openfaastest.Standard, options)
	deploy(g, "awake", map[string]string{"thaw.manage": "true", "thaw.min": "1"})
	examine(t, g.URL, metricsOf(g), "--probe", probeImage, shortProbe).finds("limits", doctor.Warn, "scale_from_zero")
	deploy(g, "shop", handedOver)
	examine(t, g.URL, metricsOf(g), "--probe", probeImage, shortProbe).finds("limits", doctor.Fail, "would scale shop to zero")
}

func TestDoctorTellsUnreadableMetricsFromAGatewayWithNothingToShow(t *testing.T) {
	t.Parallel()
	g := openfaastest.Start(t, openfaastest.Standard)
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status": "success", "data": {"resultType": "vector", "result": []}}`)
	}))
	defer prometheus.Close()
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	for _, empty := range []string{metricsOf(g), "--prometheus=" + prometheus.URL} {
		examine(t, g.URL, empty).exits(0).finds("metrics", doctor.Unknown, "no function yet")
	}
	for _, unreadable := range [][]string{{"--metrics", broken.URL}, {"--prometheus", broken.URL}, {metricsOf(g), "--metrics", broken.URL}} {
		examine(t, g.URL, unreadable...).exits(1).finds("metrics", doctor.Fail, "cannot be read")
	}
}
