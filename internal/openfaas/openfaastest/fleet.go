package openfaastest

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/thaw/thaw/internal/openfaas"
)

// Fleet stands in for a gateway with many functions, in benchmarks.
// It serves a list and a metrics page of the real shape, whose numbers it changes in place so as to cost little itself.
type Fleet struct {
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

// NewFleet has functions named function-0 and so on, each labelled for agentd and with one replica.
func NewFleet(size int) *Fleet {
	f := &Fleet{members: map[string]*member{}, random: rand.New(rand.NewPCG(1, 1))}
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
			`"labels":{"faas_function":%[2]q,"uid":"4815162342","thaw.manage":"true","thaw.max":"9"},"annotations":{"prometheus.io.scrape":"false"},`+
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
	f.page.WriteString("# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds 1.7e+09\n")
	return f
}

// Advance plays the span of seconds up to now.
// It makes a tenth of the functions busy, three tenths timers of 1 to 15 minutes, and the rest rare.
func (f *Fleet) Advance(now, span int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	write := func(at, value int) { copy(f.page.Bytes()[at:], fmt.Sprintf("%09d", value)) }
	for i, m := range f.inOrder {
		before, period := m.calls, int64(60*(1+i%15))
		switch kind := i % 10; {
		case kind == 0:
			m.calls += int(span) * f.random.IntN(100)
		case kind <= 3 && (now+int64(i))%period < span, kind > 3 && f.random.IntN(1800) < int(span):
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

func (f *Fleet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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
