package harness

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/dataset/datasettest"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/trace/tracetest"
)

const releasedRun = "results/testdata/format1"

// into runs a command with a new folder for its --out.
func into(tb testing.TB, args ...string) (dir, stdout string) {
	tb.Helper()
	dir = filepath.Join(tb.TempDir(), "out")
	status, stdout, stderr := runThaw(tb.Context(), append(args, "--out", dir)...)
	if status != 0 || !strings.Contains(stderr, filepath.Join(dir, "report.html")) {
		tb.Fatalf("%q gave exit status %d: %s", args, status, stderr)
	}
	return dir, stdout
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestReportRebuildsExactlyWhatARunWrote(t *testing.T) {
	for chart, args := range map[string][]string{
		"replicas-by-function":   {"simulate", "random", "--policy", "keepalive", "--policy", "histogram", "--repeat", "3", "--price", "0.01"},
		"latency-per-invocation": {"simulate", "parallel", "--quick", "--policy", "keepalive", "--records"},
		"cold-starts-and-memory": {"simulate", "burst", "--quick", "--policy", "keepalive", "--frontier"},
		"q-sums":                 {"train", "--policy", brief, "--trace", datasettest.File(t, 200, 1), "--model", filepath.Join(t.TempDir(), "model.json")},
	} {
		dir, printed := into(t, args...)
		want := filesIn(t, dir)
		for _, name := range []string{"report.html", "report.md", "tables", "charts"} {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				t.Fatal(err)
			}
		}
		status, stdout, stderr := runThaw(t.Context(), "report", dir)
		if diff := cmp.Diff(want, filesIn(t, dir)) + cmp.Diff(printed, stdout); status != 0 || diff != "" || want["charts/"+chart+".svg"] == "" {
			t.Errorf("%q: exit status %d, %s%s; it has %q", args, status, stderr, diff, slices.Collect(maps.Keys(want)))
		}
	}
}

