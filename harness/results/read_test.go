package results_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
)

// released is a live run as the first release stored it. It is never rewritten.
const released = "testdata/format1"

func collect[T any](rows iter.Seq2[T, error]) (all []T, err error) {
	for row, err := range rows {
		if err != nil {
			return all, err
		}
		all = append(all, row)
	}
	return all, nil
}

type armFiles struct {
	Requests    []results.Request
	Invocations []results.InvocationRow
	Replicas    []results.ReplicaRow
	Usage       []results.UsageRow
}

func readArm(dir string, arm results.Arm) (f armFiles, err error) {
	var errs [4]error
	f.Requests, errs[0] = collect(results.ReadRequests(context.Background(), dir, arm))
	f.Invocations, errs[1] = collect(results.ReadInvocations(context.Background(), dir, arm))
	f.Replicas, errs[2] = collect(results.ReadReplicas(context.Background(), dir, arm))
	f.Usage, errs[3] = collect(results.ReadUsage(context.Background(), dir, arm))
	return f, errors.Join(errs[:]...)
}

func readFirstArm(dir string) (armFiles, error) {
	s, err := results.ReadSummary(dir)
	if err != nil {
		return armFiles{}, err
	}
	return readArm(dir, s.Arms[0])
}

// edited is a copy of the released run, with the files that match the pattern changed.
func edited(t *testing.T, pattern string, edit func(string) string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(released)))
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	for _, path := range paths {
		must(t, os.WriteFile(path, []byte(edit(read(t, path))), 0o600))
	}
	return dir
}

func TestStoredSummariesOpenWithNothingLost(t *testing.T) {
	paths, _ := filepath.Glob("../../results/reference/*/summary.json")
	if len(paths) == 0 {
		t.Fatal("no reference runs")
	}
	for _, path := range append(paths, filepath.Join(released, "summary.json")) {
		s, err := results.ReadSummary(filepath.Dir(path))
		must(t, err)
		again, err := s.JSON()
		must(t, err)
		var want, got any
		must(t, json.Unmarshal([]byte(read(t, path)), &want))
		must(t, json.Unmarshal(again, &got))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
	}
}

func TestReleasedRecordsAgreeWithTheirSummary(t *testing.T) {
	s, err := results.ReadSummary(released)
	must(t, err)
	for i, arm := range s.Arms {
		f, err := readArm(released, arm)
		must(t, err)
		var cold, starts int64
		for _, r := range f.Requests {
			if r.Cold {
				cold++
			}
		}
		for _, r := range f.Replicas {
			if r.State == platform.Starting && r.At >= 0 {
				starts++
			}
		}
		got := []int64{int64(len(f.Requests)), int64(len(f.Invocations)), cold, starts, int64(len(f.Usage))}
		if diff := cmp.Diff([]int64{arm.Requests, arm.Requests, arm.ColdStarts, arm.ReplicaStarts, 4}, got); diff != "" {
			t.Errorf("arm %d: %s", i+1, diff)
		}
	}
}

