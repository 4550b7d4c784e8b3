package results_test

import (
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	vegeta "github.com/tsenart/vegeta/v12/lib"
	"github.com/tsenart/vegeta/v12/lib/plot"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/openfaas"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	ms   = time.Millisecond
	spec = "keepalive:idle=10m"
)

var limits = openfaas.Limits{MemoryBytes: 128 << 20, MilliCPU: 500}

func at(d time.Duration) time.Time { return start.Add(d) }

func store(t testing.TB, records results.Records) string {
	t.Helper()
	folder := newFolder(t)
	name, err := folder.WriteRecords(t.Context(), 0, spec, records, 300*ms)
	must(t, err)
	return filepath.Join(folder.Path(), name)
}

// column reads one column of a CSV file.
func column(t *testing.T, dir, file, name string) []string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(read(t, dir, file))).ReadAll()
	must(t, err)
	var cells []string
	for c, header := range rows[0] {
		for _, row := range rows[1:] {
			if header == name {
				cells = append(cells, row[c])
			}
		}
	}
	return cells
}

// example has a request of every kind, and events and samples out of order.
func example() results.Records {
	request := func(function string, n int, due time.Duration, replica string, code uint16, m measure.Request) results.Request {
		r := results.Request{Request: m, Function: function, Run: 1, Invocation: n, Due: at(due), Method: "POST", Path: "/function/" + function, Code: code, Replica: replica}
		if !m.Unsent {
			r.Lag, r.BytesOut, r.BytesIn = ms/4, 2, 13
		}
		return r
	}
	requests := []results.Request{
		request("fib", 1, 0, "fib-1", 200, measure.Request{Latency: 1100 * ms, Wait: 1050 * ms, Cold: true, ColdEvent: true, FirstCall: true}),
		request("hello", 1, 0, "hello-1", 200, measure.Request{Latency: 2 * ms}),
		request("fib", 2, 2500*ms, "fib-1", 200, measure.Request{Latency: 300 * ms, Wait: 200 * ms, Queued: true}),
		request("fib", 3, 3200*ms, "fib-1", 302, measure.Request{Latency: 5 * ms, Failed: true}),
		request("fib", 4, 30*time.Minute, "", 0, measure.Request{Unsent: true}),
		request("hello", 2, 30*time.Minute, "", 0, measure.Request{Latency: ms, Failed: true}),
	}
	requests[5].Error = "read: \"reset\"\nby peer"
	return results.Records{
		Start: start, Requests: requests,
		Replicas: []platform.ReplicaEvent{
			{At: at(ms), Function: "fib", Replica: "fib-1", State: platform.Starting, Limits: limits},
			{At: at(1050 * ms), Function: "fib", Replica: "fib-1", State: platform.Ready, Limits: limits},
			{At: at(-time.Second), Function: "hello", Replica: "hello-1", State: platform.Ready},
			{At: at(2 * time.Second), Function: "fib", Replica: "fib-2", State: platform.Ready, Limits: limits},
			{At: at(4 * time.Second), Function: "fib", Replica: "fib-1", State: platform.Gone, Limits: limits, Busy: 155 * ms, Cause: errors.New("exit status 137, out of memory")},
		},
		Usage: []platform.UsageSample{
			{Function: "fib", Replica: "fib-1", From: at(2050 * ms), To: at(3050 * ms), CPU: 100 * ms, MemoryBytes: 64 << 20, Limits: limits},
			{Function: "fib", Replica: "fib-1", From: at(1050 * ms), To: at(2050 * ms), CPU: 50 * ms, MemoryBytes: 32 << 20, Limits: limits},
			{Function: "hello", Replica: "hello-1", From: at(-time.Second), To: at(time.Second), CPU: 4 * ms, MemoryBytes: 8 << 20},
		},
	}
}

