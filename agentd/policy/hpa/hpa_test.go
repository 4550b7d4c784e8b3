package hpa

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

type platform = policytest.Platform

const start = policytest.Start

var usual = policy.Function{Slots: 10, Scaling: policy.Scaling{Min: 1, Max: 100}}

// afterOneSync shows a new scaler the same reading for a whole period.
func afterOneSync(t *testing.T, keys string, function policy.Function, seen policy.Observation) int {
	s, replicas := policytest.Parse(t, Kind, "hpa:down-window=0s,"+keys).NewScaler(function), 0
	for seen.Now, seen.Span = start+1, 1; seen.Now <= start+syncEvery; seen.Now++ {
		replicas = s.Decide(seen).Replicas
	}
	return replicas
}

func using(milliCPU float64, desired, ready int) policy.Observation {
	return policy.Observation{Reading: policy.Reading{Desired: desired, Ready: ready, Usage: &policy.Usage{MilliCPU: milliCPU}}}
}

// Names in camel case are tests in Kubernetes' replica_calculator_test.go. The others are from its documentation.
func TestKubernetesOwnCases(t *testing.T) {
	for name, c := range map[string]struct {
		target               float64
		milliCPU             float64
		desired, ready, want int
	}{
		"200m against 100m doubles":       {0.1, 4 * 200, 4, 4, 8},
		"50m against 100m halves":         {0.1, 4 * 50, 4, 4, 2},
		"ScaleUp":                         {0.3, 300 + 500 + 700, 3, 3, 5},
		"ScaleUpUnreadyLessScale":         {0.3, 500 + 700, 3, 2, 4},
		"ScaleUpUnreadyNoScale":           {0.3, 400, 3, 1, 3},
		"ScaleUpIgnoresDeletionPods":      {0.3, 500 + 700, 2, 4, 4},
		"ScaleDown":                       {0.5, 100 + 300 + 500 + 250 + 250, 5, 5, 3},
		"ScaleDownIncludeUnreadyPods":     {0.5, 100 + 300 + 500, 5, 3, 2},
		"ScaleDownExcludeUnscheduledPods": {0.5, 100, 5, 1, 1},
		"Tolerance":                       {1, 1010 + 1030 + 1020, 3, 3, 3},
		"ComputedTolerance, beyond it":    {0.56, 10 * 500, 10, 10, 9},
		"ComputedTolerance, within it":    {0.55, 10 * 500, 10, 10, 10},
	} {
		if got := afterOneSync(t, fmt.Sprint("target=", c.target), usual, using(c.milliCPU, c.desired, c.ready)); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

// In Kubernetes' walkthrough, 305% of one replica's request, against 50%, ends in seven replicas, and no load in one.
func TestKubernetesWalkthrough(t *testing.T) {
	traffic := policytest.Between(0, 120, 3050).On(platform{MilliCPU: 1000}).Labelled("max", "10")
	if diff := cmp.Diff(policytest.Steps(15, 5, 30, 7, 420, 1), policytest.Play(t, Kind, "hpa:target=0.5", 600, traffic)[0].Steps); diff != "" {
		t.Error(diff)
	}
}

func TestUtilisation(t *testing.T) {
	for name, c := range map[string]struct {
		request, limit int64
		milliCPU       float64
		want           int
	}{
		"of the request":            {100, 500, 400, 5},
		"else of the limit":         {0, 250, 400, 2},
		"else of a core":            {0, 0, 2400, 3},
		"at the tolerance":          {0, 0, 880, 1},
		"a fraction of 1% is lost":  {0, 0, 889, 1},
		"just beyond the tolerance": {0, 0, 890, 2},
	} {
		function := usual
		function.RequestedMilliCPU, function.Limits.MilliCPU = c.request, c.limit
		if got := afterOneSync(t, "target=0.8", function, using(c.milliCPU, 1, 1)); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestNothingIsDecidedWhileNoReplicaIsReady(t *testing.T) {
	starting := policy.Observation{Concurrency: 500, Reading: policy.Reading{InFlight: 500, Desired: 3}}
	if got := afterOneSync(t, "target=0.8", usual, starting); got != 3 {
		t.Errorf("got %d", got)
	}
}

func TestSteps(t *testing.T) {
	// A thousand calls a second fill one replica's slots, and use its core.
	measured := platform{MilliCPU: 1000}
	with := func(change func(*platform)) platform {
		changed := measured
		change(&changed)
		return changed
	}
	idle, steady := policytest.Between(0, 0, 0), policytest.Between(0, 120, 2400)
	for name, c := range map[string]struct {
		keys    string
		traffic policytest.Traffic
		want    []int
	}{
		"never zero":                 {"", idle.On(measured), nil},
		"holds for 5 minutes":        {"", steady.On(measured), []int{15, 3, 420, 1}},
		"or its own window":          {":down-window=1m", steady.On(measured), []int{15, 3, 180, 1}},
		"or none":                    {":down-window=0s", steady.On(measured), []int{15, 3, 135, 1}},
		"adds four, or doubles":      {"", policytest.Between(0, 120, 40000).On(measured).Labelled("max", "45"), []int{15, 5, 30, 10, 45, 20, 60, 40, 75, 45, 420, 1}},
		"averages the window":        {"", policytest.Between(12, 15, 4000).On(measured), nil},
		"a burst between syncs":      {"", policytest.Between(3, 6, 8000).On(measured), []int{15, 2, 315, 1}},
		"a gauge that trails it":     {"", policytest.Between(3, 4, 24000).On(with(func(p *platform) { p.CPULag = 2 })), []int{15, 2, 315, 1}},
		"late request metrics":       {"", steady.On(with(func(p *platform) { p.Lag = 5 })), []int{15, 2, 30, 3, 420, 1}},
		"an outage delays a sync":    {"", steady.On(with(func(p *platform) { p.BlindFrom, p.BlindUntil = 5, 40 })), []int{40, 3, 420, 1}},
		"a slow start adds no more":  {"", steady.On(with(func(p *platform) { p.Startup = 50 })), []int{15, 3, 420, 1}},
		"bounds":                     {"", policytest.Between(0, 120, 9000).On(measured).Labelled("min", "2", "max", "4"), []int{15, 4, 420, 2}},
		"found at zero":              {"", idle.On(with(func(p *platform) { p.Resized = map[int]int{0: 0} })), []int{0, 1}},
		"found scaled out":           {"", idle.On(with(func(p *platform) { p.Resized = map[int]int{0: 8} })), []int{300, 1}},
		"CPU, not requests, counts":  {"", steady.On(platform{MilliCPU: 100}), nil},
		"without CPU, requests do":   {"", steady, []int{15, 3, 420, 1}},
		"full replicas show just 1×": {"", policytest.Between(0, 120, 700).On(platform{MilliCPU: 1000, Capacity: 100, Refuses: true}), []int{15, 2, 30, 3, 45, 4, 60, 5, 75, 7, 90, 9, 420, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			got := policytest.Play(t, Kind, "hpa"+c.keys, 1000, c.traffic)[0].Steps
			if diff := cmp.Diff(policytest.Steps(c.want...), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReasonNamesTheMetric(t *testing.T) {
	for milliCPU, want := range map[int]string{
		1000: "replicas use 240% of their requested CPU; the target is 80%",
		0:    "replicas use 240% of their slots, since the platform reports no CPU; the target is 80%",
	} {
		traffic := policytest.Between(0, 20, 2400).On(platform{MilliCPU: milliCPU})
		if diff := cmp.Diff([]string{want}, policytest.Play(t, Kind, "hpa", 20, traffic)[0].Reasons); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSettings(t *testing.T) {
	for keys, want := range map[string]string{
		"target=80": "such as 0.8 for 80%", "target=0.001": "whole hundredths", "target=0": "a positive number", "down-window=2h": "at most 1h",
	} {
		if _, err := policy.ParseSpec("hpa:"+keys, []policy.Kind{Kind}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
	for percent := 1; percent < 100*highestTarget; percent++ {
		policytest.Parse(t, Kind, fmt.Sprintf("hpa:target=%d.%02d", percent/100, percent%100))
	}
}

func TestSkippingTicksChangesNoStep(t *testing.T) {
	policytest.CheckSkipping(t, Kind, rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("hpa:target=%s,down-window=%s", rapid.SampledFrom([]string{"0.8", "0.4", "0.02", "1.5"}).Draw(t, "target"),
			rapid.SampledFrom([]string{"5m", "0s", "15s", "50s"}).Draw(t, "down-window"))
	}))
}

func TestIsAskedOnlyWhenSomethingCanChange(t *testing.T) {
	// At first sight, at the call, and twice for a gauge that trails it.
	for milliCPU, want := range map[int]int{1000: 4, 0: 2} {
		if got := policytest.Decisions(t, Kind, "hpa", 3600, policytest.Between(30, 31, 1).On(platform{MilliCPU: milliCPU})); got != want {
			t.Errorf("asked %d times, want %d", got, want)
		}
	}
}

func TestAllocatesNothing(t *testing.T) { policytest.CheckNoAllocation(t, Kind, "hpa") }

func BenchmarkHPA(b *testing.B) { policytest.Benchmark(b, Kind, "hpa") }
