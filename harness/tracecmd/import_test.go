package tracecmd

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/testkit"
)

// expectFailure also checks that nothing was left in the folder.
func expectFailure(t *testing.T, got outcome, status int, message, dir string) {
	t.Helper()
	if got.status != status || !strings.Contains(got.stderr, message) || got.stdout != "" {
		t.Errorf("got %+v, want status %d and %q", got, status, message)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

// answer is a Prometheus whose one function is called once a minute.
func answer(w http.ResponseWriter, r *http.Request, warnings ...string) {
	const labels = `{"function_name":"f.openfaas-fn"}`
	var points []string
	if query := r.FormValue("query"); strings.HasPrefix(strings.TrimPrefix(query, "last_over_time("), "gateway_function_invocation_total") {
		end, _ := strconv.Atoi(r.FormValue("end") + r.FormValue("time"))
		start, err := strconv.Atoi(r.FormValue("start"))
		if err != nil {
			start = int(epoch.Unix()) - 240
		}
		for at := start; at <= end; at += 60 {
			points = append(points, fmt.Sprintf(`[%d,"%d"]`, at, at/60))
		}
	}
	data := `{"resultType":"matrix","result":[]}`
	if strings.HasSuffix(r.URL.Path, "/series") {
		data = "[" + labels + "]"
	} else if points != nil {
		data = fmt.Sprintf(`{"resultType":"matrix","result":[{"metric":%s,"values":[%s]}]}`, labels, strings.Join(points, ","))
	}
	fmt.Fprintf(w, `{"status":"success","data":%s,"warnings":%q}`, data, warnings)
}

func importFrom(ctx context.Context, t *testing.T, dir string, handler http.HandlerFunc, more ...string) outcome {
	server := httptest.NewServer(handler)
	defer server.Close()
	t.Helper()
	return thaw(ctx, append([]string{"import", "--prometheus", server.URL, "--out", filepath.Join(dir, "t.csv"), "--to", at(hour), "--last", "1h"}, more...)...)
}

func expectSaved(t *testing.T, got outcome) {
	t.Helper()
	if got.status != cli.Done || !strings.Contains(got.stdout, "Saved 60 calls") {
		t.Errorf("got %+v", got)
	}
}

func TestBadInputIsRefusedBeforeAnyRequest(t *testing.T) {
	for message, args := range map[string][]string{
		"want --prometheus URL":      {"--prometheus="},
		"no user, password or query": {"--prometheus=http://me:hunter2@127.0.0.1:1"},
		"want Prometheus's URL":      {"--prometheus=127.0.0.1:1"},
		`--last is "7"`:              {"--last=7"},
		`--step is "0s"`:             {"--step=0s"},
		"divide a minute":            {"--step=45s"},
		"holds no whole step":        {"--last=10s"},
		"longer than the limit":      {"--last=900d"},
		"the limit is 3000000":       {"--last=300d", "--step=1s"},
		"with its zone":              {"--to=2024-03-01 10:00"},
		"none of the others":         {"--from=2024-03-01"},
		"want one label":             {`--match=job="a"} or up{job="b"`},
		"missing closing )":          {"--match=job=~(a"},
		"cannot write in":            {"--out=" + filepath.Join(t.TempDir(), "absent", "t.csv")},
		"token file is empty":        {"--token-file=" + testkit.Write(t, filepath.Join(t.TempDir(), "token"), "\n")},
		"must be one line":           {"--token-file=" + testkit.Write(t, filepath.Join(t.TempDir(), "token"), "hunter2\nhunter2")},
		"PROMETHEUS_USER is not set": {"--password-file=" + testkit.Write(t, filepath.Join(t.TempDir(), "password"), "hunter2")},
	} {
		dir := t.TempDir()
		got := importFrom(t.Context(), t, dir, func(http.ResponseWriter, *http.Request) { t.Errorf("%q made a request", args) }, args...)
		if expectFailure(t, got, cli.BadInput, message, dir); strings.Contains(got.stderr, "hunter2") {
			t.Errorf("the secret is in %s", got.stderr)
		}
	}
	if got := thaw(t.Context(), "improt"); got.status != cli.BadInput {
		t.Errorf("a misspelt command gave %+v", got)
	}
}

func TestThePeriodEndsWithTheLastWholeStep(t *testing.T) {
	for _, to := range []string{"", "2099-01-01"} {
		request, err := (&importFlags{last: "7d", step: "5m", to: to}).request(epoch.Add(9 * minute))
		if err != nil || !request.To.Equal(epoch.Add(5*minute)) || request.To.Sub(request.From) != 7*day {
			t.Errorf("--to %q gave %+v, %v", to, request, err)
		}
	}
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	for header, setUp := range map[string]func(t *testing.T) []string{
		"Bearer hunter2": func(t *testing.T) []string {
			return []string{"--token-file", testkit.Write(t, filepath.Join(t.TempDir(), "token"), "\uFEFFhunter2\r\n")}
		},
		"Basic bWU6aHVudGVyMg==": func(t *testing.T) []string {
			t.Setenv(history.UserVariable, "me")
			t.Setenv(history.PasswordVariable, "hunter2")
			return nil
		},
	} {
		t.Run(strings.Fields(header)[0], func(t *testing.T) {
			args, echo := setUp(t), "hunter2 in "+header
			elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
			defer elsewhere.Close()
			for message, reply := range map[string]http.HandlerFunc{
				"check PROMETHEUS_TOKEN": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, echo, http.StatusUnauthorized) },
				"403 Forbidden":          func(w http.ResponseWriter, _ *http.Request) { http.Error(w, echo, http.StatusForbidden) },
				"before /api/v1":         http.NotFound,
				"not that of Prometheus": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>", echo) },
				"no redirect is followed": func(w http.ResponseWriter, r *http.Request) {
					http.Redirect(w, r, elsewhere.URL+"/hunter2", http.StatusTemporaryRedirect)
				},
				`\x1b[2J[secret] in`: func(w http.ResponseWriter, _ *http.Request) {
					w.WriteHeader(http.StatusBadRequest)
					fmt.Fprintf(w, `{"status":"error","errorType":"bad_data","error":"\u001b[2J%s"}`, echo)
				},
				"": func(w http.ResponseWriter, r *http.Request) { answer(w, r, echo) },
			} {
				dir := t.TempDir()
				got := importFrom(t.Context(), t, dir, func(w http.ResponseWriter, r *http.Request) {
					if r.Header.Get("Authorization") != header {
						t.Errorf("sent %q", r.Header.Get("Authorization"))
					}
					reply(w, r)
				}, append(args, "--allow-partial")...)
				file, _ := os.ReadFile(filepath.Join(dir, "t.csv"))
				if message != "" {
					expectFailure(t, got, cli.Failed, message, dir)
				} else if expectSaved(t, got); !strings.Contains(string(file), "# note: Calls may be missing") {
					t.Errorf("the warning is not in %s", file)
				}
				if all := got.stdout + got.stderr + string(file); strings.Contains(all, "hunter2") || strings.Contains(all, "bWU6") {
					t.Errorf("the secret is in %s", all)
				}
			}
		})
	}
}