func TestRecordsMatchTheGoldenFiles(t *testing.T) {
	dir := store(t, example())
	for _, name := range []string{"requests.jsonl", "invocations.csv", "replicas.csv", "usage.csv"} {
		got := read(t, dir, name)
		if *update {
			must(t, os.WriteFile(filepath.Join("testdata", name), []byte(got), 0o644))
		}
		if diff := cmp.Diff(read(t, "testdata", name), got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestVegetaReadsEveryRequest(t *testing.T) {
	records := example()
	decoder := vegeta.DecoderFor(strings.NewReader(read(t, store(t, records), "requests.jsonl")))
	if decoder == nil {
		t.Fatal("Vegeta does not recognise the encoding")
	}
	chart := plot.New()
	problems := []string{3: "status 302", 4: "unsent", 5: records.Requests[5].Error}
	for seq, r := range records.Requests {
		var got vegeta.Result
		must(t, decoder.Decode(&got))
		want := vegeta.Result{
			Attack: spec, Seq: uint64(seq), Code: r.Code, Timestamp: r.Due, Latency: r.Latency,
			BytesIn: r.BytesIn, BytesOut: r.BytesOut, Error: problems[seq], Method: r.Method, URL: r.Path,
		}
		if !got.Equal(want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		must(t, chart.Add(&got))
	}
	if err := decoder.Decode(&vegeta.Result{}); !errors.Is(err, io.EOF) {
		t.Errorf("after the last request: %v", err)
	}

	chart.Close()
	var page strings.Builder
	_, err := chart.WriteTo(&page)
	must(t, err)
	// The plot drops in silence whatever follows a gap in seq, so look for the last request's point.
	for _, want := range []string{spec + ": OK", spec + ": ERROR", "[1800,1,"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the plot lacks %q", want)
		}
	}
}

func TestUsageComesFromTheSampleThatCoversTheServing(t *testing.T) {
	sample := func(replica string, second int, cpu time.Duration, memory int64) platform.UsageSample {
		from := time.Duration(second) * time.Second
		return platform.UsageSample{Function: "f", Replica: replica, From: at(from), To: at(from + time.Second), CPU: cpu, MemoryBytes: memory << 20, Limits: limits}
	}
	usage := []platform.UsageSample{
		sample("a", 1, 50*ms, 32), sample("a", 2, 100*ms, 64), sample("a", 3, 900*ms, 256), sample("b", 1, 0, 0),
	}
	for name, c := range map[string]struct {
		replica                 string
		due, lag, wait, latency time.Duration
		cpu, memory             string
	}{
		"inside a sample":       {"a", 1500 * ms, 0, 0, 10 * ms, "0.1", "0.25"},
		"after its wait":        {"a", 1000 * ms, 0, 1100 * ms, 1150 * ms, "0.2", "0.5"},
		"after its lag":         {"a", 1000 * ms, 1100 * ms, 0, 1150 * ms, "0.2", "0.5"},
		"mostly in the later":   {"a", 1990 * ms, 0, 0, 100 * ms, "0.2", "0.5"},
		"mostly in the earlier": {"a", 1910 * ms, 0, 0, 100 * ms, "0.1", "0.25"},
		"just as it was ready":  {"a", 0, 0, 995 * ms, 1001 * ms, "0.1", "0.25"},
		"over the limits":       {"a", 3500 * ms, 0, 0, ms, "1", "1"},
		"before any sample":     {"a", 0, 0, 0, ms, "", ""},
		"after the last sample": {"a", 4001 * ms, 0, 0, ms, "", ""},
		"no memory reading":     {"b", 1500 * ms, 0, 0, ms, "0", ""},
		"no replica":            {"", 1500 * ms, 0, 0, ms, "", ""},
	} {
		dir := store(t, results.Records{Start: start, Usage: usage, Requests: []results.Request{
			{Function: "f", Replica: c.replica, Due: at(c.due), Lag: c.lag, Request: measure.Request{Wait: c.wait, Latency: c.latency}},
		}})
		got := append(column(t, dir, "invocations.csv", "cpu_usage"), column(t, dir, "invocations.csv", "memory_usage")...)
		if diff := cmp.Diff([]string{c.cpu, c.memory}, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestLatencyLabels(t *testing.T) {
	for want, latencies := range map[string][]time.Duration{
		"":                         nil,
		"low low":                  {7, 7},
		"high low high":            {9, 7, 9},
		"low high medium low high": {1, 900, 100, 3, 950},
	} {
		records := results.Records{Start: start, Requests: []results.Request{{Due: start, Request: measure.Request{Unsent: true}}}}
		for _, latency := range latencies {
			records.Requests = append(records.Requests, results.Request{Due: start, Request: measure.Request{Latency: latency}})
		}
		if got := strings.Join(column(t, store(t, records), "invocations.csv", "latency_label"), " "); got != want {
			t.Errorf("%d: labels %q, want %q", latencies, got, want)
		}
	}
}

func TestTextIsNeverAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@A1": "'@A1", "\t=1": "'\t=1", "  =1": "'  =1", "'a": "''a",
		"a,\"b\"\nc": "a,\"b\"\nc",
	} {
		dir := store(t, results.Records{
			Start:    start,
			Requests: []results.Request{{Function: text, Due: start}},
			Replicas: []platform.ReplicaEvent{{At: start, Function: text, Replica: text, Cause: errors.New(text)}},
			Usage:    []platform.UsageSample{{From: start, To: start, Function: text, Replica: text}},
		})
		for file, names := range map[string][]string{
			"invocations.csv": {"function_name"},
			"replicas.csv":    {"function_name", "replica", "cause"},
			"usage.csv":       {"function_name", "replica"},
		} {
			for _, name := range names {
				if got := column(t, dir, file, name); len(got) != 1 || got[0] != want {
					t.Errorf("%s, %s: got %q, want %q", file, name, got, want)
				}
			}
		}
	}
}

func BenchmarkWriteMillionRecords(b *testing.B) {
	const requests, functions, apart = 1_000_000, 10, ms
	random := rand.New(rand.NewPCG(1, 2))
	records := results.Records{Start: start, Requests: make([]results.Request, requests)}
	for f := range functions {
		name := fmt.Sprint("function-", f)
		for i := f; i < requests; i += functions {
			records.Requests[i] = results.Request{
				Request: measure.Request{Latency: time.Duration(random.ExpFloat64() * 1e7)}, Function: name, Replica: name,
				Run: 1, Invocation: i/functions + 1, Due: at(time.Duration(i) * apart), Method: "POST", Path: "/" + name, Code: 200,
			}
		}
		for from := time.Duration(0); from < requests*apart; from += time.Second {
			records.Usage = append(records.Usage, platform.UsageSample{
				Function: name, Replica: name, From: at(from), To: at(from + time.Second), CPU: 77 * ms, MemoryBytes: 9 << 20, Limits: limits,
			})
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		must(b, os.RemoveAll(store(b, records)))
	}
}
