package loop

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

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
