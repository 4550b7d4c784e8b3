package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/stack"
	"github.com/thaw/thaw/internal/testkit"
)

const minimal = "arrivals: {pattern: poisson, mean_gap: 1m, duration: 1h}\n"

func fromText(text string) (*Scenario, error) { return parse(&Scenario{File: "s.yaml"}, []byte(text)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func stackOf(names ...string) *stack.Stack {
	text := "provider: {name: openfaas}\nfunctions:\n"
	for _, name := range names {
		text += "  " + name + ": {image: f}\n"
	}
	return must(stack.Parse("mine.yml", []byte(text)))
}

var publicFields = cmp.Options{cmpopts.IgnoreUnexported(Scenario{}, Function{}), cmpopts.IgnoreFields(Scenario{}, "File", "Source")}

func TestDefaults(t *testing.T) {
	want := &Scenario{
		Name: "s", SLO: 300 * time.Millisecond, Policies: []Policy{{"openfaas-rps", 1}, {"thaw", 1}},
		Platform: Platform{Profile: timing.Profile{ColdStart: timing.Fixed(time.Second), Exec: timing.Fixed(100 * time.Millisecond)}, Concurrency: 10, Timeout: time.Minute},
	}
	if diff := cmp.Diff(want, must(fromText(minimal)), publicFields); diff != "" {
		t.Error(diff)
	}
}

func TestEverySetting(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, filepath.Join(dir, "body.bin"), "\ufeff\x00\r\n")
	testkit.Write(t, filepath.Join(dir, "my run (1).yml"), minimal+`description: >
  Two
  lines.
sample_payloads: true
functions:
  - fibonacci
  - {name: sort-list, payload: 007, method: PUT, path: "/a%20b?next=../c", headers: {x-count: 1.50}}
  - {name: c, payload_file: body.bin}
history: 1.5d1h
slo: 1s
policies:
  - keepalive:idle=5m,x=1
  - thaw
thresholds:
  - {measure: latency_seconds.p99, max: 0.5}
  - {measure: cold_starts, policy: thaw, max_ratio: 0}
platform: {cold_start: 0, exec: 5ms, concurrency: 010, metrics_lag: 5s, timeout: 2m}
`)
	want := &Scenario{
		Name: "my-run-1-", Description: "Two lines.", History: 37 * time.Hour, SLO: time.Second,
		Functions: []Function{
			{Name: "fibonacci", Line: 7, Request: workload.Request{Method: "POST", Body: []byte("25")}},
			{Name: "sort-list", Line: 8, Request: workload.Request{
				Method: "PUT", Path: "/a%20b?next=../c", Header: map[string]string{"X-Count": "1.50"}, Body: []byte("007"),
			}},
			{Name: "c", Line: 9, Request: workload.Request{Method: "POST", Body: []byte("\ufeff\x00\r\n")}},
		},
		Policies: []Policy{{"keepalive:idle=5m,x=1", 13}, {"thaw", 14}},
		Thresholds: []measure.Threshold{
			{Measure: "latency_seconds.p99", Max: new(0.5)}, {Measure: "cold_starts", Policy: "thaw", MaxRatio: new(0.0)},
		},
		Platform: Platform{Profile: timing.Profile{ColdStart: timing.Fixed(0), Exec: timing.Fixed(5 * time.Millisecond)}, Concurrency: 10, MetricsLag: 5 * time.Second, Timeout: 2 * time.Minute},
	}
	if diff := cmp.Diff(want, must(Load(filepath.Join(dir, "my run (1).yml"))), publicFields); diff != "" {
		t.Error(diff)
	}
}

func refused(t *testing.T, text, want string) {
	t.Helper()
	if _, err := fromText(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("%.200q gives %v; want only %q", text, err, want)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	refused(t, "name: a", "s.yaml:1: the file needs the key arrivals")
	refused(t, minimal+"functions: [{name: a, "+minimal+"}]", "s.yaml:1: these arrivals are unused")
	for setting, want := range map[string]string{
		"version: 2":                 `version "2" is not one`,
		"histroy: 1h":                `unknown key "histroy"; did you mean "history"?`,
		"history: 24":                `history must be a duration with its unit (ms, s, m, h or d) from 0s to 366d, not "24"`,
		"history: 9999d":             "history must be a duration",
		"history: -1h":               "history must be a duration",
		"history: 1500ms":            "history must be a whole number of seconds",
		"name: ../up":                "name must be",
		`description: "\e[2J"`:       "description must be",
		"platform: {concurrency: 0}": "concurrency must be a whole number from 1",
		"policies: []":               "policies must have from 1",
		"policies: [a, a]":           `policy "a" is listed twice`,
		"policies: [thaw: a=1]":      "a policy is written as name or name:key=value",
		"policies: [hpa:a=1,b=2]":    `"b=2" has no policy's name before it; inside [ ], quote`,
		"thresholds: [{measure: failed, max: 0,5}]": `unknown key "5"; inside { } a comma ends a value`,
		"functions: []":                                                       "functions must have from 1",
		"functions: [a, a]":                                                   `function "a" is listed twice`,
		"functions: [a/b]":                                                    `function name "a/b" must be`,
		"functions: [{payload: 1}]":                                           `an item of "functions" needs the key name`,
		"functions: [{name: a, method: post}]":                                `method cannot be "post"; did you mean "POST"?`,
		"functions: [{name: a, payload: {b: 1}}]":                             `"payload" must be a single value`,
		"functions: [{name: a, limits: {cpu: fast}}]":                         "limits: ",
		"functions: [{name: a, limits: {cpus: 1}}]":                           `unknown key "cpus"; did you mean "cpu"?`,
		"functions: [{name: a, max_replicas: 0}]":                             "max_replicas must be a whole number from 1",
		"functions: [{name: a, payload: b, payload_file: c}]":                 "give payload or payload_file, not both",
		"functions: [{name: a, payload_file: lost}]":                          `cannot read payload_file "lost": no such file`,
		"functions: [{name: a, payload_file: /dev/zero}]":                     `cannot read payload_file "/dev/zero": larger than the limit of 16 MiB`,
		"functions: [" + strings.Repeat("a,", 1001) + "]":                     "functions must have from 1 to 1000 items, not 1001",
		"thresholds: [{measure: coldstarts, max: 1}]":                         `measure cannot be "coldstarts"; did you mean "cold_starts"?`,
		"thresholds: [{measure: failed}]":                                     "a threshold needs exactly one of max and max_ratio",
		"thresholds: [{measure: failed, max: NaN}]":                           "max must be a number",
		"thresholds: [{measure: failed, max: 0, policy: thwa}]":               `policy cannot be "thwa"; did you mean "thaw"?`,
		"thresholds: [{measure: failed, max_ratio: 1, policy: openfaas-rps}]": "max_ratio would compare the baseline",
	} {
		refused(t, minimal+setting, "s.yaml:2: "+want)
	}
}

func TestBadArrivalsAreRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"pattern: poison":                                                                    `did you mean "poisson"?`,
		"pattern: poisson, mean_gap: 1s":                                                     `"arrivals" needs the key duration`,
		"pattern: poisson, mean_gap: 1s, duration: 1h, runs: 2":                              "runs does not belong to the pattern poisson",
		"pattern: poisson, mean_gap: 1ms, duration: 9d":                                      "more than the limit of 1000000000",
		"pattern: sequential, runs: 1, invocations: 1, every: 4s, rate: 1":                   "rate does not belong to the pattern sequential",
		"pattern: sequential, runs: 1.5, invocations: 1, every: 4s":                          "runs must be a whole number",
		"pattern: sequential, runs: 1000000, invocations: 1, every: 366d":                    "runs × every is longer than the limit of 366d",
		"pattern: sequential, runs: 1, invocations: 21, every: 4s":                           "it lasts 4.2s (functions × invocations × platform.exec)",
		"pattern: parallel, runs: 1, invocations: 2, rate: 1, every: 4s, jitter: 1001ms":     "a run could leave its period",
		"pattern: parallel, runs: 1, invocations: 100_000_000, rate: 0.0001, every: 366d":    "a run could leave its period",
		"pattern: ramp, runs: 1, max_invocations: 9, every: 4s":                              `"arrivals" needs the key ramp_up`,
		"pattern: ramp, runs: 1, max_invocations: 9, ramp_up: 5s, every: 4s":                 "it lasts 5s (ramp_up)",
		"pattern: ramp, runs: 1, max_invocations: 10001, ramp_up: 1s, every: 4s":             "more than the limit of 10000 a second",
		"pattern: ramp, runs: 1, max_invocations: 9, ramp_up: 1s, every: 4s, invocations: 9": "invocations does not belong to the pattern ramp",
		"pattern: parallel, runs: 1, invocations: 1, rate: 10001, every: 4s":                 "rate must be a number from 0.0001 to 10000",
	} {
		refused(t, "functions: [a, b]\narrivals: {"+keys+"}", want)
	}
}

