package e2e

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

func onEachRuntime(t *testing.T, test func(t *testing.T, runtime string)) {
	t.Run("process", func(t *testing.T) { test(t, "process") })
	t.Run("docker", func(t *testing.T) {
		runtimetest.NeedDocker(t)
		test(t, "docker")
	})
}

func TestQuickEvaluations(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, runtime string) {
		for _, scenario := range []string{"sequential", "parallel"} {
			dir := t.TempDir()
			run := thaw(t, dir, "eval", scenario, "--quick", "--json", "--runtime", runtime, "--out", "out").exits(t, 0)
			summary := run.summary(t)
			if stored, _ := os.ReadFile(filepath.Join(dir, "out", "summary.json")); string(stored) != run.stdout.String() {
				t.Error("summary.json is not what was printed")
			}
			want, notRun := []string{"openfaas-rps", "histogram", "q-resources", "thaw"}, 0
			if runtime == "process" {
				want, notRun = slices.Delete(want, 2, 3), 1
			}
			ran := slices.EqualFunc(summary.Arms, want, func(arm results.Arm, spec string) bool { return arm.Policy == spec })
			if !summary.Complete || summary.Runtime.Name != runtime || !ran || len(summary.NotRun) != notRun {
				t.Fatalf("got %+v", summary)
			}
			for _, arm := range summary.Arms {
				if arm.Requests != 200 || arm.Failed+arm.Unsent != 0 || len(arm.Functions) != 10 {
					t.Errorf("%s: %+v", arm.Policy, arm.Measures)
				}
				checkEveryInvocationHasUsage(t, filepath.Join(dir, "out", arm.Folder, "invocations.csv"))
			}
			rps, learned := summary.Arms[0], summary.Arms[len(want)-1]
			if rps.ColdEvents != 20 || learned.ColdEvents >= rps.ColdEvents || learned.IdleGBSeconds >= rps.IdleGBSeconds {
				t.Errorf("got %+v and %+v", rps.Measures, learned.Measures)
			}
		}
	})
}

func checkEveryInvocationHasUsage(t *testing.T, path string) {
	t.Helper()
	text, _ := os.ReadFile(path)
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil || len(rows) != 201 {
		t.Fatalf("%s: %d rows: %v", path, len(rows), err)
	}
	for _, row := range rows[1:] {
		if row[slices.Index(rows[0], "cpu_usage")] == "" || row[slices.Index(rows[0], "memory_usage")] == "" {
			t.Fatalf("%s: no usage in %v", path, row)
		}
	}
}

func TestCtrlCTwiceStillSavesTheRunAsIncomplete(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, runtime string) {
		gateway := testkit.FreeAddress(t)
		run := thaw(t, t.TempDir(), "eval", "parallel", "--json", "--runtime", runtime, "--listen", gateway)
		client, _ := openfaas.NewClient("http://"+gateway, password)
		testkit.Await(t, "some requests are answered", func() bool {
			functions, _ := client.List(t.Context(), "")
			return len(functions) > 0 && functions[0].InvocationCount > 20
		})
		summary := run.interrupt(t).interrupt(t).exits(t, 1).summary(t)
		if arm := summary.Arms[0]; summary.Complete || arm.Complete || arm.Requests < 20 || arm.Failed > 0 {
			t.Errorf("got %+v", summary)
		}
	})
}

func TestAReaderThatLeavesDoesNotEndTheRun(t *testing.T) {
	dir := t.TempDir()
	start(t, dir, "sh", "-c", `"$0" eval sequential --quick --runtime process --out out 2>&1 | true`, filepath.Join(bin, "thaw")).exits(t, 0)
	if stored, _ := os.ReadFile(filepath.Join(dir, "out", "summary.json")); !strings.Contains(string(stored), `"outcome": "met"`) {
		t.Errorf("got %s", stored)
	}
}

