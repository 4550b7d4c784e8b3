package results_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
)

func TestCheckThresholds(t *testing.T) {
	arm := func(policy string, cold int64) results.Arm {
		return results.Arm{Policy: policy, Complete: true, Measures: measure.Measures{ColdStarts: cold}}
	}
	timed := arm("b", 0)
	timed.Latency = &measure.Latency{P99: 1}
	atMost := func(policy string, limit float64) measure.Threshold {
		return measure.Threshold{Policy: policy, Measure: "cold_starts", Max: &limit}
	}
	times := func(policy string, ratio float64) measure.Threshold {
		return measure.Threshold{Policy: policy, Measure: "cold_starts", MaxRatio: &ratio}
	}
	type arms = []results.Arm
	for name, c := range map[string]struct {
		threshold measure.Threshold
		arms      arms
		want      []string
	}{
		"max on every arm":      {atMost("", 5), arms{arm("a", 6), arm("b", 5)}, []string{"a missed 6/5", "b met 5/5"}},
		"max on one arm":        {atMost("b", 5), arms{arm("a", 6), arm("b", 5)}, []string{"b met 5/5"}},
		"ratio at its limit":    {times("", 0.29), arms{arm("a", 100), arm("b", 29), arm("c", 30)}, []string{"b met 29/29", "c missed 30/29"}},
		"ratio to zero":         {times("", 2), arms{arm("a", 0), arm("b", 0), arm("c", 1)}, []string{"b met 0/0", "c missed 1/0"}},
		"the baseline repeated": {times("a", 1), arms{arm("a", 2), arm("a", 3)}, []string{"a missed 3/2"}},
		"ratio of the baseline": {times("a", 0.2), arms{arm("a", 2), arm("b", 0)}, []string{"a: the baseline cannot be compared with itself"}},
		"policy not run":        {atMost("z", 5), arms{arm("a", 0)}, []string{"z: the policy was not run"}},
		"no arms":               {times("", 1), nil, []string{": the policy was not run"}},
		"incomplete arm":        {atMost("", 5), arms{{Policy: "a"}}, []string{"a: the policy did not run to the end"}},
		"incomplete baseline":   {times("", 1), arms{{Policy: "a"}, arm("b", 0)}, []string{"b: the baseline did not run to the end"}},
		"unknown measure": {
			measure.Threshold{Measure: "latency_seconds.p99", MaxRatio: new(1.0)}, arms{arm("a", 0), timed, arm("c", 0)},
			[]string{"b: the baseline's measure is unknown", "c: the measure is unknown"},
		},
	} {
		var got []string
		for _, check := range results.CheckThresholds([]measure.Threshold{c.threshold}, c.arms) {
			if check.Arm > 0 && c.arms[check.Arm-1].Policy != check.Policy {
				t.Errorf("%s: arm %d is not %s", name, check.Arm, check.Policy)
			}
			if check.Outcome == results.Unchecked {
				got = append(got, check.Policy+": "+check.Reason)
			} else {
				got = append(got, fmt.Sprintf("%s %s %.6g/%.6g", check.Policy, check.Outcome, check.Value, check.Limit))
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
