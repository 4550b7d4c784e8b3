package loop

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

// rewriting changes the gateway's own page.
func rewriting(pattern, replacement string) openfaastest.Intercept {
	return func(to http.ResponseWriter, r *http.Request, usual http.Handler) {
		page := httptest.NewRecorder()
		usual.ServeHTTP(page, r)
		_, _ = to.Write(regexp.MustCompile(pattern).ReplaceAll(page.Body.Bytes(), []byte(replacement)))
	}
}

// atPeak has a function that needs several replicas.
func atPeak(t *testing.T, spec string, labels ...string) (w *world, peak int) {
	w = newWorld(t, openfaastest.Standard, spec, "other")
	w.deploy("f", labels...)
	w.rates["f"] = 300
	w.run(40)
	if peak = w.replicas("f"); peak < 3 {
		t.Fatalf("only %d replicas:\n%s", peak, &w.log)
	}
	return w, peak
}

func (w *world) holds(name string, replicas, ticks int) {
	w.t.Helper()
	for range ticks {
		w.tick(1)
		w.expect(name, replicas)
	}
}

func TestBadMetricsNeverCauseAScaleDown(t *testing.T) {
	for name, fault := range map[string]openfaastest.Intercept{
		"absent":            answer(http.StatusNotFound, ""),
		"empty":             answer(http.StatusOK, ""),
		"another program's": answer(http.StatusOK, "go_goroutines 4\n"),
		"NaN":               rewriting(`(?m)^(gateway_function_invocation_started.*) \d+$`, "$1 NaN"),
		"without it":        rewriting(`(?m)^.*"f\.openfaas-fn".*\n`, ""),
		"stale":             rewriting(`(?m)^(gateway_.* \S+)$`, "$1 1600000000000"),
	} {
		t.Run(name, func(t *testing.T) {
			w, peak := atPeak(t, brief)
			w.Intercept(openfaastest.Metrics, fault)
			w.holds("f", peak, 90)
			if status, _ := w.Loop.Function("f"); status.State != Blind && w.Status().Problem == "" {
				t.Errorf("nothing was reported: %+v", status)
			}
			w.Intercept(openfaastest.Metrics, nil)
			clear(w.rates)
			w.run(200)
			w.expect("f", 0)
		})
	}
}

func TestMetricsThatIgnoreTheReplicaCountAreStale(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "keepalive:idle=1m", "f")
	w.Intercept(openfaastest.Metrics, rewriting(`(?m)^(gateway_service_count.*) \d+$`, "$1 7"))
	w.holds("f", 1, 120)
	w.expectState("f", Blind)
	w.logged("stale", 1)
}

func TestAGatewayRestartShowsNoSpikeAndNoHole(t *testing.T) {
	w, peak := atPeak(t, "thaw")
	before := w.Status().Totals.Requests
	w.Restart()
	w.holds("f", peak, 60)
	if got := w.Status().Totals.Requests - before; got != 60*300 {
		t.Errorf("counted %d requests", got)
	}
}

func TestNeverZeroWithARequestInFlightOrWaiting(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "busy", "waking")
	w.Change("busy", func(f *openfaastest.Function) { f.InFlight = 1 })
	w.run(10)
	w.expect("waking", 0)
	w.Change("waking", func(f *openfaastest.Function) { f.Replicas, f.Ready = 1, 0 })
	w.MemoryBudget = 1
	for range 120 {
		w.at++
		_, _ = w.Step(t.Context(), w.at)
		w.expect("busy", 1)
		w.expect("waking", 1)
	}
}

func TestARedeployAtPeakRecoversWithinATick(t *testing.T) {
	for name, redeploy := range map[string]func(*world){
		"the same":   func(w *world) { w.deploy("f", theirMin, "1") },
		"new labels": func(w *world) { w.deploy("f", theirMin, "1", theirMax, "30") },
		"removed first": func(w *world) {
			w.Remove("f")
			w.tick(1)
			w.deploy("f", theirMin, "1")
		},
		"with no metrics": func(w *world) {
			w.Intercept(openfaastest.Metrics, answer(http.StatusBadGateway, ""))
			w.deploy("f", theirMin, "1", "version", "2")
		},
	} {
		for _, spec := range []string{"thaw", "openfaas-rps", "knative:target=10"} {
			t.Run(name+"/"+spec, func(t *testing.T) {
				w, peak := atPeak(t, spec, theirMin, "1")
				redeploy(w)
				w.expect("f", 1)
				for range 60 {
					if w.tick(1); w.replicas("f") < peak {
						t.Fatalf("%d replicas of %d:\n%s", w.replicas("f"), peak, &w.log)
					}
				}
				w.logged("leaves it alone", 0)
			})
		}
	}
}

