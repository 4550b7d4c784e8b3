package loop

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/thaw"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

// fleet serves a list and a metrics page of the real shape, whose numbers it changes in place so as to cost little itself.
type fleet struct {
	mu         sync.Mutex
	list, page bytes.Buffer
	members    map[string]*member
	inOrder    []*member
	random     *rand.Rand
}

// member holds where its numbers are in the two texts.
type member struct {
	calls, replicas                int
	counters                       []int
	seconds, shown, desired, ready int
}

const digits = "000000000"

func newFleet(size int) *fleet {
	f := &fleet{members: map[string]*member{}, random: rand.New(rand.NewPCG(1, 1))}
	series := func(format string, args ...any) (at int) {
		fmt.Fprintf(&f.page, format, args...)
		f.page.WriteString(" " + digits + "\n")
		return f.page.Len() - len(digits) - 1
	}
	family := func(name, kind string, each func(label string, m *member)) {
		fmt.Fprintf(&f.page, "# TYPE %s %s\n", name, kind)
		for i, m := range f.inOrder {
			each(fmt.Sprintf(`function_name="function-%d.openfaas-fn"`, i), m)
		}
	}
	for i := range size {
		m, name := &member{replicas: 1}, fmt.Sprint("function-", i)
		f.members[name], f.inOrder = m, append(f.inOrder, m)
		fmt.Fprintf(&f.list, `%s{"name":%q,"image":"registry.test/team/%[2]s:1.4.2","namespace":"openfaas-fn",`+
			`"labels":{"faas_function":%[2]q,"uid":"4815162342","thaw.manage":"true"},"annotations":{"prometheus.io.scrape":"false"},`+
			`"limits":{"memory":"128Mi","cpu":"500m"},"createdAt":"2026-01-02T03:04:05Z","replicas":1`, map[bool]string{true: "[", false: ","}[i == 0], name)
		m.desired = f.list.Len() - 1
		f.list.WriteString(`,"availableReplicas":1}`)
		m.ready = f.list.Len() - 2
	}
	f.list.WriteString("]")
	family(openfaas.MetricStarted, "counter", func(label string, m *member) {
		m.counters = append(m.counters, series("%s{%s}", openfaas.MetricStarted, label))
	})
	family(openfaas.MetricFinished, "counter", func(label string, m *member) {
		m.counters = append(m.counters, series(`%s{code="200",%s}`, openfaas.MetricFinished, label))
	})
	family(openfaas.MetricSeconds, "histogram", func(label string, m *member) {
		for _, bound := range append(strings.Fields(strings.Trim(fmt.Sprint(prometheus.DefBuckets), "[]")), "+Inf") {
			series(`%s_bucket{code="200",%s,le=%q}`, openfaas.MetricSeconds, label, bound)
		}
		m.seconds = series(`%s_sum{code="200",%s}`, openfaas.MetricSeconds, label)
		m.counters = append(m.counters, series(`%s_count{code="200",%s}`, openfaas.MetricSeconds, label))
	})
	family(openfaas.MetricReplicas, "gauge", func(label string, m *member) { m.shown = series("%s{%s}", openfaas.MetricReplicas, label) })
	return f
}

// advance makes a tenth of the functions busy, three tenths timers of 1 to 15 minutes, and the rest rare.
func (f *fleet) advance(now policy.Time, span policy.Seconds) {
	f.mu.Lock()
	defer f.mu.Unlock()
	write := func(at, value int) { copy(f.page.Bytes()[at:], fmt.Sprintf("%09d", value)) }
	for i, m := range f.inOrder {
		before, period := m.calls, policy.Seconds(60*(1+i%15))
		switch kind := i % 10; {
		case kind == 0:
			m.calls += int(span) * f.random.IntN(100)
		case kind <= 3 && (now+policy.Time(i))%period < span, kind > 3 && f.random.IntN(1800) < int(span):
			m.calls++
		}
		if m.calls > before {
			m.replicas = max(m.replicas, 1)
			for _, at := range m.counters {
				write(at, m.calls)
			}
			write(m.seconds, m.calls/10)
		}
		f.page.Bytes()[m.shown+len(digits)-1] = byte('0' + m.replicas)
		f.list.Bytes()[m.desired], f.list.Bytes()[m.ready] = byte('0'+m.replicas), byte('0'+m.replicas)
	}
}

