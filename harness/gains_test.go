package harness

import (
	"encoding/json"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/need"
)

func simulated(t *testing.T, args ...string) []results.Arm {
	t.Helper()
	status, stdout, stderr := runThaw(t.Context(), append([]string{"simulate", "--json", "--out", t.TempDir()}, args...)...)
	var summary results.Summary
	if err := json.Unmarshal([]byte(stdout), &summary); status != 0 || err != nil {
		t.Fatalf("exit status %d, %v: %s", status, err, stderr)
	}
	return summary.Arms
}

// totalCost is in idle seconds of a 128 MiB replica, at the default cold-cost.
func totalCost(arm results.Arm) float64 { return 8*arm.IdleGBSeconds + 600*float64(arm.ColdStarts) }

func TestThawBeatsTheHistogramOnFunctionsThatItWasNotTrainedOn(t *testing.T) {
	arms := simulated(t, "--trace", filepath.Join(need.Traces(t), "azure2019-8h"), "--part", "2/2", "--history", "5h",
		"--policy", "histogram:range=1h", "--policy", "thaw:cold-cost=3h")
	histogram, thaw := arms[0].Measures, arms[1].Measures
	if 5*results.LaterColdStarts(thaw) > 2*results.LaterColdStarts(histogram) || thaw.IdleGBSeconds > histogram.IdleGBSeconds || thaw.WaitSeconds > histogram.WaitSeconds {
		t.Errorf("thaw has %+v, and histogram %+v", thaw, histogram)
	}
}

func TestThawNearsTheBestKeepAliveWhereNothingCanBePredicted(t *testing.T) {
	// Calls are further apart than a cold start is worth, so the shortest keep-alive is the best.
	var best, thaw float64
	for seed := range 3 {
		arms := simulated(t, "random", "--seed", strconv.Itoa(seed+1), "--policy", "keepalive:idle=1s", "--policy", "thaw")
		best, thaw = best+totalCost(arms[0]), thaw+totalCost(arms[1])
	}
	if thaw > 1.05*best {
		t.Errorf("it costs %.3f times as much", thaw/best)
	}
}

func TestThawScalesAFunctionThatItsCPULimitHoldsBack(t *testing.T) {
	// At this time-out, only a want of replicas fails a request.
	arms := simulated(t, "fibonacci", "--timeout", "15s", "--policy", "hpa", "--policy", "thaw")
	if hpa, thaw := arms[0].Measures, arms[1].Measures; 2*thaw.Failed >= hpa.Failed || thaw.ReplicaSeconds > 1.25*hpa.ReplicaSeconds {
		t.Errorf("thaw has %+v, and hpa %+v", thaw, hpa)
	}
}
