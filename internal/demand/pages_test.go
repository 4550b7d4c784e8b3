package demand

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/need"
)

// eitherKind runs a test for a real gateway and for one that, like the embedded platform, gives no time of birth.
func eitherKind(t *testing.T, test func(t *testing.T, gateway func(age time.Duration) *fake)) {
	t.Run("real", func(t *testing.T) { test(t, func(age time.Duration) *fake { return newFake(age, f, g) }) })
	t.Run("embedded", func(t *testing.T) { test(t, func(time.Duration) *fake { return newEmbedded(f, g) }) })
}

func TestReplicasAreSummed(t *testing.T) {
	eitherKind(t, func(t *testing.T, gateway func(time.Duration) *fake) {
		a, b := gateway(time.Hour), gateway(2*time.Hour)
		r := readerOf(t, a, b)
		r.expect(0)
		a.call(f, 3)
		b.call(f, 3)
		r.expect(6)
		a.answer(f, 429, 1)
		b.answer(f, 500, 2)
		b.start(f, 4)
		want := Function{Started: 7, Finished: 3, Errors: 3, Refused: 1, Busy: 0.75, InFlight: 4, Replicas: 2}
		if got := r.expect(7); got.Functions[f] != want || got.Functions[g] != (Function{Replicas: 2}) || len(got.Functions) != 2 || got.Lag != 0 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestARestartShowsNoSpikeAndNoHole(t *testing.T) {
	eitherKind(t, func(t *testing.T, gateway func(time.Duration) *fake) {
		a, b := gateway(time.Hour), gateway(2*time.Hour)
		a.call(f, 1_000_000)
		a.call(g, 2)
		a.start(f, 9)
		b.start(g, 1)
		b.call(f, 5000)
		r := readerOf(t, a, b)
		a.restart()
		a.call(f, 7)
		a.call(g, 3)
		b.call(f, 1)
		if got := r.expect(8); got.Functions[f].InFlight != 0 || got.Functions[g].Started != 3 || got.Functions[g].InFlight != 1 {
			t.Errorf("got %+v", got)
		}
		a.call(f, 2)
		r.expect(2)
	})
}

func TestARestartIsSeenThoughNoCounterIsLower(t *testing.T) {
	a := newFake(time.Hour, f)
	a.call(f, 500)
	r := readerOf(t, a)
	for _, calls := range []int{500, 800} {
		a.restart()
		a.call(f, calls)
		r.expect(int64(calls))
	}
}

func TestARestartedGatewayThatHasYetToPollItsFunctions(t *testing.T) {
	a := newFake(time.Hour, f, g)
	a.call(f, 4)
	r := readerOf(t, a)
	a.restart()
	a.forget(f)
	a.forget(g)
	if got, err := r.try(); err == nil {
		t.Errorf("got %+v", got)
	}
	a.call(f, 4)
	if got := r.expect(4); got.Functions[f].Replicas != Unknown || len(got.Functions) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestACorrectedClockIsNoRestart(t *testing.T) {
	a := newFake(time.Hour, f)
	a.call(f, 5000)
	r := readerOf(t, a)
	for _, shift := range []float64{1, -1} {
		a.change(func() { a.born += shift })
		a.call(f, 3)
		r.expect(3)
	}
}

func TestAFunctionIsRemovedAndDeployedAgain(t *testing.T) {
	t.Run("a real gateway keeps its counters", func(t *testing.T) {
		a := newFake(time.Hour, f, g)
		a.call(f, 50)
		r := readerOf(t, a)
		a.change(func() { a.functions[f].deployed = false })
		if got := r.expect(0).Functions[f]; got.Replicas != Unknown {
			t.Errorf("got %+v", got)
		}
		a.deploy(f)
		a.call(f, 1)
		r.expect(1)
	})
	eitherKind(t, func(t *testing.T, gateway func(time.Duration) *fake) {
		a := gateway(time.Hour)
		a.call(f, 3)
		a.call(g, 6)
		r := readerOf(t, a)
		a.forget(f)
		if got, known := r.tick().Functions[f]; known {
			t.Errorf("got %+v", got)
		}
		for _, calls := range []int{5, 2} {
			a.forget(f)
			a.deploy(f)
			a.call(f, calls)
			if got := r.expect(int64(calls)).Functions[g]; got.Started != 0 {
				t.Errorf("the other function has %+v", got)
			}
		}
	})
}

func TestBadMetricsAreNeverZeroLoad(t *testing.T) {
	type handler = func(w http.ResponseWriter, r *http.Request, page string)
	edited := func(edit func(string) string) handler {
		return func(w http.ResponseWriter, _ *http.Request, page string) { fmt.Fprint(w, edit(page)) }
	}
	replaced := func(pattern, with string) handler {
		return edited(func(page string) string { return regexp.MustCompile(pattern).ReplaceAllString(page, with) })
	}
	eitherKind(t, func(t *testing.T, gateway func(time.Duration) *fake) {
		for name, instead := range map[string]handler{
			"absent": func(w http.ResponseWriter, r *http.Request, _ string) { http.NotFound(w, r) },
			"a redirect": func(w http.ResponseWriter, r *http.Request, _ string) {
				http.Redirect(w, r, "/login", http.StatusFound)
			},
			"empty":               edited(func(string) string { return "" }),
			"a web page":          edited(func(string) string { return "<html>\n</html>\n" }),
			"another's":           edited(func(string) string { return "go_goroutines 4\nprocess_start_time_seconds 5\n" }),
			"cut in a number":     replaced(`(?s)(_total\{[^\n]*\d)\d\n.*`, "$1"),
			"cut before a family": replaced(`(?s)# TYPE gateway_service_count.*`, ""),
			"no starts":           replaced(`gateway_function_invocation_started\{.*\n`, ""),
			"no ends":             replaced(`gateway_function_invocation_total\{.*\n`, ""),
			"NaN":                 replaced(`(_started\{.*) \d+`, "$1 NaN"),
			"negative":            replaced(`(_total\{code.*f\.open.*) \d+`, "$1 -1"),
			"infinite":            replaced(`(_sum\{.*) \S+\n`, "$1 +Inf\n"),
			"not a number":        replaced(`(_started\{.*) \d+`, "$1 many"),
			"old samples":         replaced(`(?m)^(gateway_.*)$`, fmt.Sprint("$1 ", time.Now().Add(-time.Hour).UnixMilli())),
			"from a cache": func(w http.ResponseWriter, _ *http.Request, page string) {
				w.Header().Set("Age", "60")
				fmt.Fprint(w, page)
			},
			"shorter than promised": func(w http.ResponseWriter, _ *http.Request, page string) {
				w.Header().Set("Content-Length", strconv.Itoa(len(page)+1))
				fmt.Fprint(w, page)
			},
		} {
			t.Run(name, func(t *testing.T) {
				a := gateway(time.Hour)
				a.call(f, 5000)
				r := readerOf(t, a)
				a.misbehave(instead)
				for range 3 {
					a.call(f, 10)
					if got, err := r.try(); err == nil && got.Doubt == "" && got.Functions[f] != (Function{}) {
						t.Fatalf("got %+v", got)
					}
				}
				a.misbehave(nil)
				var calls int64
				for range 5 {
					calls += r.tick().Functions[f].Started
				}
				if r.expect(0); calls != 30 {
					t.Errorf("%d of the 30 calls were counted", calls)
				}
			})
		}
	})
}

func TestACopyIsStaleUnlessItIsTheEmbeddedPlatforms(t *testing.T) {
	for gateway, stale := range map[*fake]bool{newFake(time.Hour, f): true, newEmbedded(f): false} {
		copied := gateway.page()
		gateway.edit(func(string) string { return copied })
		if _, err := readerOf(t, gateway).try(); errors.Is(err, errFrozen) != stale || !stale && err != nil {
			t.Errorf("born at %v: got %v", gateway.born, err)
		}
	}
}

func TestAFunctionThatWasNaNAtFirstShowsNoSpike(t *testing.T) {
	a := newFake(time.Hour, f, g)
	a.call(f, 5000)
	a.edit(func(page string) string { return strings.ReplaceAll(page, " 5000\n", " NaN\n") })
	r := readerOf(t, a)
	a.misbehave(nil)
	if got, known := r.tick().Functions[f]; known {
		t.Errorf("got %+v", got)
	}
	a.call(f, 1)
	r.expect(1)
}

func TestWhatAnUnreadReplicaCountedComesAtItsOwnPace(t *testing.T) {
	a, b := newFake(time.Hour, f), newFake(2*time.Hour, f)
	r := readerOf(t, a, b)
	b.fail()
	for range 9 {
		a.call(f, 1)
		b.call(f, 20)
		if got := r.tick(); got.Functions[f].Started != 1 || !strings.Contains(got.Doubt, "502") {
			t.Fatalf("got %+v", got)
		}
	}
	b.misbehave(nil)
	b.call(f, 20)
	for range 10 {
		r.expect(20)
	}
	r.expect(0)
}

func TestAfterAnErrorOneSampleCoversItAll(t *testing.T) {
	a := newFake(time.Hour, f)
	r := readerOf(t, a)
	a.fail()
	a.call(f, 5000)
	if _, err := r.try(); err == nil {
		t.Fatal("no error")
	}
	a.misbehave(nil)
	r.now += 3600
	r.expect(5000)
}

func TestAHungReplicaDoesNotHoldUpTheTick(t *testing.T) {
	a, b := newFake(time.Hour, f), newFake(2*time.Hour, f)
	r := readerOf(t, a, b)
	release := make(chan struct{})
	b.misbehave(func(w http.ResponseWriter, _ *http.Request, page string) {
		<-release
		fmt.Fprint(w, page)
	})
	pages := r.source.(*Pages)
	pages.patience = time.Millisecond
	for range 3 {
		a.call(f, 2)
		b.call(f, 1)
		if got := r.tick(); got.Functions[f].Started != 2 || got.Doubt == "" {
			t.Errorf("got %+v", got)
		}
	}
	close(release)
	pages.patience = time.Minute
	var calls int64
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		got := r.tick()
		if calls += got.Functions[f].Started; calls == 3 && got.Doubt == "" {
			return
		}
	}
	t.Errorf("it did not recover, and %d of its 3 calls were counted", calls)
}

func TestACancelledReadEndsAndLosesNothing(t *testing.T) {
	a := newFake(time.Hour, f)
	r := readerOf(t, a)
	ctx, cancel := context.WithCancel(t.Context())
	a.call(f, 2)
	a.misbehave(func(_ http.ResponseWriter, request *http.Request, _ string) {
		cancel()
		<-request.Context().Done()
	})
	if _, err := r.source.Read(ctx, r.now); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	a.misbehave(nil)
	r.expect(2)
}

func TestALoadBalancerIsNotTakenForRestarts(t *testing.T) {
	eitherKind(t, func(t *testing.T, gateway func(time.Duration) *fake) {
		replicas := []*fake{gateway(2 * time.Hour), gateway(time.Hour), gateway(3 * time.Hour)}
		for i, calls := range []int{900_000, 300_000, 600_000} {
			replicas[i].call(f, calls)
		}
		var turn, among atomic.Int32
		among.Store(3)
		r := readerOf(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			replicas[(turn.Add(1)-1)%among.Load()].ServeHTTP(w, request)
		}))
		for tick := range 20 {
			for _, replica := range replicas {
				replica.call(f, 10)
			}
			got := r.tick()
			if calls := got.Functions[f].Started; calls > 30 || got.Doubt == "" || tick > 6 && (calls != 30 || !strings.Contains(got.Doubt, "--metrics for each replica")) {
				t.Fatalf("tick %d: got %+v", tick, got)
			}
		}
		among.Store(1)
		for range alternatingReadings + 1 {
			r.tick()
		}
		r.expect(0)
	})
}

func TestABalancerOfConnectionsIsFoundOut(t *testing.T) {
	replicas := []*fake{newFake(time.Hour, f), newFake(2*time.Hour, f)}
	var connections atomic.Int32
	var last atomic.Value
	r := readerOf(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if last.Swap(request.RemoteAddr) != request.RemoteAddr {
			connections.Add(1)
		}
		replicas[connections.Load()%2].ServeHTTP(w, request)
	}))
	for range 4 {
		r.tick()
	}
	if got := r.tick(); !strings.Contains(got.Doubt, "several gateways") {
		t.Errorf("got %+v", got)
	}
}

