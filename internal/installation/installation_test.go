package installation

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/pflag"

	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/history"
)

func open(t *testing.T, args ...string) (*Installation, error) {
	var flags Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Register(set)
	if err := set.Parse(args); err != nil {
		t.Fatal(err)
	}
	return flags.Open()
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachCredentialGoesOnlyWhereItBelongs(t *testing.T) {
	var sent sync.Map
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.URL.Path, r.Header.Get("Authorization"))
		fmt.Fprintln(w, map[string]string{
			"/faas/system/functions":     `[{"name":"f"}]`,
			"/metrics":                   `gateway_service_count{function_name="f.openfaas-fn"} 1`,
			"/prom/api/v1/alertmanagers": `{"status":"success","data":{"activeAlertmanagers":[{"url":"http://alerts"}]}}`,
			"/prom/api/v1/rules": `{"status":"success","data":{"groups":[{"name":"g","rules":[` +
				`{"type":"alerting","name":"APIHighInvocationRate"},{"type":"recording","name":"r"}]}]}}`,
		}[r.URL.Path])
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	t.Setenv(cli.PasswordVariable, "")
	t.Setenv(TokenVariable, "for-the-gateway")
	t.Setenv(history.UserVariable, "me")
	args := []string{"--gateway", server.URL + "/faas/", "--metrics", server.URL, "--prometheus", server.URL + "/prom", "--prometheus-password-file", file(t, "pw\n")}
	callAll := func(args ...string) []error {
		site, err := open(t, args...)
		if err != nil || site.URL != server.URL+"/faas" {
			t.Fatalf("got %+v, %v", site, err)
		}
		_, badList := site.Gateway.List(t.Context(), "")
		_, badPage := site.NewDemand().Read(t.Context(), 1)
		managers, badManagers := site.Prometheus.Alertmanagers(t.Context())
		rules, badRules := site.Prometheus.AlertRules(t.Context())
		if got := fmt.Sprint(managers, rules); badRules == nil && got != "[http://alerts] [APIHighInvocationRate]" {
			t.Errorf("got %s", got)
		}
		response, badCall := (&http.Client{Transport: site.Invoker}).Get(site.URL + "/function/f")
		if badCall == nil {
			response.Body.Close()
		}
		return []error{badList, badPage, badManagers, badRules, badCall}
	}

	for i, err := range callAll(args...) {
		if err == nil || i < 4 && !strings.Contains(err.Error(), "give --ca-file") {
			t.Errorf("without the CA, call %d gave %v", i, err)
		}
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for i, err := range callAll(append(args, "--ca-file", file(t, string(authority)))...) {
		if err != nil {
			t.Errorf("call %d: %v", i, err)
		}
	}
	for path, want := range map[string]string{
		"/faas/system/functions": "Bearer for-the-gateway", "/prom/api/v1/rules": "Basic bWU6cHc=", "/metrics": "", "/faas/function/f": "",
	} {
		if got, _ := sent.Load(path); got != want {
			t.Errorf("%s got %v, want %q", path, got, want)
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for want, args := range map[string][]string{
		"--gateway: want":           {"--gateway=http://admin:hunter2@127.0.0.1:1"},
		"or query":                  {"--gateway=http://127.0.0.1:1/?token=hunter2"},
		"--metrics: want":           {"--metrics=http://127.0.0.1:1", "--metrics=127.0.0.1:2"},
		"--prometheus: want":        {"--prometheus=ftp://127.0.0.1:1"},
		"--match: cannot match":     {"--prometheus=http://127.0.0.1:1", "--match=job"},
		"need --prometheus":         {"--match=job=a"},
		`--namespace: name "A_b"`:   {"--namespace=A_b"},
		"holds no certificate":      {"--ca-file", file(t, "hunter2")},
		"--ca-file: open":           {"--ca-file", filepath.Join(t.TempDir(), "absent")},
		"gateway's credentials":     {"--token-file=hunter2"},
		"but not both":              {"--token-file", file(t, "hunter2"), "--password-file", file(t, "hunter2")},
		"Prometheus's credentials:": {"--prometheus=http://127.0.0.1:1", "--prometheus-token-file", file(t, "")},
	} {
		_, err := open(t, append([]string{"--gateway=http://127.0.0.1:1"}, args...)...)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", args, err, want)
		}
	}
}

func TestANamespaceIsListedOnce(t *testing.T) {
	site, err := open(t, "--gateway=http://127.0.0.1:1", "--namespace=b", "--namespace=a, b", "--namespace=a")
	if err != nil || !slices.Equal(site.Namespaces, []string{"b", "a"}) || site.NewDemand != nil || site.Prometheus != nil {
		t.Errorf("got %+v, %v", site, err)
	}
}