func TestFunctionsThatHaveGoneAreSavedAndForgotten(t *testing.T) {
	w, store := newWorld(t, openfaastest.Standard, "thaw"), newMemory()
	w.restart(Config{All: true, Store: store})
	for i := range 200 {
		w.deploy(fmt.Sprint("f", i))
		w.tick(10)
		w.Remove(fmt.Sprint("f", i))
	}
	w.tick(10)
	if len(w.functions) > int(keepGone/10)+1 || len(store.saved) != 200 || len(w.Functions(false)) != 0 {
		t.Errorf("%d remembered, %d saved, %d shown", len(w.functions), len(store.saved), len(w.Functions(false)))
	}
}

func TestAnotherWriterIsReportedAndNotFought(t *testing.T) {
	for name, rival := range map[string]func(w *world){
		"keeps three": func(w *world) { w.set("f", 3) },
		"keeps one":   func(w *world) { w.set("f", max(w.replicas("f"), 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, openfaastest.Standard, brief, "f", "other")
			contested := 0
			for second := range 900 {
				if w.tick(1); second%15 == 0 {
					rival(w)
				}
				contested += w.Status().States[Contested]
			}
			if scales := w.Gateway.Function("f").Scales; scales > 6 || contested < 750 {
				t.Errorf("%d scale calls:\n%s", scales, &w.log)
			}
			w.expectState("other", Managed)
			if !strings.Contains(w.log.String(), "another writer") {
				t.Errorf("not reported:\n%s", &w.log)
			}
			for range 200 {
				w.tick(10)
			}
			w.expect("f", 0)
		})
	}
}

func TestItsOwnOrdersAndWakesAreNoOtherWriter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, openfaastest.Standard, rapid.SampledFrom([]string{"keepalive:idle=1s", brief, "thaw:cold-cost=10s"}).Draw(t, "spec"), "f")
		for _, calls := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 1, 500}), 40, 40).Draw(t, "calls") {
			w.call("f", calls)
			w.tick(1)
		}
		w.logged("WARN", 0)
		if got := w.Status().Totals.ColdEvents; got != int64(w.coldEvents) {
			t.Fatalf("inferred %d cold events of %d", got, w.coldEvents)
		}
	})
}

func TestWorksWithinAnEditionsLimits(t *testing.T) {
	for _, c := range []struct {
		name         string
		edition      openfaastest.Edition
		prepare      func(*world)
		most, scales int
	}{
		{"Community", openfaastest.Community, func(*world) {}, 5, 2},
		{"faasd", openfaastest.Faasd, func(*world) {}, 1, 0},
		{"an unknown edition that clamps", openfaastest.Community, hidden, 5, 8},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, c.edition, brief, "f", "idle")
			c.prepare(w)
			w.rates["f"] = 900
			w.run(60)
			w.expect("f", c.most)
			clear(w.rates)
			w.run(400)
			w.expect("f", 1)
			w.logged("does not allow zero", 1)
			w.logged("another writer", 0)
			status, _ := w.Loop.Function("idle")
			if scales := w.Gateway.Function("f").Scales; scales > c.scales || status.ColdEvents > 0 || !strings.Contains(status.Reason, "no fewer") {
				t.Errorf("%d scale calls, %+v:\n%s", scales, status, &w.log)
			}
		})
	}
}

func TestARefusalOfZeroIsALimit(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "f")
	calls := w.counting(openfaastest.Scale, answer(http.StatusBadRequest, ""))
	w.run(300)
	w.logged("does not allow zero", 1)
	if calls.Load() != 1 {
		t.Errorf("asked %d times", calls.Load())
	}
	w.Intercept(openfaastest.Scale, nil)
	w.tick(firstLimit)
	w.run(70)
	w.expect("f", 0)
}

func TestLeavesNothingAtZeroBehindAGatewayThatDoesNotWake(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "f", "other")
	w.run(10)
	w.expect("other", 0)
	w.Change("f", func(f *openfaastest.Function) { f.Failed++ })
	w.run(3)
	w.holds("f", 1, 60)
	w.expect("other", 1)
	w.logged("scale_from_zero", 1)
}

