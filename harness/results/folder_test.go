package results_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/testkit"
)

var start = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)

var must = testkit.Must

func newFolder(t testing.TB) *results.Folder {
	t.Helper()
	folder, err := results.Create(t.TempDir(), "test", start)
	must(t, err)
	return folder
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

func TestFolderIsNamedSafelyAfterTheScenario(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct{ scenario, want string }{
		{"sequential", "sequential-20260304-050607"},
		{"sequential", "sequential-20260304-050607-2"},
		{"../../my café; $(x)\x00", "my-caf-x-20260304-050607"},
		{"..", "run-20260304-050607"},
		{"--" + strings.Repeat("a", 500), strings.Repeat("a", 48) + "-20260304-050607"},
	} {
		folder, err := results.Create("", c.scenario, start)
		must(t, err)
		if want := filepath.Join("results", c.want); folder.Path() != want {
			t.Errorf("%q went to %s, want %s", c.scenario, folder.Path(), want)
		}
	}
}

func TestOutMustBeAbsentOrEmpty(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "notes.txt")
	must(t, os.WriteFile(file, []byte("mine"), 0o600))
	fresh := filepath.Join(dir, "a", "b")
	_, err := results.Create(fresh, "x", start)
	must(t, err)

	for _, out := range []string{dir, file, fresh} {
		if _, err := results.Create(out, "x", start); !errors.Is(err, results.ErrTaken) || !strings.Contains(err.Error(), out) {
			t.Errorf("%s: got %v, want ErrTaken with the path", out, err)
		}
	}
	if got := read(t, file); got != "mine" {
		t.Errorf("the file now holds %q", got)
	}
}

func TestUnusableParentIsAnError(t *testing.T) {
	for name, block := range map[string]func() error{
		"file":          func() error { return os.WriteFile("results", nil, 0o600) },
		"dangling link": func() error { return os.Symlink("nowhere", "results") },
	} {
		t.Chdir(t.TempDir())
		must(t, block())
		if _, err := results.Create("", "x", start); err == nil || errors.Is(err, results.ErrTaken) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestRacingRunsNeverShareAFolder(t *testing.T) {
	const runs = 16
	t.Chdir(t.TempDir())
	for out, want := range map[string]int{"": runs, "chosen": 1} {
		paths := make([]string, runs)
		var group sync.WaitGroup
		for i := range paths {
			group.Go(func() {
				if folder, err := results.Create(out, "x", start); err == nil {
					paths[i] = folder.Path()
				} else if !errors.Is(err, results.ErrTaken) {
					t.Error(err)
				}
			})
		}
		group.Wait()
		paths = slices.DeleteFunc(paths, func(p string) bool { return p == "" })
		slices.Sort(paths)
		if len(paths) != want || len(slices.Compact(slices.Clone(paths))) != want {
			t.Errorf("out %q: got %v, want %d different folders", out, paths, want)
		}
	}
}

func TestNewFolderHoldsAnIncompleteSummary(t *testing.T) {
	var got results.Summary
	must(t, json.Unmarshal([]byte(read(t, newFolder(t).Path(), "summary.json")), &got))
	want := results.Summary{Format: 1, Started: start, Scenario: results.Scenario{Name: "test"}, Arms: []results.Arm{}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSummaryIsReplacedWholeOrNotAtAll(t *testing.T) {
	folder := newFolder(t)
	want := results.Summary{
		Format: results.Format, Complete: true, Seed: math.MaxUint64,
		Arms: []results.Arm{{Policy: "thaw", Measures: measure.Measures{ColdStarts: 3}, Functions: []results.Function{{Name: "f"}}}},
		Checks: []results.Check{
			{Threshold: measure.Threshold{Policy: "thaw", Measure: "cold_starts", Max: new(4.0)}, Value: 3, Limit: 4, Outcome: results.Met},
		},
	}
	must(t, folder.WriteSummary(want))
	if folder.WriteSummary(results.Summary{Arms: []results.Arm{{WallSeconds: math.NaN()}}}) == nil {
		t.Error("NaN was stored")
	}
	var got results.Summary
	must(t, json.Unmarshal([]byte(read(t, folder.Path(), "summary.json")), &got))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if entries, _ := os.ReadDir(folder.Path()); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestUnknownIsNullInJSON(t *testing.T) {
	text, err := results.Summary{Arms: []results.Arm{{}}, Checks: []results.Check{{Outcome: results.Unchecked}}}.JSON()
	must(t, err)
	for _, want := range []string{`"latency_seconds": null`, `"value": null`, `"limit": null`, `"functions": []`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
}

func TestWriteFileStaysInTheFolder(t *testing.T) {
	folder := newFolder(t)
	must(t, folder.WriteFile("report.md", []byte("old")))
	must(t, folder.WriteFile("report.md", []byte("new")))
	if got := read(t, folder.Path(), "report.md"); got != "new" {
		t.Errorf("report.md holds %q", got)
	}
	if folder.WriteFile("../report.md", nil) == nil {
		t.Error("wrote outside the folder")
	}
}

func TestAnArmsRecordsAreStoredOnce(t *testing.T) {
	folder := newFolder(t)
	name, err := folder.WriteRecords(t.Context(), 1, "keepalive:idle=10m,model=../m", results.Records{}, time.Second)
	must(t, err)
	if want := "2-keepalive-idle-10m-model-m"; name != want {
		t.Errorf("subfolder %q, want %q", name, want)
	}
	if _, err := folder.WriteRecords(t.Context(), 1, "keepalive:idle=10m,model=../m", results.Records{}, time.Second); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second write: %v", err)
	}
}

// endsLater is a context that ends after it has been asked so many times.
type endsLater struct {
	context.Context
	left atomic.Int64
}

func (c *endsLater) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestAnInterruptedWriteLeavesNoPartOfAFile(t *testing.T) {
	folder, ctx := newFolder(t), &endsLater{Context: t.Context()}
	ctx.left.Store(2000)
	name, err := folder.WriteRecords(ctx, 0, "thaw", results.Records{Requests: make([]results.Request, 5000)}, time.Second)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	left, err := os.ReadDir(filepath.Join(folder.Path(), name))
	must(t, err)
	lines := map[string]int{"invocations.csv": 5001, "replicas.csv": 1, "usage.csv": 1}
	for _, file := range left {
		if want, whole := lines[file.Name()]; !whole || strings.Count(read(t, folder.Path(), filepath.Join(name, file.Name())), "\n") != want {
			t.Errorf("%s was left in part", file.Name())
		}
	}
}

func TestThisMachine(t *testing.T) {
	if m := results.ThisMachine(); m.OS != runtime.GOOS || m.Cores < 1 || m.MemoryBytes < 1<<20 {
		t.Errorf("%+v", m)
	}
}
