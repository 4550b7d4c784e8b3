package openfaasrps

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy/policytest"
)

func TestSteps(t *testing.T) {
	type steps = []policytest.Step
	at := func(second, replicas int) policytest.Step { return policytest.Step{Second: second, Replicas: replicas} }
	for name, c := range map[string]struct {
		spec   string
		labels map[string]string
		rate   int
		want   steps
	}{
		"never called":             {"openfaas-rps", nil, 0, steps{at(900, 0)}},
		"exactly at the target":    {"openfaas-rps", nil, 45, steps{at(960, 0)}},
		"just above it":            {"openfaas-rps", nil, 46, steps{at(30, 2), at(75, 1), at(960, 0)}},
		"follows a 30 s rate":      {"openfaas-rps", nil, 180, steps{at(15, 2), at(30, 4), at(75, 2), at(90, 1), at(960, 0)}},
		"stops at 20":              {"openfaas-rps", nil, 5000, steps{at(15, 20), at(90, 1), at(960, 0)}},
		"keys beat labels":         {"openfaas-rps:target=10,idle=2m", map[string]string{"target": "99", "zero-duration": "1h"}, 18, steps{at(30, 2), at(75, 1), at(180, 0)}},
		"labels beat defaults":     {"openfaas-rps", map[string]string{"target": "10", "target-proportion": "1", "zero-duration": "2m"}, 20, steps{at(30, 2), at(75, 1), at(180, 0)}},
		"bounds":                   {"openfaas-rps", map[string]string{"min": "2", "max": "3"}, 180, steps{at(30, 3), at(75, 2), at(960, 0)}},
		"pinned":                   {"openfaas-rps", map[string]string{"min": "2", "max": "2"}, 180, nil},
		"pinned while awake":       {"openfaas-rps", map[string]string{"min": "2", "max": "2", "zero": "true"}, 180, steps{at(960, 0)}},
		"zero forbidden":           {"openfaas-rps", map[string]string{"zero": "false"}, 1, nil},
		"a window delays the fall": {"openfaas-rps", map[string]string{"down.window": "2m"}, 90, steps{at(30, 2), at(180, 1), at(960, 0)}},
	} {
		t.Run(name, func(t *testing.T) {
			traffic := policytest.Between(0, 60, c.rate)
			traffic.Labels = map[string]string{}
			for key, value := range c.labels {
				traffic.Labels["com.openfaas.scale."+key] = value
			}
			if diff := cmp.Diff(c.want, policytest.Play(t, Kind, c.spec, 1200, traffic)[0].Steps); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// The policy sleeps between decisions; this model of the documented rule never does.
func TestMatchesTheRuleAppliedEverySecond(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		calls := make([]int, 900)
		for range rapid.IntRange(0, 6).Draw(r, "bursts") {
			from, rate := rapid.IntRange(1, 800).Draw(r, "from"), rapid.IntRange(1, 300).Draw(r, "rate")
			for second := range rapid.IntRange(1, 50).Draw(r, "length") {
				calls[from+second] = rate
			}
		}
		var want []int
		replicas, lastCall := 1, 0
		for second, count := range calls {
			if count > 0 {
				replicas, lastCall = max(replicas, 1), second
			}
			if second%15 == 0 && replicas > 0 {
				sum := 0
				for _, earlier := range calls[max(0, second-29) : second+1] {
					sum += earlier
				}
				replicas = max(1, int(math.Ceil(math.Ceil(float64(sum)/30)/45)))
				if second-lastCall >= 100 {
					replicas = 0
				}
			}
			want = append(want, replicas)
		}
		got := policytest.Play(t, Kind, "openfaas-rps:idle=100s", len(calls), policytest.Traffic{Calls: func(s int) int { return calls[s] }})
		if diff := cmp.Diff(want, got[0].Replicas); diff != "" {
			r.Fatal(diff)
		}
	})
}
