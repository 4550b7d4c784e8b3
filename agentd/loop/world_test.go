package loop

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

// world is a real policy beside a stand-in gateway whose replicas take a tick to start, on ticks that a test sets.
type world struct {
	*Loop
	*openfaastest.Gateway
	t    tester
	spec string
	at   policy.Time
	log  bytes.Buffer
	// rates are each function's calls in every tick, and waiting those that have found no replica.
	rates, waiting map[string]int
	coldEvents     int
	err            error
}

const theirMin, theirMax = openfaas.ScaleLabelPrefix + "min", openfaas.ScaleLabelPrefix + "max"

// brief goes to zero well within the time that any of these tests runs for.
const brief = "keepalive:idle=5s"

// hidden is Community Edition under a name that does not give it away.
func hidden(w *world) {
	w.Intercept(openfaastest.Info, answer(http.StatusOK, `{"provider": {"provider": "other"}}`))
}

func newWorld(t tester, edition openfaastest.Edition, spec string, names ...string) *world {
	w := &world{Gateway: openfaastest.Start(t, edition), t: t, spec: spec, at: 1_800_000_000, rates: map[string]int{}, waiting: map[string]int{}}
	for _, name := range names {
		w.deploy(name)
	}
	w.restart(Config{All: true})
	return w
}

// restart is agentd's.
func (w *world) restart(config Config) {
	spec, err := policy.ParseSpec(w.spec, catalog.With())
	if err != nil {
		w.t.Fatal(err)
	}
	config.Gateway, _ = openfaas.NewClient(w.URL, openfaastest.Password)
	config.Demand, _ = demand.NewPage(w.URL)
	config.Group, config.Slots = control.NewGroup(spec.New(), 0), control.DefaultSlots
	config.Log = slog.New(slog.NewTextHandler(&w.log, nil))
	w.Loop = New(config)
}

func (w *world) deploy(name string, labels ...string) {
	name, namespace, _ := strings.Cut(name, ".")
	settings := openfaas.Settings{Image: "image", Namespace: namespace, Labels: map[string]string{}}
	for i := 0; i < len(labels); i += 2 {
		settings.Labels[labels[i]] = labels[i+1]
	}
	w.Deploy(openfaas.Deployment{Service: name, Settings: settings})
}

// call adds to the next tick's calls. Each takes a tenth of a second.
func (w *world) call(name string, calls int) { w.waiting[name] += calls }

func (w *world) run(ticks int) {
	for range ticks {
		w.tick(1)
	}
}

func (w *world) tick(after policy.Seconds) {
	for _, name := range w.Names() {
		w.call(name, w.rates[name]*int(after))
		w.Change(name, func(f *openfaastest.Function) {
			f.Ready = f.Replicas
			switch calls := w.waiting[name]; {
			case calls > 0 && f.Replicas == 0:
				f.Replicas = 1
				w.coldEvents++
			default:
				f.Served, f.Seconds = f.Served+calls, f.Seconds+float64(calls)/10
				delete(w.waiting, name)
			}
		})
	}
	w.at += after
	_, w.err = w.Step(w.t.Context(), w.at)
}

func (w *world) set(name string, replicas int) {
	w.Change(name, func(f *openfaastest.Function) { f.Replicas, f.Ready = replicas, replicas })
}

func (w *world) replicas(name string) int { return w.Gateway.Function(name).Replicas }

func (w *world) expect(name string, replicas int) {
	w.t.Helper()
	if got := w.replicas(name); got != replicas {
		w.t.Fatalf("%s has %d replicas, want %d (%v):\n%s", name, got, replicas, w.err, &w.log)
	}
}

func (w *world) expectState(name string, state State) {
	w.t.Helper()
	if got, _ := w.Loop.Function(name); got.State != state {
		w.t.Fatalf("%s is %+v, want %s:\n%s", name, got, state, &w.log)
	}
}

func (w *world) logged(text string, times int) {
	w.t.Helper()
	if got := strings.Count(w.log.String(), text); got != times {
		w.t.Fatalf("%q was logged %d times, want %d:\n%s", text, got, times, &w.log)
	}
}

// counting intercepts a call, and counts it.
func (w *world) counting(call string, intercept openfaastest.Intercept) *atomic.Int64 {
	calls := new(atomic.Int64)
	w.Intercept(call, func(to http.ResponseWriter, r *http.Request, usual http.Handler) {
		calls.Add(1)
		intercept(to, r, usual)
	})
	return calls
}

// memory is a Store.
type memory struct {
	saved    map[string]Saved
	rejected []string
	saves    int
}

func newMemory() *memory { return &memory{saved: map[string]Saved{}} }

func (m *memory) Load(name string) (Saved, bool) {
	saved, found := m.saved[name]
	return saved, found
}

