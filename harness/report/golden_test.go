package report_test

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) {
	// Otherwise the width of "×" depends on the locale.
	twwidth.SetEastAsian(false)
	m.Run()
}

var functionNames = []string{
	"hello-world", "fibonacci", "image-resizer", "json-parser", "matrix-multiplication",
	"string-reverser", "sort-list", "generate-uuids", "http-fetcher", "prime-checker",
}

// invent makes up an arm with the given totals, spread evenly over its functions.
func invent(policy string, functions []string, requests, cold int64, idle float64) results.Arm {
	share := func(requests, cold int64, idle float64) measure.Measures {
		latency := &measure.Latency{P50: 0.00213, P95: 0.0148, P99: 0.0312, Max: 0.0877}
		if cold > 0 {
			latency.Max = 1.204
		}
		if cold*100 >= requests {
			latency.P99 = 0.412
		}
		return measure.Measures{
			Requests: requests, ColdStarts: cold, ColdEvents: cold, WaitSeconds: 0.41 * float64(cold), SLOViolations: cold,
			ReplicaStarts: cold + requests/100, ReplicaSeconds: idle*8 + 3, IdleGBSeconds: idle, Latency: latency,
		}
	}
	arm := results.Arm{Policy: policy, Emulated: strings.HasPrefix(policy, "openfaas"), Complete: true, Measures: share(requests, cold, idle)}
	n := int64(len(functions))
	for i, name := range functions {
		arm.Functions = append(arm.Functions, results.Function{Name: name, Measures: share(requests/n, (cold+int64(i))/n, idle/float64(n))})
	}
	return arm
}

func typical() results.Summary {
	s := results.Summary{
		Format: results.Format, Complete: true, Mode: results.Live, Version: "v0.1.0", Seed: 1,
		Started: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC),
		Scenario: results.Scenario{
			Name: "sequential", Description: "Five runs of 100 calls to each of ten functions,\none request at a time.\n",
			HistorySeconds: 86400, ScoredSeconds: 9000, SLOSeconds: 0.3,
		},
		Runtime: &runtimes.Info{Name: "docker", Version: "20.10.24"},
		Machine: results.Machine{OS: "linux", Arch: "amd64", CPU: "Example CPU @ 2.50GHz", Cores: 2, MemoryBytes: 8 << 30},
		Notes:   []string{"Runs start about 30 minutes apart. That is timer-like traffic, which favours a policy that learns."},
		Arms: []results.Arm{
			invent("openfaas-rps", functionNames, 5000, 50, 5702.4),
			invent("openfaas-ce", functionNames, 5000, 0, 11246.9),
			invent("thaw", functionNames, 5000, 4, 1893.2),
		},
	}
	s.Arms[0].SendLag = &measure.Latency{P99: 0.00042}
	s.Checks = results.CheckThresholds([]measure.Threshold{
		{Measure: "failed", Max: new(0.0)},
		{Policy: "thaw", Measure: "cold_starts", MaxRatio: new(0.2)},
		{Policy: "thaw", Measure: "idle_gb_seconds", MaxRatio: new(0.5)},
	}, s.Arms)
	return s
}

func interrupted() results.Summary {
	s := typical()
	s.Complete, s.Stopped, s.Scenario.Quick, s.Mode = false, "interrupted during openfaas-ce", true, results.RealTime
	s.Runtime = &runtimes.Info{Name: "process", Unenforced: []string{"CPU limits", "memory limits"}}
	s.Arms = []results.Arm{invent("openfaas-rps", functionNames[:2], 200, 4, 91.25), invent("openfaas-ce", functionNames[:2], 60, 1, 0.004), {Policy: "thaw"}}
	s.Arms[1].Complete, s.Arms[1].Latency = false, nil
	s.Checks = results.CheckThresholds([]measure.Threshold{{Measure: "cold_starts", Max: new(3.0)}}, s.Arms)
	return s
}

func crowded(functions int) results.Summary {
	s := typical()
	s.Mode, s.Runtime, s.Notes, s.Arms = results.Simulated, nil, nil, nil
	s.Scenario = results.Scenario{Name: "trace", HistorySeconds: 9 * 86400, ScoredSeconds: 3 * 86400, SLOSeconds: 1.5}
	names := make([]string, functions)
	for i := range names {
		names[i] = fmt.Sprintf("%05d%s", i, strings.Repeat("9f86d081", 7))
	}
	for _, a := range []struct {
		policy string
		cold   int64
		idle   float64
	}{
		{"openfaas-rps", 412_345, 8.1e7},
		{"openfaas-ce", 0, 4.4e8},
		{"keepalive:idle=10m", 530_000, 6.2e7},
		{"keepalive:idle=60m", 98_000, 1.3e8},
		{"histogram:range=4h,head=5,tail=99,margin=0.1", 150_000, 8.0e7},
		{"histogram:range=4h,head=5,tail=99,margin=0.2", 140_000, 8.15e7},
		{"hpa", 900_000, 9e7},
		{"thaw", 33_000, 4e7},
		{"thaw", 412_345, 8.1e7},
		{"q-resources:model=" + strings.Repeat("models/", 14) + "a.json", 12, 1e5},
	} {
		s.Arms = append(s.Arms, invent(a.policy, names, 912_345_678, a.cold, a.idle))
	}
	s.Arms[9].Failed, s.Arms[9].Unsent = 800_000_000, 17
	s.Checks = results.CheckThresholds([]measure.Threshold{{Measure: "cold_starts", MaxRatio: new(0.1)}, {Measure: "idle_gb_seconds", Max: new(8e7)}}, s.Arms)
	return s
}

