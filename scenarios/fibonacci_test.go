package scenarios_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/thaw/thaw/harness"
	"github.com/thaw/thaw/harness/results"
)

func simulateFibonacci(t *testing.T, flags ...string) results.Summary {
	t.Helper()
	var printed, problems bytes.Buffer
	args := append([]string{"simulate", "fibonacci", "--json", "--out", t.TempDir()}, flags...)
	if status := harness.Main(t.Context(), args, &printed, &problems); status != 0 {
		t.Fatalf("exit status %d: %s", status, &problems)
	}
	var summary results.Summary
	must(t, json.Unmarshal(printed.Bytes(), &summary))
	return summary
}

// If this fails after a change to the simulator or to hpa, the time-out must be fitted again.
func TestFibonacciIsCalibratedToThePapersBaseline(t *testing.T) {
	var requests, failed int64
	for seed := 1; seed <= 20; seed++ {
		arm := simulateFibonacci(t, "--policy", "hpa", "--seed", fmt.Sprint(seed)).Arms[0]
		requests, failed = requests+arm.Requests, failed+arm.Failed
	}
	if share := float64(failed) / float64(requests); math.Abs(share-0.44) > 0.03 {
		t.Errorf("hpa fails %.1f%% of %d requests, and the paper's about 44%%", 100*share, requests)
	}
}

func TestFibonaccisShortForm(t *testing.T) {
	summary := simulateFibonacci(t, "--window", "15m")
	if summary.Scenario.ScoredSeconds != 900 || summary.Scenario.HistorySeconds != 12*3600 || len(summary.Arms) != 3 {
		t.Fatalf("%+v has %d arms", summary.Scenario, len(summary.Arms))
	}
	for _, arm := range summary.Arms {
		if arm.Requests != 172 || arm.Functions[0].Limits.CPU != "20m" {
			t.Errorf("%s had %d requests, with the limits %+v", arm.Policy, arm.Requests, arm.Functions[0].Limits)
		}
	}
}

func TestFibonaccisSmokeRunDoesNotTimeOutOnASlowerProcessor(t *testing.T) {
	for _, arm := range simulateFibonacci(t, "--quick", "--exec", "600ms").Arms {
		if arm.Requests == 0 || arm.Failed > 0 {
			t.Errorf("%s failed %d of %d requests", arm.Policy, arm.Failed, arm.Requests)
		}
	}
}