func TestAPrivateCAIsTrustedOnlyWhenGiven(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(w, r) }))
	defer server.Close()
	dir := t.TempDir()
	expectFailure(t, importFrom(t.Context(), t, dir, nil, "--prometheus", server.URL), cli.Failed, "give --ca-file", dir)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	expectSaved(t, importFrom(t.Context(), t, dir, nil, "--prometheus", server.URL, "--ca-file", testkit.Write(t, filepath.Join(t.TempDir(), "ca.pem"), string(authority))))
}

func TestAWarningFailsTheImport(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	got := importFrom(t.Context(), t, dir, func(w http.ResponseWriter, r *http.Request) { answer(w, r, "a store is down") })
	expectFailure(t, got, cli.Failed, "a store is down; --allow-partial", dir)
}

func TestPassingFailuresAreRetried(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	expectSaved(t, importFrom(t.Context(), t, t.TempDir(), func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 2:
			answer(w, r, "a store is down")
		case 4:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			answer(w, r, "PromQL info: some advice")
		}
	}))
}

func TestAProxyThatAllowsOnlyGETWorks(t *testing.T) {
	expectSaved(t, importFrom(t.Context(), t, t.TempDir(), func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		answer(w, r)
	}))
}

func TestAnInterruptLeavesNothing(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	dir := t.TempDir()
	got := importFrom(ctx, t, dir, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.FormValue("query"), "last_over_time") {
			interrupt()
			select {
			case <-r.Context().Done():
			case <-time.After(time.Minute):
				t.Error("the request was not abandoned")
			}
		}
		answer(w, r)
	})
	expectFailure(t, got, cli.Failed, "interrupted", dir)
}

func TestAFileIsNeverOverwritten(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "t.csv")
	// The first import finds the file made while it ran, and the second finds it at once.
	for _, status := range []int{cli.Failed, cli.BadInput} {
		got := importFrom(t.Context(), t, dir, func(w http.ResponseWriter, r *http.Request) {
			testkit.Write(t, path, "mine")
			answer(w, r)
		})
		content, _ := os.ReadFile(path)
		if left, _ := os.ReadDir(dir); got.status != status || !strings.Contains(got.stderr, "exists") || string(content) != "mine" || len(left) != 1 {
			t.Errorf("got %+v, and %.20q among %v", got, content, left)
		}
	}
}