func (f *fleet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch name, scales := strings.CutPrefix(r.URL.Path, "/system/scale-function/"); {
	case scales:
		body, _ := io.ReadAll(r.Body)
		_, count, _ := bytes.Cut(body, []byte(`"replicas":`))
		f.members[name].replicas = int(count[0] - '0')
	case r.URL.Path == "/system/functions":
		_, _ = w.Write(f.list.Bytes())
	case r.URL.Path == "/metrics":
		_, _ = w.Write(f.page.Bytes())
	default:
		_, _ = io.WriteString(w, "{}")
	}
}

type discard struct{}

func (discard) Load(string) (Saved, bool) { return Saved{}, false }
func (discard) Save(string, Saved)        {}
func (discard) Reject(string, error)      {}

// BenchmarkTick times whole ticks over loopback HTTP: the list, the metrics, thaw, scale calls, logs, and copying state out.
// Its memory is all that the process holds from the system, the stand-in's included.
func BenchmarkTick(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			functions := newFleet(size)
			server := httptest.NewServer(functions)
			defer server.Close()
			gateway, _ := openfaas.NewClient(server.URL, "")
			page, _ := demand.NewPage(server.URL)
			spec, _ := policy.ParseSpec(thaw.Name, []policy.Kind{thaw.Kind})
			l := New(Config{
				Gateway: gateway, Demand: page, Group: control.NewGroup(spec.New(), 0), Slots: control.DefaultSlots,
				Log: slog.New(slog.NewJSONHandler(io.Discard, nil)), Store: discard{},
			})
			now := policy.Time(1_800_000_000)
			tick := func(span policy.Seconds) time.Duration {
				now += span
				functions.advance(now, span)
				began := time.Now()
				if _, err := l.Step(b.Context(), now); err != nil {
					b.Fatal(err)
				}
				return time.Since(began)
			}
			// An hour to learn from, and then the first minute at full pace.
			for i := range 300 {
				tick(map[bool]policy.Seconds{true: 15, false: 1}[i < 240])
			}
			var took []time.Duration
			var total time.Duration
			var held uint64
			before := l.Status().Totals
			for b.Loop() {
				for range 300 {
					took = append(took, tick(1))
					total, held = total+took[len(took)-1], max(held, heldBytes())
				}
			}
			slices.Sort(took)
			after := l.Status().Totals
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total.Seconds()*1000/float64(len(took)), "mean-ms")
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(took[len(took)-1].Seconds()*1000, "max-ms")
			b.ReportMetric(float64(after.ScaleUps+after.ScaleDowns-before.ScaleUps-before.ScaleDowns)/float64(len(took)), "scales/tick")
			b.ReportMetric(float64(held)/1e6, "MB")
		})
	}
}

func heldBytes() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

// BenchmarkMonth plays 30 days in ticks of 15 s. Of its 20 functions, one is replaced by a new one every half hour.
func BenchmarkMonth(b *testing.B) {
	const alive, ticksInADay = 20, 24 * 60 * 4
	for b.Loop() {
		w, random, deployed := newWorld(b, openfaastest.Standard, "thaw"), rand.New(rand.NewPCG(1, 1)), 0
		w.restart(Config{All: true, Store: discard{}})
		w.Log = slog.New(slog.NewJSONHandler(io.Discard, nil))
		for day := 1; day <= 30; day++ {
			// The stand-in, which shares this heap, keeps every counter until it restarts.
			w.Restart()
			for tick := range ticksInADay {
				for due := tick%120 == 0; due || deployed < alive; due = false {
					w.deploy(fmt.Sprint("f", deployed))
					if deployed++; deployed > alive {
						w.Remove(fmt.Sprint("f", deployed-alive-1))
						delete(w.waiting, fmt.Sprint("f", deployed-alive-1))
					}
				}
				w.call(fmt.Sprint("f", deployed-1-random.IntN(1+random.IntN(alive))), 1)
				w.tick(15)
			}
			if day == 2 || day == 15 || day == 30 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.GC()
				runtime.ReadMemStats(&stats)
				b.ReportMetric(float64(stats.HeapAlloc)/1e6, fmt.Sprintf("MB-on-day-%d", day))
			}
		}
	}
}