func (m *memory) Save(name string, saved Saved) { m.saved[name], m.saves = saved, m.saves+1 }
func (m *memory) Reject(name string, _ error)   { m.rejected = append(m.rejected, name) }

func TestScalesANeverCalledFunctionToZeroAndCountsAFirstCall(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "idle", "called")
	w.run(4)
	w.call("called", 1)
	w.run(3)
	w.expect("idle", 0)
	w.expect("called", 1)
	if got, _ := w.Loop.Function("called"); got.Requests != 1 || got.Reason == "" || got.DecidedAt.IsZero() {
		t.Errorf("got %+v", got)
	}
}

func TestLearnsFromFunctionsThatItDoesNotManage(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "thaw", "timer")
	w.restart(Config{})
	everyFiveMinutes := func(times int) {
		for range times {
			w.call("timer", 1)
			for range 30 {
				w.tick(10)
			}
		}
	}
	everyFiveMinutes(24)
	w.expectState("timer", Watched)
	if scales := w.Gateway.Function("timer").Scales; scales != 0 {
		t.Fatalf("it was scaled %d times", scales)
	}
	w.deploy("timer", ManageLabel, "true")
	everyFiveMinutes(3)
	if scales := w.Gateway.Function("timer").Scales; scales < 4 || w.coldEvents > 0 {
		t.Errorf("%d scale calls and %d cold events:\n%s", scales, w.coldEvents, &w.log)
	}
}

func TestLabelsSetTheBounds(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief)
	w.deploy("floor", openfaas.MinLabel, "3")
	w.deploy("ceiling", openfaas.MaxLabel, "2")
	w.deploy("handed-over", theirMin, "1", theirMax, "1", openfaas.MinLabel, "0", openfaas.MaxLabel, "9")
	w.deploy("wrong", openfaas.MinLabel, "3", openfaas.MaxLabel, "2")
	w.rates["ceiling"], w.rates["handed-over"] = 400, 400
	w.run(10)
	w.expect("floor", 3)
	w.expect("ceiling", 2)
	w.expect("handed-over", 4)
	clear(w.rates)
	w.run(10)
	w.expect("handed-over", 0)
	w.expectState("wrong", Invalid)
	w.logged("thaw.min is 3, above thaw.max of 2", 1)
}

func TestALabelSetsTheColdCost(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, "thaw", "usual")
	w.deploy("cheap", openfaas.ColdCostLabel, "20s")
	w.run(25)
	w.expect("cheap", 0)
	w.expect("usual", 1)
}

func TestNamespacesAreKeptApartAndFailApart(t *testing.T) {
	w := newWorld(t, openfaastest.Standard, brief, "f", "f.dev", "f.other")
	w.restart(Config{All: true, Namespaces: []string{openfaas.DefaultNamespace, "dev"}})
	w.rates["f.dev"] = 300
	w.run(10)
	w.expect("f", 0)
	w.expect("f.dev", 3)
	w.expect("f.other", 1)

	w.Intercept(openfaastest.List, func(to http.ResponseWriter, r *http.Request, usual http.Handler) {
		if r.URL.Query().Get("namespace") == "dev" {
			to.WriteHeader(http.StatusForbidden)
		} else {
			usual.ServeHTTP(to, r)
		}
	})
	w.rates["f"] = 200
	w.run(20)
	w.expect("f", 2)
	w.expectState("f.dev", Blind)
	w.Intercept(openfaastest.List, nil)
	w.run(21)
	if got, _ := w.Loop.Function("f.dev"); got.Replicas != 3 || got.Requests != 50*300 {
		t.Errorf("got %+v", got)
	}
}

// late shows each reading so many reads late.
type late struct {
	demand.Source
	by    int
	doubt string
	queue []demand.Sample
}

func (l *late) Read(ctx context.Context, now int64) (demand.Sample, error) {
	s, err := l.Source.Read(ctx, now)
	if err != nil {
		return s, err
	}
	s.Functions, s.Lag = maps.Clone(s.Functions), int64(l.by)
	l.queue = append(l.queue, s)
	s = l.queue[0]
	if len(l.queue) > l.by {
		l.queue = l.queue[1:]
	}
	s.Doubt = l.doubt
	return s, nil
}

// stale answers with the listing from before the last order while *on.
func (w *world) stale(on *bool) {
	var last []byte
	w.Intercept(openfaastest.List, func(to http.ResponseWriter, r *http.Request, usual http.Handler) {
		page := httptest.NewRecorder()
		usual.ServeHTTP(page, r)
		body := page.Body.Bytes()
		if *on && last != nil {
			body = last
		}
		last = page.Body.Bytes()
		_, _ = to.Write(body)
	})
}
