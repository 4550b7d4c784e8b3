package platform

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/thaw/thaw/internal/openfaas"
)

var (
	byFunction   = []string{openfaas.FunctionLabel}
	byCode       = []string{openfaas.FunctionLabel, openfaas.CodeLabel}
	startedDesc  = prometheus.NewDesc(openfaas.MetricStarted, "Requests that began, after any wait for a replica.", byFunction, nil)
	finishedDesc = prometheus.NewDesc(openfaas.MetricFinished, "Requests that ended.", byCode, nil)
	secondsDesc  = prometheus.NewDesc(openfaas.MetricSeconds, "Time that requests took, without any wait for a replica.", byCode, nil)
	replicasDesc = prometheus.NewDesc(openfaas.MetricReplicas, "Desired replicas.", byFunction, nil)
)

// metrics keeps plain counts instead of the library's vectors. A scrape can then copy them all at one
// instant, and never shows more requests finished than started.
type metrics struct {
	now func() time.Time
	lag time.Duration

	mu      sync.Mutex
	tallies map[*tally]struct{}
	// pending holds the counts that the lag still hides, oldest first.
	pending []count
	// version grows with every visible change, so that an idle platform renders its page only once.
	version, pageVersion uint64
	page                 []byte
}

// tally is one function's counts.
type tally struct {
	label    string
	replicas int
	started  uint64
	outcomes []outcome
}

// outcome is the requests that ended with one status code.
type outcome struct {
	code     int
	requests uint64
	seconds  float64
	// buckets has a count for each of prometheus.DefBuckets, not cumulative.
	buckets []uint64
}

// count is a request's end, or its start if it has no code.
type count struct {
	at    time.Time
	tally *tally
	code  int
	took  time.Duration
}

func newMetrics(now func() time.Time, lag time.Duration) *metrics {
	return &metrics{now: now, lag: lag, tallies: map[*tally]struct{}{}}
}

func (m *metrics) change(edit func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit()
	m.version++
}

func (m *metrics) add(function string) *tally {
	t := &tally{label: function + "." + openfaas.DefaultNamespace}
	m.change(func() { m.tallies[t] = struct{}{} })
	return t
}

func (m *metrics) remove(t *tally)             { m.change(func() { delete(m.tallies, t) }) }
func (m *metrics) setReplicas(t *tally, n int) { m.change(func() { t.replicas = n }) }

func (m *metrics) record(c count) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lag == 0 {
		m.apply(c)
		return
	}
	m.pending = append(m.pending, c)
	m.reveal(c.at)
}

func (m *metrics) reveal(now time.Time) {
	for len(m.pending) > 0 && now.Sub(m.pending[0].at) >= m.lag {
		m.apply(m.pending[0])
		m.pending = m.pending[1:]
	}
}

func (m *metrics) apply(c count) {
	m.version++
	t := c.tally
	if c.code == 0 {
		t.started++
		return
	}
	at := slices.IndexFunc(t.outcomes, func(o outcome) bool { return o.code == c.code })
	if at < 0 {
		at = len(t.outcomes)
		t.outcomes = append(t.outcomes, outcome{code: c.code, buckets: make([]uint64, len(prometheus.DefBuckets))})
	}
	o, seconds := &t.outcomes[at], c.took.Seconds()
	o.requests++
	o.seconds += seconds
	if bucket, _ := slices.BinarySearch(prometheus.DefBuckets, seconds); bucket < len(o.buckets) {
		o.buckets[bucket]++
	}
}

// finishedBy lags as the page does, or a policy could read round the lag.
func (m *metrics) finishedBy(t *tally, now time.Time) (requests uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reveal(now)
	for _, o := range t.outcomes {
		requests += o.requests
	}
	return requests
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	page, err := m.currentPage()
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	w.Write(page) //nolint:errcheck // The scraper has gone.
}

func (m *metrics) currentPage() ([]byte, error) {
	m.mu.Lock()
	m.reveal(m.now())
	version := m.version
	if version == m.pageVersion {
		defer m.mu.Unlock()
		return m.page, nil
	}
	copies := make(snapshot, 0, len(m.tallies))
	for t := range m.tallies {
		copies = append(copies, t.clone())
	}
	m.mu.Unlock()

	page, err := copies.render()
	if err == nil {
		m.mu.Lock()
		m.page, m.pageVersion = page, version
		m.mu.Unlock()
	}
	return page, err
}

func (t tally) clone() tally {
	t.outcomes = slices.Clone(t.outcomes)
	for i := range t.outcomes {
		t.outcomes[i].buckets = slices.Clone(t.outcomes[i].buckets)
	}
	return t
}

// snapshot is a prometheus.Collector.
type snapshot []tally

func (s snapshot) render() ([]byte, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s)
	families, err := registry.Gather()
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&page, family); err != nil {
			return nil, err
		}
	}
	return page.Bytes(), nil
}

func (snapshot) Describe(chan<- *prometheus.Desc) {}

func (s snapshot) Collect(out chan<- prometheus.Metric) {
	for _, t := range s {
		out <- prometheus.MustNewConstMetric(replicasDesc, prometheus.GaugeValue, float64(t.replicas), t.label)
		// As on a real gateway, a series does not exist before its first request.
		if t.started > 0 {
			out <- prometheus.MustNewConstMetric(startedDesc, prometheus.CounterValue, float64(t.started), t.label)
		}
		for _, o := range t.outcomes {
			cumulative := make(map[float64]uint64, len(o.buckets))
			var sum uint64
			for i, bound := range prometheus.DefBuckets {
				sum += o.buckets[i]
				cumulative[bound] = sum
			}
			code := strconv.Itoa(o.code)
			out <- prometheus.MustNewConstMetric(finishedDesc, prometheus.CounterValue, float64(o.requests), t.label, code)
			out <- prometheus.MustNewConstHistogram(secondsDesc, o.requests, o.seconds, cumulative, t.label, code)
		}
	}
}