// swept is a sweep over a synthetic trace, with a curve of every kind.
func swept() results.Summary {
	s := crowded(2)
	s.Trace = &results.Trace{Name: "made-up.csv.gz", Layout: "Azure Functions 2019", Synthetic: true, Functions: 2, StepSeconds: 60}
	s.Arms, s.Checks = nil, nil
	type point struct {
		value string
		cold  int64
		idle  float64
	}
	const functions = 40
	s.Trace.Functions = functions
	sample := results.NewSample(s.Seed, functions)
	var long []point
	for i := range int64(15) {
		long = append(long, point{fmt.Sprint(1+i*i, "m"), 90_000 / (i + 1), float64(20_000 * (i + 1))})
	}
	for _, c := range []struct {
		name, key string
		points    []point
	}{
		{"openfaas-rps", "idle", []point{{"", 12_000, 150_000}, {"1h", 5000, 400_000}}},
		{"openfaas-ce", "", []point{{"", 0, 900_000}}},
		{"keepalive", "idle", long},
		{"histogram", "range", []point{{"30m", 9000, 90_000}, {"1h", 4000, 120_000}, {"2h", 4000, 120_000}, {"4h", 4000, 120_000}, {"8h", 4100, 170_000}}},
		{"knative", "window", []point{{"60s", 11_000, 100_000}, {"10m", 1001, 200_000}}},
		{"thaw", "cold-cost", []point{{"1m", 4500, 125_000}, {"10m", 2000, 140_000}, {"1h", 900, 200_000}}},
		{"oracle", "cold-cost", []point{{"1s", 700, 800}, {"1m", 0, 2000}}},
	} {
		curve := results.Curve{Policy: c.name, Key: c.key}
		for i, p := range c.points {
			arm := invent(c.name, functionNames[:2], 500_000, p.cold+100, p.idle)
			arm.FirstCalls, arm.Bound = 100, c.name == "oracle"
			if c.name == "knative" {
				arm.WaitSeconds, arm.Failed = 9000, int64(7*i)
			}
			if i == 0 {
				s.Arms = append(s.Arms, arm)
			}
			if i > 0 {
				arm.Policy += ":" + c.key + "=" + p.value
			}
			// Functions differ, and each policy favours others.
			share := func(f int) measure.Measures {
				weight := int64(1 + 2*((f+len(s.Arms)*(f/5+1)/2)%5))
				return measure.Measures{Requests: arm.Requests / functions, ColdStarts: p.cold * weight / 5 / functions, IdleGBSeconds: p.idle * float64(1+f%4) / 2.5 / functions}
			}
			curve.Points = append(curve.Points, sample.Add(results.Point{Policy: arm.Policy, Value: p.value, Measures: arm.Measures}, share))
		}
		s.Frontier = append(s.Frontier, curve)
	}
	results.Compare(s.Frontier, s.Arms)
	s.Bootstrap = sample.SetIntervals(s.Frontier)
	return s
}

func replayed() results.Summary {
	s := typical()
	s.Scenario.Name, s.Scenario.Description, s.Notes, s.Checks = "replay", "", nil, nil
	s.Trace = &results.Trace{Name: "calls", Layout: "Example layout", Credit: "The example trace, CC BY 4.0", Functions: 2}
	s.Arms = []results.Arm{invent("thaw", functionNames[3:5], 100, 4, 25)}
	for i := range s.Arms[0].Functions {
		s.Arms[0].Functions[i].TraceName = fmt.Sprintf("%s%08d", strings.Repeat("9f86d081", 7), i)
	}
	return s
}

func single() results.Summary {
	s := typical()
	s.Scenario.Description, s.Scenario.HistorySeconds, s.Notes, s.Checks = "", 0, nil, nil
	s.Arms = []results.Arm{invent("thaw", functionNames[:1], 1, 1, 2.5)}
	return s
}