func TestARequestCannotEscapeItsFunction(t *testing.T) {
	for _, path := range []string{
		"b", ".other", "/..", "/../b", "/a/./b", "/%2e%2E/b", "/..%2fb", "/%252e%252e/b", "/..;/b", "//b", `/..\\b`, "/..%5cb",
		"/..%3f", "/a b", `/a\r\nHost: b`, "/%0d%0a", "/a#b", "/%zz", "?a=%", `?a\n`, "/" + strings.Repeat("a", maxPathBytes),
	} {
		refused(t, minimal+`functions: [{name: a, path: "`+path+`"}]`, "s.yaml:2: path ")
	}
	for _, headers := range []string{
		"host: b", "Content-length: 1", "Transfer-Encoding: chunked", "X-Vegeta-Seq: 1", "X-Thaw-Ahead: 1", `A: "b\r\nC: d"`,
		`"A\r\nB": c`, "A B: c", "a: 1, A: 2", "A: " + strings.Repeat("b", maxHeaderBytes),
	} {
		refused(t, minimal+"functions: [{name: a, headers: {"+headers+"}}]", "header")
	}
}

func TestPayloadsAreLimitedTogether(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Write(t, "big", strings.Repeat("x", maxPayloadBytes))
	text := minimal + "functions:\n"
	for i := range 100 {
		text += fmt.Sprintf("- {name: f%d, payload_file: big}\n", i)
	}
	refused(t, text, "s.yaml:7: the payloads together are larger than the limit of 64 MiB")
}

