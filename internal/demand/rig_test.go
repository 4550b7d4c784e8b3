package demand

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const f, g = "f.openfaas-fn", "g.openfaas-fn"

// fake is one replica of a gateway. With no time of birth it is like the embedded platform.
type fake struct {
	mu        sync.Mutex
	born      float64
	scrapes   int
	functions map[string]*tally
	// instead, if set, answers in its place, and is given the page.
	instead func(w http.ResponseWriter, r *http.Request, page string)
}

type tally struct {
	started  int
	finished map[int]int
	deployed bool
}

// newFake is a gateway that has been running for so long.
func newFake(age time.Duration, functions ...string) *fake {
	gateway := newEmbedded(functions...)
	gateway.born = float64(time.Now().Add(-age).UnixMilli()) / 1000
	return gateway
}

func newEmbedded(functions ...string) *fake {
	gateway := &fake{functions: map[string]*tally{}}
	for _, name := range functions {
		gateway.deploy(name)
	}
	return gateway
}

func (k *fake) change(edit func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	edit()
}

func (k *fake) tally(name string) *tally {
	if k.functions[name] == nil {
		k.functions[name] = &tally{finished: map[int]int{}}
	}
	return k.functions[name]
}

func (k *fake) deploy(name string)       { k.change(func() { k.tally(name).deployed = true }) }
func (k *fake) forget(name string)       { k.change(func() { delete(k.functions, name) }) }
func (k *fake) start(name string, n int) { k.change(func() { k.tally(name).started += n }) }
func (k *fake) call(name string, n int)  { k.answer(name, http.StatusOK, n) }

func (k *fake) answer(name string, code, n int) {
	k.change(func() {
		if n > 0 {
			k.tally(name).started += n
			k.tally(name).finished[code] += n
		}
	})
}

func (k *fake) restart() {
	k.change(func() {
		if k.born != 0 {
			k.born = max(k.born+0.001, float64(time.Now().UnixMilli())/1000)
		}
		for name, old := range k.functions {
			k.functions[name] = &tally{finished: map[int]int{}, deployed: old.deployed}
		}
	})
}

func (k *fake) misbehave(instead func(w http.ResponseWriter, r *http.Request, page string)) {
	k.change(func() { k.instead = instead })
}

func (k *fake) edit(edit func(page string) string) {
	k.misbehave(func(w http.ResponseWriter, _ *http.Request, page string) { fmt.Fprint(w, edit(page)) })
}

func (k *fake) fail() {
	k.misbehave(func(w http.ResponseWriter, _ *http.Request, _ string) { w.WriteHeader(http.StatusBadGateway) })
}

// page has a real gateway's families, in its order. Every call takes a quarter of a second.
func (k *fake) page() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	var begun, ended, timed, deployed, own bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(k.functions)) {
		t := k.functions[name]
		if t.started > 0 {
			fmt.Fprintf(&begun, "gateway_function_invocation_started{function_name=%q} %d\n", name, t.started)
		}
		for _, code := range slices.Sorted(maps.Keys(t.finished)) {
			labels, n := fmt.Sprintf(`code="%d",function_name=%q`, code, name), t.finished[code]
			fmt.Fprintf(&ended, "gateway_function_invocation_total{%s} %d\n", labels, n)
			for _, bound := range prometheus.DefBuckets {
				fmt.Fprintf(&timed, "gateway_functions_seconds_bucket{%s,le=\"%v\"} %d\n", labels, bound, n*int(min(1, bound*4)))
			}
			fmt.Fprintf(&timed, "gateway_functions_seconds_bucket{%[1]s,le=\"+Inf\"} %[2]d\ngateway_functions_seconds_sum{%[1]s} %[3]v\ngateway_functions_seconds_count{%[1]s} %[2]d\n", labels, n, float64(n)/4)
		}
		if t.deployed {
			fmt.Fprintf(&deployed, "gateway_service_count{function_name=%q} 2\n", name)
		}
	}
	if k.scrapes++; k.born != 0 {
		for i := range 100 {
			fmt.Fprintf(&own, "# TYPE go_gauge_%[1]d gauge\ngo_gauge_%[1]d 1.5e+06\n", i)
		}
		fmt.Fprintf(&own, "process_start_time_seconds %v\npromhttp_metric_handler_requests_total{code=\"200\"} %d\n", k.born, k.scrapes)
	}
	return strings.Join([]string{
		"# TYPE gateway_function_invocation_started counter\n", begun.String(), "# TYPE gateway_function_invocation_total counter\n", ended.String(),
		"# TYPE gateway_functions_seconds histogram\n", timed.String(), "# TYPE gateway_service_count gauge\n", deployed.String(), own.String(),
	}, "")
}

func (k *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page := k.page()
	k.mu.Lock()
	instead := k.instead
	k.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	if instead != nil {
		instead(w, r, page)
		return
	}
	fmt.Fprint(w, page)
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// reader drives a source's ticks by hand.
type reader struct {
	t      *testing.T
	source Source
	now    int64
}

// patientPages waits for every replica, so that a busy machine does not make one seem hung.
func patientPages(t testing.TB, addresses ...string) *Pages {
	pages, err := NewPages(addresses, nil)
	if err != nil {
		t.Fatal(err)
	}
	pages.patience = time.Minute
	return pages
}

// readerOf has set its starting point.
func readerOf(t *testing.T, replicas ...http.Handler) *reader {
	var addresses []string
	for _, replica := range replicas {
		addresses = append(addresses, serve(t, replica))
	}
	r := &reader{t, patientPages(t, addresses...), 1000}
	if got := r.tick().Functions[f]; got.Started+got.Finished != 0 {
		t.Errorf("the first reading has %+v", got)
	}
	return r
}

func (r *reader) try() (Sample, error) {
	r.now++
	return r.source.Read(r.t.Context(), r.now)
}

func (r *reader) tick() Sample {
	r.t.Helper()
	sample, err := r.try()
	if err != nil {
		r.t.Fatal(err)
	}
	return sample
}

// expect wants a tick with no doubt, in which so many calls to f began.
func (r *reader) expect(started int64) Sample {
	r.t.Helper()
	sample := r.tick()
	if got, known := sample.Functions[f]; !known || got.Started != started || sample.Doubt != "" {
		r.t.Fatalf("tick %d: got %+v, want %d started", r.now, sample, started)
	}
	return sample
}
