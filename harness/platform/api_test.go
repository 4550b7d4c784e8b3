package platform

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/runtimes/runtimetest"
)

func TestCheckListen(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:8080": true, "[::1]:0": true, "localhost:80": true,
		"": false, ":8080": false, "0.0.0.0:80": false, "[::]:80": false, "192.0.2.1:80": false,
		"localhost.example:80": false, "127.0.0.1": false, "127.0.0.1:70000": false,
	} {
		if err := CheckListen(address); (err == nil) != want {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestStartRefusesABadConfig(t *testing.T) {
	runtime, taken := runtimetest.NewFake(nil, 0), strings.TrimPrefix(newRig(t).URL(), "http://")
	for want, config := range map[string]Config{
		"needs a runtime":  {},
		"gateway: address": {Runtime: runtime, Listen: "8080"},
		"metrics: listen":  {Runtime: runtime, MetricsListen: taken},
		"negative":         {Runtime: runtime, MetricsLag: -1},
	} {
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSystemAdmitsOnlyProgramsWithThePassword(t *testing.T) {
	g := newRig(t)
	if len(g.Password()) < 20 || g.Password() == newRig(t).Password() {
		t.Errorf("the generated password is %q", g.Password())
	}
	for name, test := range map[string]struct {
		edit func(*http.Request)
		want int
	}{
		"no password":    {func(r *http.Request) { r.Header.Del("Authorization") }, 401},
		"wrong password": {func(r *http.Request) { r.SetBasicAuth("admin", g.Password()+"x") }, 401},
		"wrong user":     {func(r *http.Request) { r.SetBasicAuth("root", g.Password()) }, 401},
		"another origin": {func(r *http.Request) { r.Header.Set("Origin", "http://page.example") }, 403},
		"same origin":    {func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "same-origin") }, 403},
		"rebound name":   {func(r *http.Request) { r.Host = "page.example:8080" }, 403},
	} {
		for _, path := range []string{"functions", "alert", "secrets", "info", "scale-function/f", "unknown"} {
			request := g.request(t.Context(), "POST", "/system/"+path, nil)
			test.edit(request)
			if got := g.do(request); got.code != test.want {
				t.Errorf("%s at %s: got %d, want %d", name, path, got.code, test.want)
			}
		}
	}
}

func TestBadCallsNameTheirCauseAndChangeNothing(t *testing.T) {
	g := newRig(t)
	g.deploy("")
	g.expect(g.send("POST", "/system/secrets", `{"name":"key","value":"v"}`), 202)
	g.awaitQuiet()
	_, before := g.Activity()
	for _, test := range []struct {
		call, body string
		code       int
		cause      string
	}{
		{"POST functions", `{"service":`, 400, "JSON"},
		{"POST functions", `{"service":"g","image":"one"} x`, 400, "JSON"},
		{"POST functions", `{"service":"G"}`, 400, "image is required"},
		{"POST functions", `{"service":"g","image":"missing"}`, 400, "does not exist"},
		{"POST functions", `{"service":"g","image":"one","namespace":"dev"}`, 400, `namespace "dev"`},
		{"POST functions", `{"service":"g","image":"one","secrets":["lost"]}`, 400, `secret "lost"`},
		{"POST functions", `{"service":"f","image":"one"}`, 409, "already"},
		{"POST functions", strings.Repeat(" ", maxSystemBody+1), 413, "8 MiB"},
		{"PUT functions", `{"service":"g","image":"one"}`, 404, "not deployed"},
		{"DELETE functions", `{}`, 400, "functionName"},
		{"DELETE functions", `{"functionName":"g"}`, 404, "not deployed"},
		{"DELETE functions", `{"functionName":"f","namespace":"dev"}`, 400, "namespace"},
		{"GET functions?namespace=dev", ``, 400, "namespace"},
		{"GET function/g", ``, 404, "not deployed"},
		{"POST scale-function/f", `{"replica":2}`, 400, "replicas is required"},
		{"POST scale-function/f", `{"replicas":-1}`, 400, "from 0 to 1000"},
		{"POST scale-function/f", `{"replicas":1001}`, 400, "from 0 to 1000"},
		{"POST scale-function/f", `{"serviceName":"g","replicas":0}`, 400, "serviceName"},
		{"POST scale-function/g", `{"replicas":1}`, 404, "not deployed"},
		{"POST alert", `{"alerts":[{"labels":{"function_name":"f"}}]}`, 400, "alerts[0].status"},
		{"POST secrets", `{"name":"../key"}`, 400, "secret name"},
		{"POST secrets", `{"name":"key"}`, 409, "already"},
		{"POST secrets", `{"name":"big","value":"` + strings.Repeat("x", maxSecretSize+1) + `"}`, 413, "1 MiB"},
		{"PUT secrets", `{"name":"lost"}`, 404, "does not exist"},
		{"DELETE secrets", `{"name":"lost"}`, 404, "does not exist"},
	} {
		method, path, _ := strings.Cut(test.call, " ")
		if got := g.send(method, "/system/"+path, test.body); got.code != test.code || !strings.Contains(got.body, test.cause) {
			t.Errorf("%s %.60s: got %d %q, want %d with %q", test.call, test.body, got.code, got.body, test.code, test.cause)
		}
	}
	if _, after := g.Activity(); after != before {
		t.Error("a refused call changed something")
	}
}

func TestAlertsStepAndResolve(t *testing.T) {
	g := newRig(t)
	g.deploy(`,"labels":{"com.openfaas.scale.max":"4","com.openfaas.scale.factor":"50"}`)
	notify := func(want int, statuses ...string) {
		t.Helper()
		alerts := `{"status":"firing","labels":{"function_name":"removed.openfaas-fn"}}`
		for _, status := range statuses {
			alerts += fmt.Sprintf(`,{"status":%q,"labels":{"alertname":"APIHighInvocationRate","function_name":"f.openfaas-fn"}}`, status)
		}
		g.expect(g.send("POST", "/system/alert", `{"receiver":"scale-up","status":"firing","alerts":[`+alerts+`]}`), 200)
		if got := g.describe().Replicas; got != want {
			t.Fatalf("after %v there are %d replicas, want %d", statuses, got, want)
		}
	}
	notify(3, "firing", "firing", "resolved")
	notify(4, "firing")
	notify(4, "firing")
	notify(1, "resolved")
	notify(1, "resolved")
	g.scaleTo(0)
	notify(0, "resolved")
}