func TestBacksOffAndRecoversAlone(t *testing.T) {
	for _, code := range []int{http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusGatewayTimeout} {
		for _, call := range []string{openfaastest.List, openfaastest.Metrics, openfaastest.Scale} {
			t.Run(fmt.Sprint(code, call), func(t *testing.T) {
				w := newWorld(t, openfaastest.Standard, brief, "f")
				w.tick(1)
				calls := w.counting(call, answer(code, ""))
				w.rates["f"] = 300
				w.run(120)
				w.logged("WARN", 1)
				if calls.Load() < 5 || calls.Load() > 16 {
					t.Errorf("%d calls in two minutes", calls.Load())
				}
				w.Intercept(call, nil)
				w.run(160)
				w.expect("f", 3)
				w.expectState("f", Managed)
			})
		}
	}
}

func TestObeysRetryAfter(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "f")
	calls := w.counting(openfaastest.List, func(to http.ResponseWriter, _ *http.Request, _ http.Handler) {
		to.Header().Set("Retry-After", "30")
		to.WriteHeader(http.StatusTooManyRequests)
	})
	if w.run(60); calls.Load() != 2 {
		t.Errorf("%d calls", calls.Load())
	}
}

func TestAHungCallHoldsUpNoOtherFunction(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "hung", "other")
	held, release := context.WithCancel(t.Context())
	arrived := make(chan struct{}, 100)
	w.Intercept(openfaastest.Scale, func(to http.ResponseWriter, r *http.Request, usual http.Handler) {
		usual.ServeHTTP(httptest.NewRecorder(), r)
		if arrived <- struct{}{}; r.PathValue("name") == "hung" {
			<-held.Done()
		}
		to.WriteHeader(http.StatusAccepted)
	})
	w.tick(1)
	w.Patience, w.rates["hung"] = time.Millisecond, 300
	w.tick(1)
	<-arrived
	w.Patience, w.rates["other"] = time.Minute, 200
	w.run(5)
	w.expect("other", 2)
	release()
	for w.orders > 0 {
		w.tick(1)
	}
	w.logged("WARN", 0)
	if scales := w.Gateway.Function("hung").Scales; scales != 1 {
		t.Errorf("%d calls for the hung function", scales)
	}
}

func TestAnOrderWhoseAnswerIsLostIsStillItsOwn(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "f")
	w.Intercept(openfaastest.Scale, func(to http.ResponseWriter, r *http.Request, usual http.Handler) {
		usual.ServeHTTP(httptest.NewRecorder(), r)
		to.WriteHeader(http.StatusGatewayTimeout)
	})
	w.rates["f"] = 300
	w.run(5)
	w.expect("f", 3)
	w.logged("another writer", 0)
	w.expectState("f", Managed)
}

func TestTheClockJumpsOrTheMachineSleeps(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, kind := range catalog.With() {
		if kind.Bound || kind.Needs != (policy.Needs{}) || kind.Name == "platform" {
			continue
		}
		for name, c := range map[string]struct{ jump, asleep time.Duration }{
			"back": {-time.Hour, 0}, "a little back": {-2 * time.Second, 0}, "forward": {10 * year, 0}, "asleep": {time.Hour, time.Hour},
		} {
			t.Run(kind.Name+"/"+name, func(t *testing.T) {
				w := newWorld(t, openfaastest.Standard, kind.Name, "f")
				w.rates["f"] = 1200
				for range 30 {
					w.tick(10)
				}
				w.run(70)
				peak, wall := w.replicas("f"), w.at.Instant().Add(c.jump)
				w.call("f", w.rates["f"]*int(c.asleep.Seconds()))
				for range 70 {
					wall = wall.Add(time.Second)
					if now, due := w.tickAt(wall); due {
						w.at = now - 1
						w.tick(1)
					}
					if got := w.replicas("f"); got != peak || peak < 2 {
						t.Fatalf("%d replicas, from %d:\n%s", got, peak, &w.log)
					}
				}
			})
		}
	}
}

func TestTicksReturnToAClockThatIsPutRight(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief)
	start := w.at
	for i, off := range []time.Duration{0, -time.Hour, -time.Hour, 0} {
		want := start + policy.Time(i)
		if w.now, _ = w.tickAt(want.Instant().Add(off)); w.now != want {
			t.Errorf("tick %d is %d s off", i, w.now-want)
		}
	}
}

func TestOneUnreadableStatusStopsNoOtherFunction(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "odd", "f")
	w.Change("odd", func(f *openfaastest.Function) { f.Extra = map[string]any{"createdAt": "yesterday"} })
	w.run(10)
	w.expect("f", 0)
	w.expect("odd", 1)
	w.logged("left alone", 1)
}
