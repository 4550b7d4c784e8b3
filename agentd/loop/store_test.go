package loop

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

func (w *world) timer(name string, calls int) {
	for range calls {
		w.call(name, 1)
		for range 60 {
			w.tick(15)
		}
	}
}

func TestACrashKeepsWhatWasLearned(t *testing.T) {
	for _, keeps := range []bool{true, false} {
		w, store := newWorld(t, openfaastest.Standard, "thaw", "f"), newMemory()
		w.restart(Config{All: true, Store: store})
		w.timer("f", 16)
		if !keeps {
			store = newMemory()
		}
		w.restart(Config{All: true, Store: store})
		w.coldEvents = 0
		if w.timer("f", 3); (w.coldEvents == 0) != keeps {
			t.Errorf("with state %v, %d cold events", keeps, w.coldEvents)
		}
	}
}

func TestACrashUnderLoadKeepsTheReplicas(t *testing.T) {
	w, peak := atPeak(t, "thaw")
	w.restart(Config{All: true, Store: newMemory()})
	w.holds("f", peak, 90)
}

func TestStateThatThePolicyRefusesIsRejected(t *testing.T) {
	w, store := newWorld(t, openfaastest.Standard, "thaw", "f"), newMemory()
	store.saved["f"] = Saved{Learned: control.Learned{Scaler: []byte("damaged")}}
	w.restart(Config{All: true, Store: store})
	w.rates["f"] = 300
	if w.run(10); fmt.Sprint(store.rejected) != "[f]" || w.replicas("f") < 3 {
		t.Errorf("rejected %v, with %d replicas", store.rejected, w.replicas("f"))
	}
}

func TestSavesAreSpreadOverTicks(t *testing.T) {
	w, store := newWorld(t, openfaastest.Standard, "thaw"), newMemory()
	for i := range 5 * fewestSaves {
		w.deploy(fmt.Sprint("f", i))
		w.rates[fmt.Sprint("f", i)] = 1
	}
	w.restart(Config{All: true, Store: store})
	for range 8 {
		before := store.saves
		if w.tick(1); store.saves-before > fewestSaves {
			t.Fatalf("%d saves in a tick", store.saves-before)
		}
	}
	if len(store.saved) != 5*fewestSaves {
		t.Errorf("only %d functions were saved", len(store.saved))
	}
}

func TestThePeakMemoryAndALoweringOutlastARestart(t *testing.T) {
	s, store := lowered(t, 2, 0), newMemory()
	s.Store = store
	s.stop()
	if got := store.saved["shop"]; got.PeakMemory == 0 || got.LoweredFrom != deployed.MemoryBytes || got.LoweredTo != lessRoom.MemoryBytes {
		t.Errorf("saved %+v", got)
	}
}

func TestNothingIsSavedBeforeThereAreData(t *testing.T) {
	w, store := newWorld(t, openfaastest.Standard, "thaw", "f"), newMemory()
	w.restart(Config{All: true, Store: store})
	w.Intercept(openfaastest.Metrics, answer(http.StatusBadGateway, ""))
	w.tick(1)
	if w.stop(); store.saves > 0 {
		t.Errorf("saved %v", store.saved)
	}
}
