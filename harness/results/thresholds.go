package results

import (
	"slices"

	"github.com/thaw/thaw/harness/measure"
)

// CheckThresholds checks each threshold on each arm that it applies to; a check's Policy names the
// arm. A threshold that applies to no arm gives one Unchecked check, so that none passes unseen.
func CheckThresholds(thresholds []measure.Threshold, arms []Arm) []Check {
	var checks []Check
	for _, threshold := range thresholds {
		before := len(checks)
		reason := "the policy was not run"
		for i, arm := range arms {
			switch {
			case threshold.Policy != "" && threshold.Policy != arm.Policy:
			case threshold.MaxRatio != nil && i == 0:
				reason = "the baseline cannot be compared with itself"
			default:
				c := check(threshold, arm, arms[0])
				c.Policy, c.Arm = arm.Policy, i+1
				checks = append(checks, c)
			}
		}
		if len(checks) == before {
			checks = append(checks, unchecked(threshold, reason))
		}
	}
	return checks
}

func check(threshold measure.Threshold, arm, baseline Arm) Check {
	value, known := arm.ByName()[threshold.Measure]
	switch {
	case !arm.Complete:
		return unchecked(threshold, "the policy did not run to the end")
	case !known:
		return unchecked(threshold, "the measure is unknown")
	case threshold.MaxRatio == nil:
		value = worstTurn(arm, threshold.Measure, value)
		return checked(threshold, value, *threshold.Max, value <= *threshold.Max)
	}
	base, known := baseline.ByName()[threshold.Measure]
	switch {
	case !baseline.Complete:
		return unchecked(threshold, "the baseline did not run to the end")
	case !known:
		return unchecked(threshold, "the baseline's measure is unknown")
	}
	// Dividing keeps 29 of 100 within 0.29, where the product would fall just short of 29.
	return checked(threshold, value, *threshold.MaxRatio*base, value == 0 || value/base <= *threshold.MaxRatio)
}

// worstTurn holds each repeat to a limit that was written for one run.
func worstTurn(arm Arm, name string, total float64) float64 {
	if len(arm.Turns) == 0 {
		return total
	}
	return slices.Max(perTurn(arm, name))
}

func checked(threshold measure.Threshold, value, limit float64, met bool) Check {
	c := Check{Threshold: threshold, Value: value, Limit: limit, Outcome: Missed}
	if met {
		c.Outcome = Met
	}
	return c
}

func unchecked(threshold measure.Threshold, reason string) Check {
	return Check{Threshold: threshold, Outcome: Unchecked, Reason: reason}
}
