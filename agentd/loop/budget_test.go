package loop

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

func TestTheBudgetDropsTheLeastValuableFirst(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "thaw")
	w.deploy("dear", openfaas.ColdCostLabel, "10h")
	w.deploy("cheap", openfaas.ColdCostLabel, "1h")
	for range 30 {
		w.call("dear", 1)
		w.tick(10)
		w.call("cheap", 1)
		w.tick(10)
	}
	w.run(2)
	w.MemoryBudget = policy.DefaultMemory
	w.run(2)
	w.expect("dear", 1)
	w.holds("cheap", 0, 30)
	if status, _ := w.Loop.Function("cheap"); !strings.Contains(status.Reason, "budget") {
		t.Errorf("got %+v", status)
	}
}

func TestWithNoOpinionTheBudgetDropsWhatWasCalledLongestAgo(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "keepalive", "a", "b", "c", "d")
	w.tick(1)
	for _, name := range []string{"c", "a", "b"} {
		w.call(name, 1)
		w.run(2)
	}
	w.run(int(lately))
	w.MemoryBudget, w.rates["d"] = 4*policy.DefaultMemory, 200
	w.run(3)
	for name, want := range map[string]int{"c": 0, "a": 1, "b": 1, "d": 2} {
		w.expect(name, want)
	}
	w.rates["d"] = 900
	w.run(3)
	w.expect("d", 4)
}

func TestOnlyFunctionsInUseExceedTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, openfaastest.Standard, "keepalive")
		room := rapid.IntRange(1, 8).Draw(t, "room")
		w.MemoryBudget = int64(room) * policy.DefaultMemory
		inUse := 0
		for i, rate := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 500}), 1, 5).Draw(t, "rates") {
			w.deploy(fmt.Sprint("f", i))
			w.rates[fmt.Sprint("f", i)], inUse = rate, inUse+min(rate, 1)
		}
		w.run(10)
		total := 0
		for name, rate := range w.rates {
			if total += w.replicas(name); rate > 0 && w.replicas(name) == 0 {
				t.Fatalf("%s is in use and has no replica", name)
			}
		}
		if total > max(room, inUse) {
			t.Fatalf("%d replicas:\n%s", total, &w.log)
		}
	})
}

func TestTheBudgetSparesAFunctionInSteadyUse(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "thaw", "busy", "steady")
	w.MemoryBudget, w.rates["busy"] = 4*policy.DefaultMemory, 500
	for i := range 600 {
		if i%5 == 0 {
			w.call("steady", 1)
		}
		w.tick(1)
	}
	if w.coldEvents > 1 {
		t.Errorf("%d cold events of 120 calls; scale calls: steady %d, busy %d", w.coldEvents, w.Gateway.Function("steady").Scales, w.Gateway.Function("busy").Scales)
	}
}

func TestTheBudgetKeepsWhatStillFits(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "keepalive", "small")
	w.Deploy(openfaas.Deployment{Service: "big", Settings: openfaas.Settings{Limits: &openfaas.Resources{Memory: "1Gi"}}})
	w.tick(1)
	w.call("big", 1)
	w.run(5)
	w.MemoryBudget = 1 << 29
	w.run(3)
	w.expect("big", 0)
	w.expect("small", 1)
}

// valued always wants a replica, at the value that it is told.
type valued struct{ value *float64 }

func (v valued) Reason() string { return "" }
func (v valued) Decide(policy.Observation) policy.Decision {
	return policy.Decision{Replicas: 1, Value: *v.value}
}

func TestTheBudgetDoesNotFlap(t *testing.T) {
	w, values := newWorld(t, openfaastest.Standard, brief, "a", "b"), map[string]*float64{"a": new(10.0), "b": new(9.0)}
	w.Group = control.NewGroup(policy.Func(func(f policy.Function) policy.Scaler { return valued{values[f.Name]} }), 0)
	w.MemoryBudget = policy.DefaultMemory
	w.tick(1)
	*values["b"] = 100
	w.holds("b", 0, int(eviction)-1)
	*values["b"] = 11
	w.holds("b", 0, 100)
	*values["b"] = 13
	w.run(2)
	w.expect("b", 1)
	w.expect("a", 0)
}
