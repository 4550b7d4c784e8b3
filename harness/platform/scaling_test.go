package platform

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/runtimes"
)

func TestSimultaneousRequestsAtZeroShareOneStart(t *testing.T) {
	g := newRig(t, atZero)
	g.deploy("")
	for i, event := range []string{"1", "2"} {
		resume := g.holdStarts()
		answers := g.callMany(50, "")
		g.awaitHeld(50)
		g.advance(1500 * time.Millisecond)
		resume()
		for _, got := range answers() {
			if g.expect(got, 200); got.body != "input" || got.Get(HeaderColdEvent) != event || got.Get(HeaderColdWait) != "1.5" {
				t.Fatalf("cold event %s: got %q with %v", event, got.body, got.Header)
			}
		}
		if got := g.call(""); got.Get(HeaderColdEvent) != "" || len(g.entered(Starting)) != i+1 {
			t.Fatalf("after %d starts, a warm request has %v", len(g.entered(Starting)), got.Header)
		}
		g.scaleTo(0)
		g.awaitQuiet()
	}
}

func TestWakingStartsTheMinimum(t *testing.T) {
	g := newRig(t, atZero)
	g.deploy(`,"labels":{"com.openfaas.scale.min":"3"}`)
	g.expect(g.call(""), 200)
	g.awaitQuiet()
	if status := g.describe(); status.Replicas != 3 || status.AvailableReplicas != 3 {
		t.Errorf("%d of %d replicas are ready, want 3 of 3", status.AvailableReplicas, status.Replicas)
	}
}

func TestScaleToZeroKeepsHeldRequests(t *testing.T) {
	g := newRig(t, atZero)
	g.deploy("")
	resume := g.holdStarts()
	answers := g.callMany(5, "")
	g.awaitHeld(5)
	g.scaleTo(0)
	resume()
	for _, got := range answers() {
		g.expect(got, 200)
	}
}

func TestABurstDuringAnyScalingLosesNoRequest(t *testing.T) {
	g := newRig(t)
	g.deploy("")
	rapid.Check(t, func(t *rapid.T) {
		counts := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 4).Draw(t, "replicas")
		var bursts []func() []answer
		for _, replicas := range append(counts, 0) {
			bursts = append(bursts, g.callMany(3, ""))
			g.scaleTo(replicas)
		}
		for _, answers := range bursts {
			for _, got := range answers() {
				if got.code != 200 || got.body != "input" {
					t.Fatalf("got %d %q", got.code, got.body)
				}
			}
		}
		g.awaitQuiet()
	})
}

func TestALongRequestSurvivesScaleToZero(t *testing.T) {
	g := newRig(t)
	g.deploy("")
	long := g.callMany(1, "/block")
	g.awaitBlocked(1)
	g.scaleTo(0)
	g.awaitState(Draining)

	got := g.expect(g.call(""), 200)
	if got.Get(HeaderReplica) != "f-2" || got.Get(HeaderColdEvent) == "" || len(g.entered(Gone)) > 0 {
		t.Errorf("during the drain a request had %v, and these were gone: %v", got.Header, g.entered(Gone))
	}
	g.unblock()
	g.expect(long()[0], 200)
	g.awaitState(Gone)
}

func TestADeadReplicaIsReplaced(t *testing.T) {
	g := newRig(t)
	g.deploy("")
	first := g.expect(g.call(""), 200).Get(HeaderReplica)
	g.runtime.Kill(first)
	if got := g.expect(g.call(""), 200); got.body != "input" || got.Get(HeaderReplica) == first {
		t.Errorf("got %q from %s", got.body, got.Get(HeaderReplica))
	}
	if gone := g.entered(Gone); len(gone) != 1 || gone[0].Cause == nil {
		t.Errorf("want one death with a cause, got %v", gone)
	}
}

// deafRuntime gives the first replica an address at which nothing listens, as if it had just died.
type deafRuntime struct {
	runtimes.Runtime
	runtimes.Watcher
	address string
}