func TestAUsersStackAndAMissedThreshold(t *testing.T) {
	dir := folderWith(t,
		"stack.yml", "provider: {name: openfaas}\nfunctions:\n  mine:\n    image: thaw-functions:latest\n"+
			"    environment: {function: no-such-function}\n    environment_file: [env.yml]\n    secrets: [token]\n",
		"env.yml", "environment: {function: prime-checker}\n",
		".secrets/token", "hush-hush",
		"mine.yaml", "functions: [{name: mine, payload: '97'}]\npolicies: [openfaas-rps]\n"+
			"arrivals: {pattern: sequential, runs: 2, invocations: 2, every: 1h}\nthresholds: [{measure: cold_starts, max: 1}]\n")
	onEachRuntime(t, func(t *testing.T, runtime string) {
		run := thaw(t, dir, "eval", "mine.yaml", "--stack", "stack.yml", "--json", "--runtime", runtime).exits(t, 3)
		if arm := run.summary(t).Arms[0]; arm.Requests != 4 || arm.Failed != 0 || arm.ColdStarts != 2 {
			t.Errorf("got %+v", arm.Measures)
		}
	})
}

func TestBadInputIsRefusedBeforeAnythingIsMade(t *testing.T) {
	for want, args := range map[string][]string{
		`"sequential"`:              {"eval", "sequental"},
		`did you mean "thaw"`:       {"eval", "sequential", "--policy", "thwa"},
		"given twice":               {"eval", "sequential", "--policy", "thaw", "--policy", "thaw"},
		"typo.yaml:2: policy":       {"eval", "typo.yaml"},
		"want one SCENARIO":         {"eval"},
		"unknown flag":              {"eval", "sequential", "--fast"},
		"podman":                    {"eval", "sequential", "--runtime", "podman"},
		"loopback":                  {"eval", "sequential", "--listen", "0.0.0.0:0"},
		"other.yml:3: function f":   {"eval", "any.yaml", "--stack", "other.yml", "--runtime", "process"},
		"only 'thaw simulate'":      {"eval", "sequential", "--policy", "oracle"},
		"unless there is a --trace": {"simulate"},
		"give it with --trace":      {"simulate", "calls.csv"},
		"give it with --stack":      {"eval", "other.yml"},
		"give each on its own":      {"eval", "sequential", "--policy", "thaw,histogram"},
		`mean "trace import"`:       {"import"},
		"calls.csv:3":               {"eval", "--trace", "calls.csv"},
		"they need --trace":         {"simulate", "random", "--days", "1"},
		"calls.csv:3:":              {"simulate", "--trace", "calls.csv"},
		"lognormal:mean=TIME":       {"simulate", "random", "--cold-start", "2"},
		"could leave its period":    {"simulate", "sequential", "--exec", "3s"},
		"want a run's folder":       {"simulate", "random", "--calibrate", "taken"},
		"does not enforce":          {"eval", "sequential", "--runtime", "process", "--policy", "q-resources", "--policy", "thaw"},
		"give --memory-use":         {"simulate", "sequential", "--policy", "q-resources"},
		"calls.csv: line 1":         {"eval", "sequential", "--policy", "thaw", "--policy", "q-resources:model=calls.csv"},
		"open absent.json":          {"simulate", "sequential", "--policy", "thaw", "--policy", "q-resources:model=absent.json"},
		"taken":                     {"simulate", "sequential", "--out", "taken"},
	} {
		const arrivals = "arrivals: {pattern: poisson, mean_gap: 1m, duration: 1h}\n"
		dir := folderWith(t, "any.yaml", arrivals, "typo.yaml", arrivals+"policies: [thaw:cost=1m]\n", "taken/file", "",
			"calls.csv", "timestamp,function\n1,f\nsoon,f\n",
			"other.yml", "provider: {name: openfaas}\nfunctions:\n  f: {image: other}\n")
		run := thaw(t, dir, args...).exits(t, 2)
		if _, err := os.Stat(filepath.Join(dir, "results")); err == nil || run.stdout.Len() > 0 || !strings.Contains(run.stderr.String(), want) {
			t.Errorf("%v: want only an error with %q, got %s", args, want, &run.stderr)
		}
	}
}
