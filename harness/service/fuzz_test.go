package service

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// FuzzPlan checks that a training that is taken is within the limits, and means the same once written out.
func FuzzPlan(f *testing.F) {
	f.Add([]byte(planExample))
	f.Add([]byte("\uFEFF" + `{"traces": [1, 2], "evaluate": [2], "seed": 18446744073709551615}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		plan, err := parsePlan(body)
		if err != nil {
			return
		}
		if len(plan.Traces) == 0 || len(plan.Traces)+len(plan.Evaluate) > mostTraces {
			t.Fatalf("took %+v", plan)
		}
		written, _ := json.Marshal(plan)
		if again, err := parsePlan(written); err != nil || !cmp.Equal(again, plan, cmpopts.EquateEmpty()) {
			t.Fatalf("%s is %+v, and then %+v: %v", body, plan, again, err)
		}
	})
}