func (d *deafRuntime) Deploy(ctx context.Context, spec runtimes.Spec, watcher runtimes.Watcher) (runtimes.Function, error) {
	d.Watcher = watcher
	return d.Runtime.Deploy(ctx, spec, d)
}

func (d *deafRuntime) Ready(replica, address string) {
	if replica == "f-1" {
		address = d.address
	}
	d.Watcher.Ready(replica, address)
}

func TestARefusedRequestGoesToAnotherReplica(t *testing.T) {
	// The client's end of a connection keeps a port to itself without listening on it.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	g := newRig(t, func(c *Config) { c.Runtime = &deafRuntime{Runtime: c.Runtime, address: conn.LocalAddr().String()} })
	g.deploy("")
	g.awaitQuiet()
	answers := g.callMany(1, "")
	g.awaitHeld(1)
	g.scaleTo(2)
	if got := g.expect(answers()[0], 200); got.body != "input" || got.Get(HeaderReplica) != "f-2" || got.Get(HeaderColdEvent) == "" {
		t.Errorf("got %q with %v", got.body, got.Header)
	}
	g.expectMetrics(`gateway_function_invocation_started{function_name="f.openfaas-fn"} 1`)
}

func TestAFailedStartAnswersHeldRequestsWithItsCause(t *testing.T) {
	for _, least := range []string{"1", "3"} {
		g := newRig(t, atZero)
		g.deploy(`,"image":"crash","labels":{"com.openfaas.scale.min":"` + least + `"}`)
		if got := g.expect(g.call(""), 503); !strings.Contains(got.body, "exit status 1") || got.Get(HeaderColdEvent) != "1" {
			t.Errorf("got %q with %v", got.body, got.Header)
		}
	}
}

func TestRequestsGoToTheLeastBusyReplicaAndRotate(t *testing.T) {
	g := newRig(t)
	g.deploy(`,"labels":{"com.openfaas.scale.min":"3"}`)
	g.awaitQuiet()
	long := g.callMany(1, "/block")
	g.awaitBlocked(1)
	served := map[string]int{}
	for range 10 {
		served[g.expect(g.call(""), 200).Get(HeaderReplica)]++
	}
	g.unblock()
	want := map[string]int{"f-1": 5, "f-2": 5, "f-3": 5}
	delete(want, long()[0].Get(HeaderReplica))
	if diff := cmp.Diff(want, served); diff != "" {
		t.Error(diff)
	}
}

func TestMaxInflight(t *testing.T) {
	g := newRig(t)
	g.deploy(`,"envVars":{"max_inflight":"2"},"labels":{"com.openfaas.scale.min":"2"}`)
	g.awaitQuiet()
	answers := g.callMany(4, "/block")
	g.awaitBlocked(4)
	if got := g.expect(g.call(""), 429); got.Get(HeaderAhead) != "2" || got.Get(HeaderReplica) != "" {
		t.Errorf("the refusal has %v", got.Header)
	}
	g.unblock()
	ahead := map[string]int{}
	for _, got := range answers() {
		ahead[g.expect(got, 200).Get(HeaderAhead)]++
	}
	if diff := cmp.Diff(map[string]int{"": 2, "1": 2}, ahead); diff != "" {
		t.Error(diff)
	}
	g.expect(g.call(""), 200)
}

func TestUpdateReplacesReplicasWithoutLosingRequests(t *testing.T) {
	g := newRig(t)
	g.deploy("")
	g.scaleTo(2)
	g.awaitQuiet()

	var stop atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer stop.Store(true)
	load.Go(func() {
		for !stop.Load() {
			if got := g.call(""); got.code != 200 || got.Get(HeaderColdEvent) != "" {
				t.Errorf("got %d %q with %v", got.code, got.body, got.Header)
			}
		}
	})
	g.expect(g.send("PUT", "/system/functions", `{"service":"f","image":"two"}`), 202)
	g.awaitQuiet()
	if gone, status := len(g.entered(Gone)), g.describe(); gone != 2 || status.AvailableReplicas != 2 || g.call("").Get("Image") != "two" {
		t.Errorf("once quiet, %d old replicas were gone, with status %+v", gone, status)
	}
}

