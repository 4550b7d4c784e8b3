package e2e

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/thaw/thaw/harness/results"
)

func TestACalibratedSimulationAgreesWithALiveReplay(t *testing.T) {
	args := []string{"trace", "--window", "40m", "--json"}
	for _, spec := range []string{"openfaas-rps", "keepalive", "histogram", "knative", "hpa", "thaw"} {
		args = append(args, "--policy", spec)
	}
	onEachRuntime(t, func(t *testing.T, runtime string) {
		dir := t.TempDir()
		live := thaw(t, dir, slices.Concat([]string{"eval", "--runtime", runtime, "--out", "live"}, args)...).exits(t, 0).summary(t)
		simulated := thaw(t, dir, slices.Concat([]string{"simulate", "--calibrate", "live"}, args)...).exits(t, 0).summary(t)
		report, _ := os.ReadFile(filepath.Join(dir, "live", "report.md"))
		if !strings.Contains(string(report), "SYNTHETIC") || len(live.Arms[0].Functions) != 10 || live.Arms[3].ColdEvents < 10 {
			t.Fatalf("got %s", report)
		}
		for i, want := range live.Arms {
			got := simulated.Arms[i]
			if got.Requests != want.Requests || want.Failed+want.Unsent > 0 || math.Abs(got.IdleGBSeconds/want.IdleGBSeconds-1) > 0.1 ||
				math.Abs(float64(got.ColdEvents-want.ColdEvents)) > max(3, 0.1*float64(want.ColdEvents)) {
				t.Errorf("%s: live %+v, simulated %+v", want.Policy, want.Measures, got.Measures)
			}
		}
	})
}

func TestAWholeTraceGivesTheSameOnAnyNumberOfCores(t *testing.T) {
	var summaries []results.Summary
	for _, cores := range []string{"1", "5"} {
		t.Setenv("GOMAXPROCS", cores)
		run := thaw(t, t.TempDir(), "simulate", "--trace", "synthetic", "--days", "1-2", "--history", "1d", "--json",
			"--cold-start", "huawei", "--exec", "exponential:mean=2s")
		summaries = append(summaries, run.exits(t, 0).summary(t))
	}
	if diff := cmp.Diff(summaries[0].Arms, summaries[1].Arms, cmpopts.IgnoreFields(results.Arm{}, "WallSeconds")); diff != "" || len(summaries[0].Arms) != 9 {
		t.Error(diff)
	}
}
