package agentd

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/promtest"
)

func shipped(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("..", "deploy", "agentd", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	if err := json.Unmarshal([]byte(shipped(t, "dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("%q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`label_values\((.*), (\w+)\)`).ReplaceAllString(variable.Query, `count by ($2) ($1) unless on ($2) vector(1)`))
		}
	}
	return queries
}

func TestEveryQueryOfTheDashboardHasData(t *testing.T) {
	gateway, _ := site(t)
	live := beside(t, gateway.URL, "--memory-budget", "1Gi").ready()
	dry := beside(t, gateway.URL, "--dry-run", "--state", t.TempDir()).ready()
	client, err := api.NewClient(api.Config{Address: promtest.Start(t, nil, live.address(), dry.address())})
	if err != nil {
		t.Fatal(err)
	}
	filled := strings.NewReplacer("$job", "live", "$instance", ".*", "$function", "f", "$__rate_interval", "1m", "$__range", "1h")
	for _, query := range dashboardQueries(t) {
		live.until(query+" has data", func() bool {
			answer, _, _, err := v1.NewAPI(client).Query(t.Context(), filled.Replace(query), time.Time{})
			if err != nil {
				t.Fatalf("%s: %v", query, err)
			}
			return len(answer.(model.Vector)) > 0 && !strings.Contains(answer.String(), "NaN")
		})
	}
}

func TestTheUnitsCommandLineRuns(t *testing.T) {
	gateway, _ := site(t)
	credentials := t.TempDir()
	t.Setenv(cli.PasswordVariable, "")
	if err := os.WriteFile(filepath.Join(credentials, "password"), []byte(openfaastest.Password), 0o400); err != nil {
		t.Fatal(err)
	}
	setting := func(file, key string) string {
		return regexp.MustCompile(`(?m)^` + key + `=(.*)$`).FindStringSubmatch(shipped(t, file))[1]
	}
	// The test's gateway stands in for every address that the example names.
	flags := regexp.MustCompile(`http://\S+`).ReplaceAllString(setting("agentd.env", "AGENTD_FLAGS"), gateway.URL)
	command := os.Expand(setting("agentd.service", "ExecStart"), func(name string) string {
		return map[string]string{"CREDENTIALS_DIRECTORY": credentials, "AGENTD_FLAGS": flags}[name]
	})
	start(t, append(strings.Fields(command)[1:], "--listen", "127.0.0.1:0")...).ready().stop()
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		need.Optional(t, "systemd-analyze on PATH")
	}
	// It looks for the program, and runs nothing.
	unit := filepath.Join(t.TempDir(), "agentd.service")
	if err := os.WriteFile(unit, []byte(strings.Replace(shipped(t, "agentd.service"), "/usr/local/bin/agentd", analyze, 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	if said, err := exec.CommandContext(t.Context(), analyze, "verify", unit).CombinedOutput(); err != nil || strings.Contains(string(said), "agentd.service") {
		t.Errorf("%v\n%s", err, said)
	}
}