func TestUpdateOfLimitsKeepsReplicas(t *testing.T) {
	g := newRig(t)
	g.deploy(`,"limits":{"memory":"64Mi"}`)
	g.awaitQuiet()
	g.expect(g.send("PUT", "/system/functions", `{"service":"f","image":"one","limits":{"memory":"128Mi"}}`), 202)
	g.expect(g.send("PUT", "/system/functions", `{"service":"f","image":"missing"}`), 400)
	g.awaitQuiet()
	if status := g.describe(); status.Image != "one" || status.Limits.Memory != "128Mi" {
		t.Errorf("status is %+v", status)
	}
	g.scaleTo(0)
	g.awaitQuiet()
	if gone := g.entered(Gone); len(gone) != 1 || gone[0].Limits.MemoryBytes != 128<<20 {
		t.Errorf("want one resized replica, got %v", gone)
	}
}

func TestActivity(t *testing.T) {
	g := newRig(t, atZero)
	g.deploy("")
	quiet, before := g.Activity()
	g.scrape()
	g.describe()
	if _, after := g.Activity(); !quiet || after != before {
		t.Fatalf("at rest: quiet is %v, and changes went from %d to %d", quiet, before, after)
	}
	expectBusyUntil := func(what string, end func()) {
		t.Helper()
		quiet, changes := g.Activity()
		if quiet || changes <= before {
			t.Fatalf("%s: quiet is %v, and changes went from %d to %d", what, quiet, before, changes)
		}
		end()
		g.awaitQuiet()
		_, before = g.Activity()
	}
	resume := g.holdStarts()
	g.scaleTo(1)
	expectBusyUntil("starting", resume)
	answers := g.callMany(1, "/block")
	g.awaitBlocked(1)
	expectBusyUntil("serving", g.unblock)
	answers()
}

func TestRemoveDrainsAndAnswersHeldRequests(t *testing.T) {
	g := newRig(t)
	g.deploy("")
	long := g.callMany(1, "/block")
	g.awaitBlocked(1)
	g.scaleTo(0)
	g.awaitState(Draining)
	resume := g.holdStarts()
	held := g.callMany(1, "")
	g.awaitHeld(1)

	removed := make(chan answer)
	go func() { removed <- g.send("DELETE", "/system/functions", `{"functionName":"f"}`) }()
	g.expect(held()[0], 503)
	g.expect(g.call(""), 404)
	resume()
	g.unblock()
	g.expect(long()[0], 200)
	g.expect(<-removed, 202)
	if quiet, _ := g.Activity(); !quiet || g.runtime.Running() != 0 || g.scrape() != "" {
		t.Errorf("quiet is %v, with %d replicas and these metrics:\n%s", quiet, g.runtime.Running(), g.scrape())
	}
}

func TestCloseDrainsUntilItsContextEnds(t *testing.T) {
	for _, patient := range []bool{true, false} {
		g := newRig(t)
		g.deploy("")
		long := g.callMany(1, "/block")
		g.awaitBlocked(1)

		ctx, cancel := context.WithCancel(t.Context())
		closed := make(chan error)
		go func() { closed <- g.Close(ctx) }()
		g.await("the gateway to stop listening", func() bool { return g.send("GET", "/healthz", "").code == 0 })
		if patient {
			g.unblock()
		} else {
			cancel()
		}
		err, got := <-closed, long()[0]
		cancel()
		if err != nil || (got.code == http.StatusOK) != patient || g.runtime.Running() != 0 {
			t.Errorf("patient %v: error %v, answer %d, %d replicas left", patient, err, got.code, g.runtime.Running())
		}

		next := newRig(t, func(c *Config) { c.Runtime = g.runtime })
		next.deploy("")
		next.expect(next.call(""), 200)
	}
}
