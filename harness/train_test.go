package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/thaw/thaw/harness/dataset/datasettest"
	"github.com/thaw/thaw/harness/train"
)

const brief = "q-resources:iterations=3,episodes=200,eval-iterations=2,eval-episodes=50"

func runThaw(ctx context.Context, args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = Main(ctx, args, &out, &errs)
	return status, out.String(), errs.String()
}

func TestATrainedModelRunsAndItsLabelsTrainTheSameModel(t *testing.T) {
	folder, records := t.TempDir(), datasettest.File(t, 500, 1)
	model, labels := filepath.Join(folder, "model.json"), filepath.Join(folder, "labels.csv")
	var reports [2]train.Report
	for i, more := range [][]string{{"--trace", records, "--labels", labels}, {"--trace", labels}} {
		status, stdout, stderr := runThaw(t.Context(), append(more, "train", "--json", "--policy", brief, "--model", model, "--out", t.TempDir(),
			"--evaluate", datasettest.File(t, 70, 2), "--evaluate", datasettest.File(t, 80, 3))...)
		if err := json.Unmarshal([]byte(stdout), &reports[i]); status != 0 || err != nil {
			t.Fatalf("exit status %d, %v: %s", status, err, stderr)
		}
	}
	first := reports[0]
	if len(first.Training.Iterations) != 3 || len(first.Evaluations) != 2 || first.Evaluations[1].Records != 80 || first.Training.Reward != reports[1].Training.Reward {
		t.Errorf("got %+v, and then %+v", first, reports[1])
	}
	status, stdout, stderr := runThaw(t.Context(), "simulate", "parallel", "--quick", "--memory-use", "8Mi", "--json", "--out", t.TempDir(), "--policy", "q-resources:model="+model)
	if status != 0 || !strings.Contains(stdout, "final_limits") {
		t.Errorf("exit status %d: %s%s", status, stdout, stderr)
	}
}

func TestTrainPrintsChapter8WithinThePageAndStoresTheTraining(t *testing.T) {
	folder := t.TempDir()
	status, stdout, stderr := runThaw(t.Context(), "train", "--policy", brief, "--trace", datasettest.File(t, 500, 1),
		"--model", filepath.Join(folder, "model.json"), "--db", filepath.Join(folder, "thaw.db"), "--out", folder)
	if status != 0 || !strings.Contains(stderr, "It is training 1 in") {
		t.Fatalf("exit status %d: %s", status, stderr)
	}
	for _, want := range []string{"Q sum", "Memory", "low CPU, low memory", "commonest state and action", "Random", "training's own records"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %q in\n%s", want, stdout)
		}
	}
	for line := range strings.SplitSeq(stdout, "\n") {
		if twwidth.Width(line) > 100 {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestTrainRefusesToReplaceRecords(t *testing.T) {
	records, model := datasettest.File(t, 50, 1), filepath.Join(t.TempDir(), "model.json")
	before, _ := os.ReadFile(records)
	for want, args := range map[string][]string{
		"would replace something": {"--model", records},
		"is taken":                {"--model", model, "--labels", records},
		"cannot write":            {"--model", filepath.Join(model, "model.json")},
		"must differ":             {"--model", model, "--db", model},
		"its own flag":            {"--model", model, "--evaluate", records, records},
		"are required":            nil,
	} {
		if status, _, stderr := runThaw(t.Context(), append([]string{"train", "--trace", records}, args...)...); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%v: exit status %d: %s", args, status, stderr)
		}
	}
	if after, _ := os.ReadFile(records); !bytes.Equal(before, after) {
		t.Error("the records changed")
	}
}

// BenchmarkTrain times the real command on the thesis's amount of records, and on ten times that.
func BenchmarkTrain(b *testing.B) {
	thaw := filepath.Join(b.TempDir(), "thaw")
	if output, err := exec.Command("go", "build", "-o", thaw, "./cmd/thaw").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	for name, rows := range map[string]int{"records=500000": 500_000, "records=5000000": 5_000_000} {
		b.Run(name, func(b *testing.B) {
			records := datasettest.File(b, rows, 1)
			var report train.Report
			for b.Loop() {
				output, err := exec.Command(thaw, "train", "--json", "--out", b.TempDir(), "--trace", records, "--model", filepath.Join(b.TempDir(), "model.json")).Output()
				if err := errors.Join(err, json.Unmarshal(output, &report)); err != nil {
					b.Fatal(err)
				}
			}
			// The kernel's peak for a child would include this process's own.
			var resident uint64
			for _, iteration := range slices.Concat(report.Training.Iterations, report.Evaluations[0].Iterations) {
				resident = max(resident, iteration.MemoryBytes)
			}
			b.ReportMetric(float64(resident)/1e6, "resident-MB")
		})
	}
}
