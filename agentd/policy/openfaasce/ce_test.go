package openfaasce

import (
	"fmt"
	"testing"

	"github.com/thaw/thaw/agentd/policy/policytest"
)

func TestSteps(t *testing.T) {
	halves := policytest.Between(0, 100, 20)
	halves.Labels = map[string]string{"com.openfaas.scale.factor": "50", "com.openfaas.scale.min": "2"}
	for name, c := range map[string]struct {
		traffic []policytest.Traffic
		want    string
	}{
		"five a second is not over five": {[]policytest.Traffic{policytest.Between(0, 300, 5)}, "[]"},
		"one evaluation only pends":      {[]policytest.Traffic{policytest.Between(10, 20, 100)}, "[]"},
		"steps to five, then drops to one": {
			[]policytest.Traffic{policytest.Between(0, 240, 6)}, "[{35 2} {65 3} {95 4} {125 5} {265 1}]",
		},
		"factor and min": {[]policytest.Traffic{halves}, "[{35 5} {115 2}]"},
		"another function's news steps this one": {
			[]policytest.Traffic{policytest.Between(0, 100, 20), policytest.Between(15, 50, 20)}, "[{35 2} {55 3} {65 4} {95 5} {115 1}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := fmt.Sprint(policytest.Play(t, Kind, "openfaas-ce", 3600, c.traffic...)[0].Steps); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
