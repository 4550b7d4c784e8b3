package loop

import (
	"math"
	"testing"

	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

func TestADryRunChangesNothingAndForetellsTheRealOne(t *testing.T) {
	const spec, calls, gap = "keepalive:idle=20s", 8, 60
	play := func(w *world) (replicaSeconds float64) {
		w.tick(1)
		for second := range calls * gap {
			if second%gap == gap/2 {
				w.call("f", 1)
			}
			replicaSeconds += float64(w.replicas("f"))
			w.tick(1)
		}
		return replicaSeconds
	}
	applied := newWorld(t, openfaastest.Standard, spec, "f")
	want := play(applied)

	w, store := newWorld(t, openfaastest.Standard, spec, "f"), newMemory()
	w.restart(Config{All: true, DryRun: true, Store: store})
	play(w)
	got := *w.Status().DryRun
	if w.Gateway.Function("f").Scales != 0 || got.Requests != calls || got.Actual.ColdEvents != 0 || got.Actual.ReplicaSeconds != calls*gap+1 {
		t.Errorf("what happened: %+v", got)
	}
	if got.Policy.ColdEvents != int64(applied.coldEvents) || math.Abs(got.Policy.ReplicaSeconds/want-1) > 0.05 {
		t.Errorf("foretold %+v, and the real run had %d cold events in %v replica-seconds", got.Policy, applied.coldEvents, want)
	}

	w.stop()
	w.restart(Config{All: true, DryRun: true, Store: store})
	if w.tick(1); w.Status().DryRun.Requests != calls || w.Status().DryRun.Policy.ColdEvents != got.Policy.ColdEvents {
		t.Errorf("after a restart: %+v", w.Status().DryRun)
	}
}

func TestADryRunCountsTheRealAutoscalersColdEvents(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "keepalive", "f")
	w.restart(Config{All: true, DryRun: true})
	for range 5 {
		w.set("f", 0)
		w.run(10)
		w.call("f", 1)
		w.run(10)
	}
	// The policy begins with the real count, so the first is cold for it too.
	if got := w.Status().DryRun; got.Actual.ColdEvents != 5 || got.Policy.ColdEvents != 1 || got.Policy.IdleGBSeconds <= got.Actual.IdleGBSeconds {
		t.Errorf("got %+v", got)
	}
	w.logged("another writer", 0)
}

func TestADryRunCountsAReturningFunctionOnce(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "f", "other")
	w.restart(Config{All: true, DryRun: true, Store: newMemory()})
	w.tick(1)
	w.call("f", 100)
	w.run(20)
	w.Remove("f")
	for range 32 {
		w.tick(10)
	}
	w.deploy("f")
	w.run(2)
	if got := w.Status().DryRun.Requests; got != 100 {
		t.Errorf("%d requests of 100", got)
	}
}