// withText puts text wherever a user or another program can.
func withText(text string) results.Summary {
	s := typical()
	s.Complete, s.Stopped, s.Version, s.Machine.CPU, s.Notes = false, text, text, text, []string{text}
	s.Scenario.Name, s.Scenario.Description = text, text
	s.Runtime = &runtimes.Info{Name: text, Version: text, Route: text, Unenforced: []string{text}}
	s.Arms = []results.Arm{invent("openfaas"+text, []string{text, "f"}, 10, 2, 1), invent(text, []string{text, "f"}, 10, 3, 1)}
	s.Checks = results.CheckThresholds([]measure.Threshold{{Measure: "cold_starts", Max: new(2.0)}, {Policy: text + "?", Measure: text, Max: new(0.0)}}, s.Arms)
	s.Trace = &results.Trace{Name: text, Layout: text, Credit: text, Functions: 2}
	s.Arms[0].Functions[0].TraceName = text
	for _, arm := range s.Arms {
		points := []results.Point{{Policy: arm.Policy, Value: text, Measures: arm.Measures}, {Policy: text + "!", Value: text, Measures: arm.Measures}}
		s.Frontier = append(s.Frontier, results.Curve{Policy: arm.Policy, Key: text, Points: points})
	}
	results.Compare(s.Frontier, s.Arms)
	s.Bootstrap = &results.Bootstrap{Functions: 2, Called: 2}
	return s
}

func text(t interface{ Fatal(...any) }, s results.Summary) string {
	var out strings.Builder
	if err := report.Text(&out, s); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func resized() results.Summary {
	s := typical()
	s.Checks, s.Notes = nil, nil
	s.Arms = []results.Arm{invent("openfaas-rps", functionNames[:3], 1500, 15, 1800), invent("q-resources", functionNames[:3], 1500, 15, 700)}
	deployed := &openfaas.Resources{CPU: "0.5", Memory: "128Mi"}
	for i, final := range []*openfaas.Resources{{CPU: "500m", Memory: "32Mi"}, {CPU: "1", Memory: "128Mi"}, {CPU: "125m", Memory: "64Mi"}} {
		s.Arms[1].Functions[i].Limits, s.Arms[1].Functions[i].Resizing = deployed, &results.Resizing{Resizes: int64(i + 1), FinalLimits: final}
	}
	s.NotRun = []results.NotRun{{Policy: "mine", Reason: "it needs a *thing*", Remedy: "give it one"}}
	return s
}

// repeated has one policy that wins in every repeat, and one whose lead comes and goes.
func repeated() results.Summary {
	s := typical()
	s.Checks, s.Notes, s.Price, s.Arms = nil, nil, 0.005, nil
	for _, a := range []struct {
		policy string
		cold   [3]int64
		idle   [3]float64
	}{
		{"openfaas-rps", [3]int64{50, 54, 47}, [3]float64{5700, 5800, 5650}},
		{"keepalive", [3]int64{20, 60, 25}, [3]float64{5000, 6100, 5200}},
		{"thaw", [3]int64{4, 6, 5}, [3]float64{1900, 2050, 1800}},
	} {
		arm := invent(a.policy, functionNames[:1], 15_000, a.cold[0]+a.cold[1]+a.cold[2], a.idle[0]+a.idle[1]+a.idle[2])
		for i := range a.cold {
			arm.Turns = append(arm.Turns, results.Turn{Measures: invent(a.policy, nil, 5000, a.cold[i], a.idle[i]).Measures})
		}
		s.Arms = append(s.Arms, arm)
	}
	for i := range uint64(3) {
		s.Repeats = append(s.Repeats, results.Repeat{Seed: 1 + i, Order: []string{s.Arms[(i+1)%3].Policy, s.Arms[i].Policy, s.Arms[(i+2)%3].Policy}})
	}
	results.SetRatios(s.Arms)
	return s
}

// joined has two runs that compare, and a third that does not.
func joined() results.Summary {
	var runs []results.Run
	for i, policy := range []string{"platform", "thaw", "thaw"} {
		run := results.Run{Summary: single(), Dir: fmt.Sprint("run-", i+1)}
		run.Arms = []results.Arm{invent(policy, functionNames[:1], 500, int64(50-20*i), 90)}
		runs = append(runs, run)
	}
	runs[2].Mode, runs[2].Runtime, runs[2].Seed = results.Simulated, nil, 7
	return results.Join(runs)
}

func TestGolden(t *testing.T) {
	unstarted := single()
	unstarted.Complete, unstarted.Arms = false, nil
	for name, s := range map[string]results.Summary{
		"typical": typical(), "interrupted": interrupted(), "crowded": crowded(2), "single": single(), "unstarted": unstarted,
		"repeated": repeated(), "joined": joined(), "swept": swept(), "replayed": replayed(), "resized": resized(),
		"markup": withText("1. <b>|[a](http://x)\n`*日本\x1b[2J\u202e"),
	} {
		for suffix, got := range map[string]string{".txt": text(t, s), ".md": string(report.Markdown(s))} {
			path := filepath.Join("testdata", name+suffix)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("%s: %s", path, diff)
			}
		}
	}
}

func BenchmarkBothReports(b *testing.B) {
	for _, functions := range []int{330, 7_500, 75_000} {
		s := crowded(functions)
		s.Arms, s.Checks = s.Arms[:8], nil
		b.Run(fmt.Sprint(functions, "x8"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				text(b, s)
				report.Markdown(s)
			}
		})
		b.Run(fmt.Sprint(functions, "x8/summary.json"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := s.WriteJSON(io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
