package scenario

import (
	"maps"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/internal/yamlfile"
)

const (
	maxPolicies   = 100
	maxThresholds = 1000
	maxBound      = 1e15
)

func readPolicies(v yamlfile.Value) []Policy {
	if !v.Given() {
		return []Policy{{Spec: "openfaas-rps", Line: v.Line}, {Spec: "thaw", Line: v.Line}}
	}
	var policies []Policy
	for _, item := range items(v, maxPolicies) {
		if item.IsMapping() {
			item.Failf("a policy is written as name or name:key=value, with no space after the colon")
		} else if spec, ok := item.Text(); ok {
			if name, _, _ := strings.Cut(spec, ":"); strings.Contains(name, "=") {
				item.Failf("%s has no policy's name before it; inside [ ], quote a policy that has a comma", yamlfile.Quote(spec))
			}
			if slices.ContainsFunc(policies, func(p Policy) bool { return p.Spec == spec }) {
				item.Failf("policy %s is listed twice", yamlfile.Quote(spec))
			}
			policies = append(policies, Policy{Spec: spec, Line: item.Line})
		}
	}
	return policies
}

func readThresholds(v yamlfile.Value, policies []Policy) []measure.Threshold {
	all := v.Items()
	if len(all) > maxThresholds {
		v.Failf("%d thresholds are more than the limit of %d", len(all), maxThresholds)
		return nil
	}
	var specs []string
	for _, policy := range policies {
		specs = append(specs, policy.Spec)
	}
	measures := slices.Sorted(maps.Keys(measure.Measures{Latency: &measure.Latency{}}.ByName()))
	var thresholds []measure.Threshold
	for _, item := range all {
		fields := item.Fields("measure", "policy", "max", "max_ratio")
		threshold := measure.Threshold{
			Measure:  oneOf(fields.Need("measure"), measures),
			Max:      bound(fields.Get("max")),
			MaxRatio: bound(fields.Get("max_ratio")),
		}
		if len(specs) > 0 {
			threshold.Policy = oneOf(fields.Get("policy"), specs)
		}
		if item.IsMapping() && (threshold.Max == nil) == (threshold.MaxRatio == nil) {
			item.Failf("a threshold needs exactly one of max and max_ratio")
		} else if threshold.MaxRatio != nil && threshold.Policy != "" && threshold.Policy == specs[0] {
			item.Failf("max_ratio would compare the baseline, which is the first policy, with itself")
		}
		thresholds = append(thresholds, threshold)
	}
	return thresholds
}

func bound(v yamlfile.Value) *float64 {
	if !v.Given() {
		return nil
	}
	return new(number(v, 0, maxBound))
}
