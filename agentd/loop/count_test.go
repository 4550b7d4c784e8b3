package loop

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

func TestAFailureFromJustBeforeZeroStrandsNothing(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "thaw:cold-cost=20s", "f", "other")
	for w.replicas("f") > 0 {
		w.tick(1)
	}
	w.Change("f", func(f *openfaastest.Function) { f.Failed++ })
	w.run(600)
	w.expect("other", 0)
}

func TestHandingOverEndsAContest(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "thaw", "f")
	for range 1800 { // the platform's autoscaler keeps 3 for 6 h
		w.set("f", 3)
		w.tick(6)
		w.tick(6)
	}
	w.deploy("f", theirMin, "1", theirMax, "1", openfaas.MinLabel, "0", openfaas.MaxLabel, "20", ManageLabel, "true")
	w.rates["f"] = 900
	w.run(120)
	s, _ := w.Loop.Function("f")
	if s.Replicas < 3 {
		t.Errorf("%d replicas, %s, for %v more", s.Replicas, s.State, (w.functions["f"].count.yield.retryAt - w.at).Duration())
	}
}

func TestARedeployWhileContestedRecovers(t *testing.T) {
	w, peak := atPeak(t, "thaw", theirMin, "1")
	w.set("f", peak+2) // one kubectl scale
	w.run(5)
	w.deploy("f", theirMin, "1", "v", "2")
	w.run(100)
	w.expect("f", peak)
}

func TestAStaleListingAfterZeroIsNoOtherWriter(t *testing.T) {
	w, on := newWorld(t, openfaastest.Standard, brief, "f", "z"), false
	w.set("z", 0)
	w.stale(&on)
	for w.replicas("f") > 0 {
		w.tick(1)
	}
	on = true
	w.tick(1)
	on = false
	w.run(2)
	w.rates["f"] = 900
	w.run(100)
	if s, _ := w.Loop.Function("f"); s.State != Managed {
		t.Errorf("%+v\n%s", s, &w.log)
	}
}

func TestStaleListingsOnARampAreNoLimit(t *testing.T) {
	w, on := newWorld(t, openfaastest.Standard, brief, "f"), true
	w.stale(&on)
	w.run(2)
	for i := range 12 {
		w.rates["f"] = 100 * (i + 2)
		w.tick(1)
	}
	w.logged("WARN", 0)
}

func TestAStaleListingHoldsUpNoRise(t *testing.T) {
	w, on := newWorld(t, openfaastest.Standard, brief, "f"), false
	w.Group.SetLag(30)
	w.leastLag = 30
	w.stale(&on)
	w.tick(1)
	w.rates["f"] = 300
	w.run(80)
	w.rates["f"] = 100
	for w.replicas("f") == 3 {
		w.tick(1)
	}
	on = true
	w.tick(1)
	on = false
	w.rates["f"] = 900
	w.run(20)
	w.expect("f", 9)
}

func TestARedeployRestoresNoFailedOrder(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief)
	w.deploy("f", theirMin, "1")
	w.rates["f"] = 10
	w.run(3)
	w.Intercept(openfaastest.Scale, answer(500, ""))
	w.call("f", 1900)
	w.run(10)
	w.Intercept(openfaastest.Scale, nil)
	for range 100 {
		w.tick(10)
	}
	w.expect("f", 1)
	w.deploy("f", theirMin, "1", "v", "2")
	w.tick(1)
	w.expect("f", 1)
}

func TestANewAnnotationIsARedeploy(t *testing.T) {
	w, peak := atPeak(t, "thaw", theirMin, "1")
	for i := range 2 {
		w.Change("f", func(f *openfaastest.Function) {
			f.Replicas = 1
			f.Annotations = map[string]string{"build": fmt.Sprint(i)}
		})
		w.run(60)
		w.expect("f", peak)
	}
}

func TestASlowAnswerAboutTheEditionHidesNoRequest(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "f")
	w.run(5)
	w.expect("f", 1)
	w.editionAt = 0
	w.Intercept(openfaastest.Info, func(to http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Change("f", func(f *openfaastest.Function) { f.InFlight = 1 })
		to.WriteHeader(http.StatusGatewayTimeout)
	})
	w.tick(1)
	w.expect("f", 1)
}

func TestLateMetricsMakeNoFalseAlarm(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "keepalive:idle=1s", "f")
	w.Demand = &late{Source: w.Demand, by: 20}
	w.Change("f", func(f *openfaastest.Function) { f.Served = 1 })
	w.tick(1)
	w.Change("f", func(f *openfaastest.Function) { f.Failed++ })
	for range 5 {
		w.run(60)
		w.expect("f", 0)
		w.call("f", 1)
		w.holds("f", 1, 20)
	}
	w.logged("WARN", 0)
}

func TestDoubtOutlastsItsCause(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "f")
	source := &late{Source: w.Demand, doubt: "one gateway cannot be read"}
	w.Demand = source
	w.holds("f", 1, 100)
	source.doubt = ""
	w.holds("f", 1, 60)
	w.run(10)
	w.expect("f", 0)
}

func TestReplicasThatAreNeverReadyAreReleasedInTheEnd(t *testing.T) {
	w, _ := atPeak(t, brief)
	w.Change("f", func(f *openfaastest.Function) { f.Ready = 0 })
	for range 100 {
		w.at += 10
		_, _ = w.Step(t.Context(), w.at)
	}
	w.expect("f", 0)
}
