package speed

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/promtest"
	"github.com/thaw/thaw/internal/testkit"
)

func nth(i int) string { return fmt.Sprint("function-", i) }

func saved(b *testing.B, name, text string) string {
	return testkit.Write(b, filepath.Join(b.TempDir(), name), text)
}

func helloWorld(name string) openfaas.Deployment {
	return openfaas.Deployment{Service: name, Settings: openfaas.Settings{
		Image: builtin.Image, EnvVars: map[string]string{"function": "hello-world"},
		Labels: map[string]string{"thaw.manage": "true"}, Limits: &openfaas.Resources{Memory: "128Mi"},
	}}
}

func stackFile(b *testing.B, functions int) string {
	var text strings.Builder
	text.WriteString("provider: {name: openfaas}\nfunctions:\n")
	for i := range functions {
		fmt.Fprintf(&text, "  %s:\n    image: %s\n    environment: {function: hello-world}\n    limits: {memory: 128Mi}\n", nth(i), builtin.Image)
	}
	return saved(b, "stack.yml", text.String())
}

// callsFile is a plain CSV, in which 100 functions share ten calls a second.
func callsFile(b *testing.B, rows int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), []byte("timestamp,function,duration\n")
	for i := range rows {
		text = time.UnixMilli(1.8e12+100*int64(i)).UTC().AppendFormat(text, time.RFC3339Nano)
		text = fmt.Appendf(text, ",function-%d,%dms\n", random.IntN(100), 1+random.IntN(500))
	}
	return saved(b, "calls.csv", string(text))
}

// prometheusOfAWeek returns the URL of a real Prometheus, to which each function gave up to four calls a minute.
func prometheusOfAWeek(b *testing.B, functions int) string {
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now().Truncate(time.Minute)
	past := promtest.Past{From: now.AddDate(0, 0, -7), To: now, Calls: map[string]func(time.Time) int{}}
	for i := range functions {
		past.Calls[nth(i)+"."+openfaas.DefaultNamespace] = func(time.Time) int { return random.IntN(5) }
	}
	return promtest.Start(b, &past)
}

// installation returns the URL of a stand-in for OpenFaaS Standard, whose own autoscaler is told to keep out.
func installation(b *testing.B, functions int) string {
	gateway := openfaastest.Start(b, openfaastest.Standard)
	for i := range functions {
		function := helloWorld(nth(i))
		maps.Copy(function.Labels, map[string]string{
			"com.openfaas.scale.min": "1", "com.openfaas.scale.max": "1", "com.openfaas.scale.zero": "false", "thaw.min": "0", "thaw.max": "5",
		})
		gateway.Deploy(function)
		gateway.Change(nth(i), func(f *openfaastest.Function) { f.Served = 1 })
	}
	return gateway.URL
}

// storedRun is a live run of one arm and ten functions, each of which has a new replica for every hundred requests.
func storedRun(b *testing.B, requests int) string {
	const functions, apart = 10, 10 * time.Millisecond
	random, records := rand.New(rand.NewPCG(1, 2)), results.Records{Start: time.Unix(0, 0)}
	arm := results.Arm{Policy: "thaw", Complete: true, Measures: measure.Measures{Requests: int64(requests)}}
	for i := range requests {
		name, turn, due := nth(i%functions), i/functions, records.Start.Add(time.Duration(i)*apart)
		replica, end := fmt.Sprint(name, "-", turn/100), due.Add(100*functions*apart)
		if turn == 0 {
			arm.Functions = append(arm.Functions, results.Function{Name: name})
		}
		if turn%100 == 0 {
			records.Replicas = append(records.Replicas,
				platform.ReplicaEvent{At: due, Function: name, Replica: replica, State: platform.Starting},
				platform.ReplicaEvent{At: end, Function: name, Replica: replica, State: platform.Gone})
			records.Usage = append(records.Usage, platform.UsageSample{
				From: due, To: end, Function: name, Replica: replica, CPU: time.Duration(random.IntN(1e9)), MemoryBytes: 1 + random.Int64N(1e8),
			})
		}
		records.Requests = append(records.Requests, results.Request{
			Function: name, Replica: replica, Run: 1, Invocation: 1 + turn, Due: due,
			Request: measure.Request{Latency: time.Duration(random.ExpFloat64() * 1e7), Cold: turn%100 == 0},
		})
	}
	folder, err := results.Create(b.TempDir(), "", time.Now())
	if err == nil {
		arm.Folder, err = folder.WriteRecords(b.Context(), 0, arm.Policy, records, time.Second)
	}
	if err == nil {
		scenario := results.Scenario{ScoredSeconds: float64(requests) * apart.Seconds(), SLOSeconds: 1}
		err = folder.WriteSummary(results.Summary{Complete: true, Mode: results.Live, Scenario: scenario, Arms: []results.Arm{arm}})
	}
	testkit.Must(b, err)
	return folder.Path()
}