func TestRecordsReadBack(t *testing.T) {
	records := example()
	records.Replicas[4].Cause = errors.New("=1, \"out\"\nof memory")
	dir, name := filepath.Split(store(t, records))
	f, err := readArm(dir, results.Arm{Folder: name})
	must(t, err)

	records.Requests[3].Error, records.Requests[4].Error = "status 302", "unsent"
	for _, diff := range []string{
		cmp.Diff(records.Requests, f.Requests),
		cmp.Diff(results.InvocationRow{
			Function: "fib", Due: 2500 * ms, Latency: 300 * ms, Wait: 200 * ms,
			Invocation: 2, CPUCores: 0.1, HasCPU: true, MemoryBytes: 64 << 20,
		}, f.Invocations[2]),
		cmp.Diff(results.ReplicaRow{At: -time.Second, Function: "hello", Replica: "hello-1", State: platform.Ready}, f.Replicas[0]),
		cmp.Diff(results.ReplicaRow{
			At: 4 * time.Second, Function: "fib", Replica: "fib-1", State: platform.Gone, Limits: limits, Busy: 155 * ms, Cause: records.Replicas[4].Cause.Error(),
		}, f.Replicas[4]),
		cmp.Diff(results.UsageRow{From: 1050 * ms, To: 2050 * ms, Function: "fib", Replica: "fib-1", CPU: 50 * ms, MemoryBytes: 32 << 20, Limits: limits}, f.Usage[1]),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
}

func TestFilesReadTheSameAsPeopleSaveThem(t *testing.T) {
	want, err := readFirstArm(released)
	must(t, err)
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n" }
	rotate := func(text string) string {
		return regexp.MustCompile(`(?m)^([^,\n]*),(.*)$`).ReplaceAllString(text, "$2,extra,$1")
	}
	semicolons := func(text string) string { return strings.ReplaceAll(text, ",", ";") }
	for _, dir := range []string{edited(t, "*/*.csv", semicolons), edited(t, "summary.json", windows), edited(t, "*/*", windows), edited(t, "*/*.csv", rotate)} {
		got, err := readFirstArm(dir)
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for _, c := range []struct{ file, pattern, with, want string }{
		{"summary.json", `"format": 1,\s+"complete": true`, `"complete": "partly", "format": 2`, "summary.json: format 2 is from a later Thaw"},
		{"summary.json", `"format": 1,`, "", "summary.json: it has no format"},
		{"summary.json", `"seed": 1`, `"seed": "x"`, "summary.json:7: json: cannot unmarshal string"},
		{"summary.json", `(?s)"seed".*`, "", "summary.json:7: unexpected end"},
		{"summary.json", `"1-openfaas-rps"`, `"../other"`, `"../other", which is not inside the run's`},
		{"summary.json", `"1-openfaas-rps"`, `"absent"`, "absent/usage.csv: no such file"},
		{"*/replicas.csv", `(?s).*`, "", "replicas.csv is empty"},
		{"*/replicas.csv", `busy_seconds`, "busy", "replicas.csv:2: the header has no column named busy_seconds"},
		{"*/replicas.csv", `,ready,`, ",up,", `replicas.csv:4: state is "up"`},
		{"*/replicas.csv", `-0.019128164`, "NaN", `replicas.csv:3: time_seconds is "NaN"`},
		{"*/usage.csv", `,0.001526038`, ",-1", `usage.csv:3: cpu_seconds is "-1"`},
		{"*/usage.csv", `,0\.5,`, `,"0,5",`, `usage.csv:2: cpu_limit_cores is "0,5"`},
		{"*/invocations.csv", `,11\n`, "", "invocations.csv:13: the row ends after"},
		{"*/requests.jsonl", `"seq":2,`, `"seq":2`, "requests.jsonl:3: invalid character"},
		{"*/requests.jsonl", `"latency":872341`, `"latency":-1`, "requests.jsonl:2: want a function"},
	} {
		_, err := readFirstArm(edited(t, c.file, func(text string) string { return regexp.MustCompile(c.pattern).ReplaceAllString(text, c.with) }))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestSummaryTextIsPlainJSONWhateverItHolds(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.Just(`"functions": [`))
	rapid.Check(t, func(t *rapid.T) {
		s := results.Summary{Format: results.Format, Stopped: text.Draw(t, "stopped"), Trace: &results.Trace{}, Arms: []results.Arm{}}
		for _, policy := range rapid.SliceOfN(text, 0, 3).Draw(t, "policies") {
			arm := results.Arm{Policy: policy, Functions: []results.Function{}}
			for _, name := range rapid.SliceOfN(text, 0, 3).Draw(t, "functions") {
				arm.Functions = append(arm.Functions, results.Function{Name: name})
			}
			s.Arms = append(s.Arms, arm)
		}
		stored, err := s.JSON()
		var got results.Summary
		if err = errors.Join(err, json.Unmarshal(stored, &got)); err != nil || !cmp.Equal(s, got) {
			t.Fatalf("%v: %s", err, stored)
		}
	})
}

func BenchmarkReadInvocations(b *testing.B) {
	text, err := os.ReadFile(filepath.Join(released, "1-openfaas-rps", "invocations.csv"))
	if err != nil {
		b.Fatal(err)
	}
	header, rows, _ := strings.Cut(string(text), "\n")
	dir := b.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "invocations.csv"), []byte(header+"\n"+strings.Repeat(rows, 10_000)), 0o600); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range results.ReadInvocations(b.Context(), dir, results.Arm{Folder: "."}) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