func TestProblemsComeTogetherInOrder(t *testing.T) {
	_, err := fromText("slo: fast\nhistory: long\n" + minimal + "polices: [a]\n")
	if !regexp.MustCompile(`^s.yaml:1: slo.*\ns.yaml:2: history.*\ns.yaml:4: unknown key.*$`).MatchString(fmt.Sprint(err)) {
		t.Errorf("got %v", err)
	}
}

func TestLoadSuggestsABuiltin(t *testing.T) {
	for name, want := range map[string]string{
		"parallle": `did you mean "parallel"?`, "x.yml": "choose from burst, fibonacci, parallel, random, sequential", "./burst": "./burst: no such file",
	} {
		if _, err := Load(name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %s", name, err, want)
		}
	}
}

func TestSelect(t *testing.T) {
	mine := stackOf("checkout", "fibonacci", "search")
	selected := must(must(fromText(minimal + "functions: [search, checkout]")).Select(mine))
	if diff := cmp.Diff([]stack.Function{mine.Functions[2], mine.Functions[0]}, selected); diff != "" {
		t.Error(diff)
	}
	for s, want := range map[*Scenario]string{must(fromText(minimal)): "", must(Load("parallel")): "25"} {
		must(s.Select(stackOf("earlier")))
		if !cmp.Equal(must(s.Select(mine)), mine.Functions) || s.Functions[0].Request.Body != nil || string(s.Functions[1].Request.Body) != want {
			t.Errorf("%s on a whole stack has %+v", s.Name, s.Functions)
		}
	}
	for s, want := range map[*Scenario]string{
		must(fromText(minimal + "functions:\n- serach")): `s.yaml:3: function "serach" is not in mine.yml; did you mean "search"?`,
		must(Load("burst")): "write a scenario file",
		must(fromText("arrivals: {pattern: sequential, runs: 1, invocations: 20, every: 4s}")): "s.yaml:1: a run could leave its period",
	} {
		if _, err := s.Select(mine); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOverridesReplaceOnlyWhatTheyNameAndLeaveTheStackAlone(t *testing.T) {
	const text = "provider: {name: openfaas}\nfunctions:\n  b: {image: f}\n" +
		"  a: {image: f, limits: {memory: 64Mi, cpu: 1}, labels: {team: x, com.openfaas.scale.min: 2, com.openfaas.scale.max: 3}}\n"
	mine := must(stack.Parse("mine.yml", []byte(text)))
	got := must(must(fromText(minimal + "functions: [{name: b, limits: {memory: 1Gi}}, {name: a, limits: {cpu: 20m}, max_replicas: 7}]")).Select(mine))
	want := must(stack.Parse("mine.yml", []byte(strings.NewReplacer(
		"{image: f}", "{image: f, limits: {memory: 1Gi}}", "cpu: 1", "cpu: 20m", "max: 3", "max: 7").Replace(text))))
	if diff := cmp.Diff(want.Functions, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(must(stack.Parse("mine.yml", []byte(text))).Functions, mine.Functions); diff != "" {
		t.Error("the stack has changed:", diff)
	}
	_, err := must(fromText(minimal + "functions: [{name: a, max_replicas: 1}]")).Select(mine)
	if want := `s.yaml:2: function "a", with its labels in mine.yml: label com.openfaas.scale.min is 2, above the max of 1`; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestTheReplayManualsExample(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(must(os.ReadFile("../../docs/replay.md")))[1]
	if s := must(fromText(string(example))); *s.Replay != (Replay{Window: 2 * time.Hour, HistoryGiven: true}) || len(s.Functions) != 2 {
		t.Errorf("got %+v", s)
	}
}

func TestATraceGivesEveryFunctionItsCalls(t *testing.T) {
	const poisson = "{pattern: poisson, mean_gap: 1m, duration: 1h}"
	for _, text := range []string{
		"functions: [{name: a, arrivals: {pattern: trace}}]\n",
		"functions: [{name: a, arrivals: " + poisson + "}, b]\narrivals: {pattern: trace}\n",
	} {
		if _, err := fromText(text); err == nil || !strings.Contains(err.Error(), ":1: a trace gives every function") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestManualsExamples(t *testing.T) {
	examples := map[string][]string{}
	manual := string(must(os.ReadFile("../../docs/scenarios.md")))
	for _, block := range regexp.MustCompile("(?s)```yaml ?(\\w*)\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		examples[block[1]] = append(examples[block[1]], block[2])
	}
	if len(examples) != 4 || len(examples["workflow"]) != 1 || len(examples["scenario"]) == 0 || len(examples["stack"]) != 1 || len(examples["environment"]) != 1 {
		t.Fatalf("the manual has examples that this test does not expect: %v", examples)
	}
	t.Chdir(t.TempDir())
	testkit.Write(t, "env.yml", examples["environment"][0])
	shop := must(stack.Parse("stack.yml", []byte(examples["stack"][0]+"    environment_file: [env.yml]\n")))
	if got := shop.Functions[1].EnvVars["retries"]; got != "3" {
		t.Errorf("retries is %q", got)
	}
	for _, text := range examples["scenario"] {
		s := must(fromText(text))
		if len(must(s.Select(shop))) != 2 || len(scored(s.Workload(1))) == 0 {
			t.Errorf("this does not call the manual's stack:\n%s", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range Builtins() {
		f.Add(string(must(Load(name)).Source))
	}
	f.Add("functions: [{name: a, path: /b?c, headers: {d: e}, payload: f, " + minimal + "}]")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "payload_file") {
			t.Skip("would read whichever file it names")
		}
		s, err := fromText(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "s.yaml:") {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		w := s.Workload(1)
		for _, stream := range w.Streams {
			if call, ok := stream.Open()(); ok && (call.At < 0 || call.At >= w.End()) {
				t.Errorf("%+v is outside the workload", call)
			}
		}
	})
}
