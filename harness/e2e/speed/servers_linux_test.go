package speed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/promtest"
	"github.com/thaw/thaw/internal/testkit"
)

// startUp has a row for the time until a server is ready, and returns another such server.
func startUp(b *testing.B, start func(b *testing.B) *server) *server {
	b.Run("start-up", func(b *testing.B) {
		measured(b, func() cost {
			s := start(b)
			defer s.stop()
			return s.soFar(b)
		})
	})
	return start(b)
}

// BenchmarkUp has every function called once, so that it has metrics, and then all but one at zero replicas.
func BenchmarkUp(b *testing.B) {
	for _, functions := range []int{10, 1000} {
		b.Run(fmt.Sprint("functions=", functions), func(b *testing.B) {
			buildFunctions(b)
			metrics := testkit.FreeAddress(b)
			s := startUp(b, func(b *testing.B) *server {
				return serve(b, "/healthz", "thaw", "up", "--runtime", "process", "--metrics-listen", metrics)
			})
			ask := func(b *testing.B, method, path string, body any) {
				text, err := json.Marshal(body)
				testkit.Must(b, err)
				s.call(b, method, path, text)
			}
			callAndRelease := func(b *testing.B, name string) {
				s.call(b, "GET", "/function/"+name, nil)
				ask(b, "POST", "/system/scale-function/"+name, map[string]any{"serviceName": name, "replicas": 0})
			}
			for i := range functions {
				ask(b, "POST", "/system/functions", helloWorld(nth(i)))
				callAndRelease(b, nth(i))
			}
			s.call(b, "GET", "/function/function-0", nil)
			s.gets(b, "/healthz", "/system/info", "/system/namespaces", "/system/secrets", "/system/functions",
				"/system/function/function-0", "/function/function-0")
			(&server{pid: s.pid, url: "http://" + metrics}).gets(b, "/metrics")
			s.row(b, "cold call and scale to zero", func(b *testing.B) { callAndRelease(b, nth(1)) })
			s.row(b, "alert", func(b *testing.B) {
				s.call(b, "POST", "/system/alert", []byte(`{"alerts": [{"status": "resolved", "labels": {"function_name": "function-0"}}]}`))
			})
			s.row(b, "deploy, update and delete", func(b *testing.B) {
				ask(b, "POST", "/system/functions", helloWorld("another"))
				ask(b, "PUT", "/system/functions", helloWorld("another"))
				ask(b, "DELETE", "/system/functions", map[string]string{"functionName": "another"})
			})
			s.row(b, "create, update and delete a secret", func(b *testing.B) {
				for _, method := range []string{"POST", "PUT", "DELETE"} {
					ask(b, method, "/system/secrets", openfaas.Secret{Name: "key", Value: "made up"})
				}
			})
		})
	}
}

// BenchmarkServe stores in SQLite.
func BenchmarkServe(b *testing.B) {
	for _, rows := range []int{50_000, 5_000_000} {
		b.Run(fmt.Sprint("records=", rows), func(b *testing.B) {
			s := startUp(b, func(b *testing.B) *server { return serve(b, "/_/health", "thaw", "serve", "--db", "thaw.db") })
			text, err := os.ReadFile(records(b, rows))
			testkit.Must(b, err)
			create := func(b *testing.B, path string, body []byte) string {
				return fmt.Sprint(path, "/", number(b, s.call(b, "POST", path, body), `"id": ?(\d+)`))
			}
			begin := func(b *testing.B) string { return create(b, "/v1/trainings", []byte(`{"traces": [1]}`)) }
			train := func(b *testing.B) {
				var got store.Training
				for path := begin(b); got.Ended.IsZero(); time.Sleep(10 * time.Millisecond) {
					testkit.Must(b, json.Unmarshal(s.call(b, "GET", path, nil), &got))
				}
				if got.Error != "" {
					b.Fatal(got.Error)
				}
			}
			s.step(b, "upload", func(b *testing.B) { create(b, "/v1/traces", text) })
			s.step(b, "train", train)
			s.gets(b, "/_/health", "/openapi.yaml", "/v1/traces", "/v1/traces/1", "/v1/trainings", "/v1/trainings/1", "/v1/trainings/1/iterations",
				"/v1/trainings/1/labels", "/v1/trainings/1/policy", "/v1/trainings/1/metrics", "/v1/policy")
			s.row(b, "begin, cancel and delete a training", func(b *testing.B) {
				path := begin(b)
				s.call(b, "POST", path+"/cancel", nil)
				s.call(b, "DELETE", path, nil)
			})
			s.step(b, "delete the training and its trace", func(b *testing.B) {
				s.call(b, "DELETE", "/v1/trainings/1", nil)
				s.call(b, "DELETE", "/v1/traces/1", nil)
			})
		})
	}
}