func TestRunsMadeSeparatelyJoinAsIfMadeTogether(t *testing.T) {
	simulate := []string{"simulate", "random", "--repeat", "3", "--json"}
	together, printed := into(t, append(simulate, "--policy", "keepalive", "--policy", "histogram")...)
	first, _ := into(t, append(simulate, "--policy", "keepalive")...)
	second, _ := into(t, append(simulate, "--policy", "histogram")...)
	other, _ := into(t, append(simulate, "--policy", "hpa", "--cold-start", "5s")...)
	before := []map[string]string{filesIn(t, first), filesIn(t, second)}

	joined, stdout := into(t, "report", first, second, "--json")
	want, got := filesIn(t, together), filesIn(t, joined)
	for _, name := range []string{"tables/comparison.csv", "tables/intervals.csv", "charts/latency.svg", "charts/replicas-by-function.svg"} {
		if diff := cmp.Diff(want[name], got[name]); diff != "" || got[name] == "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	var summaries [2]results.Summary
	for i, text := range []string{printed, stdout} {
		if err := json.Unmarshal([]byte(text), &summaries[i]); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(summaries[0].Arms[1].Ratios, summaries[1].Arms[1].Ratios); diff != "" || stdout != got["summary.json"] {
		t.Errorf("the summaries differ: %s", diff)
	}

	_, stdout = into(t, "report", first, other)
	if stdout = strings.Join(strings.Fields(stdout), " "); strings.Contains(stdout, "×") || !strings.HasSuffix(stdout, "it differs in the simulator's settings.") {
		t.Errorf("got %s", stdout)
	}
	if diff := cmp.Diff(before, []map[string]string{filesIn(t, first), filesIn(t, second)}); diff != "" {
		t.Errorf("the runs were changed: %s", diff)
	}
}

func TestTheFoldersOfEarlierReleasesOpen(t *testing.T) {
	summaries, _ := filepath.Glob("../results/reference/*/summary.json")
	if len(summaries) == 0 {
		t.Fatal("there is no reference run")
	}
	for _, summary := range summaries {
		if dir, _ := into(t, "report", filepath.Dir(summary)); filesIn(t, dir)["charts/latency.svg"] == "" {
			t.Errorf("%s gave no chart of latency", summary)
		}
	}
	dir, _ := into(t, "report", releasedRun)
	for _, chart := range []string{"replicas", "latency-per-invocation", "slo-per-invocation"} {
		if filesIn(t, dir)["charts/"+chart+".svg"] == "" {
			t.Errorf("there is no chart of %s", chart)
		}
	}
}

func TestALargeTraceKeepsTheDetailsOfAFewFunctions(t *testing.T) {
	dir, _ := into(t, "simulate", "--trace", tracetest.File(t, 200, 1, 1), "--policy", "keepalive:idle=1m", "--policy", "keepalive")
	summary, err := results.ReadSummary(dir)
	if err != nil {
		t.Fatal(err)
	}
	arm, rows := summary.Arms[1], map[string]int{}
	var each, total int64
	for row, err := range results.ReadTimeline(t.Context(), dir, arm) {
		if err != nil {
			t.Fatal(err)
		}
		rows[row.Function], each = rows[row.Function]+1, each+row.Requests
	}
	for row, err := range results.ReadTimelineTotal(t.Context(), dir, arm) {
		if err != nil {
			t.Fatal(err)
		}
		total += row.Requests
	}
	for name, count := range rows {
		if (count > 100) != slices.Contains(summary.Detailed, name) {
			t.Errorf("%s has %d rows", name, count)
		}
	}
	if each != arm.Requests || total != each || !strings.Contains(filesIn(t, dir)["report.html"], "36 of 200 functions") {
		t.Errorf("the timelines have %d and %d of %d requests, or the page does not say what it shows", each, total, arm.Requests)
	}
}

func TestReportAndRepeatRefuseBadInput(t *testing.T) {
	copied, _ := into(t, "report", releasedRun)
	training, _ := into(t, "train", "--policy", brief, "--trace", datasettest.File(t, 200, 1), "--model", filepath.Join(t.TempDir(), "model.json"))
	out := t.TempDir()
	for want, args := range map[string][]string{
		"want the DIR":                  {"report"},
		"absent/summary.json":           {"report", "absent"},
		"give the run's folder":         {"report", releasedRun + "/summary.json"},
		"is given twice":                {"report", releasedRun, releasedRun + "/."},
		"is not an empty folder":        {"report", releasedRun, "--out", copied},
		`it was made from: "format1"`:   {"report", copied},
		"is a training, which cannot":   {"report", releasedRun, training},
		"no idle memory for --price":    {"report", training, "--price", "1"},
		"with no currency":              {"report", releasedRun, "--price", "$1"},
		"want a number above 0":         {"simulate", "random", "--price", "NaN"},
		"want from 1 to 1000":           {"simulate", "random", "--repeat", "0"},
		"--frontier cannot be repeated": {"simulate", "random", "--repeat", "2", "--frontier"},
		"the report in --out needs":     {"train", "--trace", "any", "--out", out, "--model", filepath.Join(out, "report.md")},
	} {
		if status, _, stderr := runThaw(t.Context(), args...); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%q gave exit status %d: %s", args, status, stderr)
		}
	}
}

func TestATrainingPassesOverARunsReports(t *testing.T) {
	run := t.TempDir()
	if err := os.CopyFS(run, os.DirFS(releasedRun)); err != nil {
		t.Fatal(err)
	}
	train := func() string {
		_, stdout, stderr := runThaw(t.Context(), "train", "--json", "--policy", brief, "--trace", run, "--model", filepath.Join(t.TempDir(), "model.json"), "--out", t.TempDir())
		records, _, _ := strings.Cut(stdout, `"reward"`)
		if records == "" {
			t.Fatal(stderr)
		}
		return records
	}
	before := train()
	if status, _, stderr := runThaw(t.Context(), "report", run); status != 0 {
		t.Fatal(stderr)
	}
	if diff := cmp.Diff(before, train()); diff != "" {
		t.Error(diff)
	}
}