func TestOneGatewayAtTwoAddressesCountsOnce(t *testing.T) {
	a := newFake(time.Hour, f)
	var firstDown atomic.Bool
	r := readerOf(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if firstDown.Load() {
			http.NotFound(w, request)
			return
		}
		a.ServeHTTP(w, request)
	}), a)
	for tick := range 12 {
		if firstDown.Store(tick/3 == 1); tick == 8 {
			a.restart()
		}
		a.call(f, 5)
		a.start(f, 1)
		if got := r.expect(6).Functions[f]; got.InFlight != int64(tick%8+1) {
			t.Fatalf("tick %d: got %+v", tick, got)
		}
	}
}

func TestReplicasBornTogetherAreBothCounted(t *testing.T) {
	a, b := newFake(time.Hour, f), newFake(time.Hour, f)
	b.born = a.born
	r := readerOf(t, a, b)
	a.call(f, 5)
	b.call(f, 3)
	r.expect(8)
}

func TestAHeadlessServiceIsReadAtEachAddress(t *testing.T) {
	replicas := map[string]*fake{"127.0.0.1": newFake(time.Hour, f), "127.0.0.2": newFake(2*time.Hour, f), "127.0.0.3": newFake(time.Hour, f)}
	port := "0"
	for ip, replica := range replicas {
		listener, err := net.Listen("tcp", ip+":"+port)
		if err != nil {
			need.Optional(t, "one port at several loopback addresses")
		}
		_, port, _ = net.SplitHostPort(listener.Addr().String())
		server := &http.Server{Handler: replica}
		go server.Serve(listener) //nolint:errcheck // It ends when it is closed.
		t.Cleanup(func() { server.Close() })
		replica.call(f, 7000)
		replica.start(f, 1)
	}
	pages := patientPages(t, "http://localhost:"+port, "http://127.0.0.1:"+port+"/metrics")
	ips, failure := []string{"127.0.0.2", "::1", "127.0.0.1"}, error(nil)
	pages.resolve = func(context.Context, string, string) (addresses []netip.Addr, _ error) {
		for _, ip := range ips {
			addresses = append(addresses, netip.MustParseAddr(ip))
		}
		return addresses, failure
	}
	r := &reader{t: t, source: pages}
	r.expect(0)
	replicas["127.0.0.1"].call(f, 1)
	replicas["127.0.0.2"].call(f, 2)
	r.expect(3)

	ips = []string{"127.0.0.1", "127.0.0.3"}
	replicas["127.0.0.3"].restart()
	replicas["127.0.0.3"].change(func() { replicas["127.0.0.3"].born += 2 })
	replicas["127.0.0.3"].call(f, 400)
	r.now += lookUpEvery
	if got := r.expect(400).Functions[f]; got.InFlight != 1 {
		t.Errorf("got %+v", got)
	}

	failure = errors.New("no such host")
	replicas["127.0.0.3"].call(f, 4)
	r.now += lookUpEvery
	if got := r.tick(); got.Functions[f].Started != 4 || !strings.Contains(got.Doubt, "no such host") {
		t.Errorf("got %+v", got)
	}
}

func TestASecretInTheURLIsNeverShown(t *testing.T) {
	if _, err := NewPage("http://me:hunter2@127.0.0.1"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
	_, err := patientPages(t, serve(t, http.NotFoundHandler())+"/m?key=hunter2").Read(t.Context(), 1)
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