// liveFleet returns the address of a stand-in whose functions are called in real time.
func liveFleet(b *testing.B, functions int) string {
	fleet := openfaastest.NewFleet(functions)
	gateway := httptest.NewServer(fleet)
	b.Cleanup(gateway.Close)
	go func() {
		for seconds := time.Tick(time.Second); b.Context().Err() == nil; {
			fleet.Advance((<-seconds).Unix(), 1)
		}
	}()
	return gateway.Listener.Addr().String()
}

// BenchmarkAgentd runs the policy thaw and saves state. Prometheus scrapes every second, so every tick fetches a scrape.
// In the row of ticks, wall-ms is agentd's own mean, and cpu-ms is all that the process used, for each tick.
// The ticks go on during the other rows, so cpu-ms there includes any that fall within them.
func BenchmarkAgentd(b *testing.B) {
	for _, c := range []struct {
		source    string
		functions int
	}{{"metrics", 1000}, {"metrics", 10_000}, {"prometheus", 1000}} {
		b.Run(fmt.Sprintf("%s,functions=%d", c.source, c.functions), func(b *testing.B) {
			address := liveFleet(b, c.functions)
			args := []string{"--gateway", "http://" + address, "--policy", "thaw", "--state", "state"}
			if c.source == "metrics" {
				args = append(args, "--metrics", "http://"+address)
			} else {
				prometheus := &server{url: promtest.Start(b, nil, address)}
				// It takes some seconds to begin scraping, which is not agentd's start-up.
				for !bytes.Contains(prometheus.call(b, "GET", "/api/v1/query?query=count_over_time(up[1m])>1", nil), []byte("instance")) {
					time.Sleep(100 * time.Millisecond)
				}
				args = append(args, "--prometheus", prometheus.url, "--history", "0")
			}
			s := startUp(b, func(b *testing.B) *server { return serve(b, "/readyz", "agentd", args...) })
			b.Run("ticks for 20 s", func(b *testing.B) { ticks(b, s) })
			s.gets(b, "/healthz", "/readyz", "/status?function=function-0", "/status", "/metrics")
		})
	}
}

func ticks(b *testing.B, s *server) {
	first := s.call(b, "GET", "/metrics", nil)
	before := s.soFar(b)
	for b.Loop() {
		time.Sleep(20 * time.Second)
	}
	after := s.soFar(b)
	last := s.call(b, "GET", "/metrics", nil)
	gain := func(name string) float64 {
		pattern := `\nthaw_` + name + `_total (\S+)`
		return number(b, last, pattern) - number(b, first, pattern)
	}
	if gain("blind_ticks") > 0 || gain("requests") == 0 || gain("state_writes") == 0 {
		b.Fatalf("agentd was not at work: %v blind ticks, %v requests, %v files saved", gain("blind_ticks"), gain("requests"), gain("state_writes"))
	}
	(&cost{int(gain("ticks")), time.Duration(gain("tick_seconds") * 1e9), after.cpu - before.cpu, after.peakKiB}).report(b)
}
