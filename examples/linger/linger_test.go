package linger

import (
	"slices"
	"testing"

	"github.com/thaw/thaw/agentd/policy/policytest"
)

func TestKeepsItsPeakUntilIdle(t *testing.T) {
	// 2,500 requests a second of 10 ms each fill three replicas.
	got := policytest.Play(t, Kind, "linger:idle=1m", 120, policytest.Between(0, 10, 2500))[0].Replicas
	if slices.Min(got[10:60]) != 3 || got[len(got)-1] != 0 {
		t.Errorf("the replicas were %v", got)
	}
}
