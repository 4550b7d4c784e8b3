// Package measure computes the measures of a run, live or simulated, as a stream.
package measure

import "strings"

// Measures are the results of one policy on one function or on all. docs/measures.md defines them.
type Measures struct {
	Requests       int64   `json:"requests"`
	Failed         int64   `json:"failed"`
	Unsent         int64   `json:"unsent"`
	ColdStarts     int64   `json:"cold_starts"`
	ColdEvents     int64   `json:"cold_events"`
	FirstCalls     int64   `json:"first_calls"`
	Queued         int64   `json:"queued"`
	WaitSeconds    float64 `json:"wait_seconds"`
	SLOViolations  int64   `json:"slo_violations"`
	ReplicaStarts  int64   `json:"replica_starts"`
	ReplicaSeconds float64 `json:"replica_seconds"`
	IdleGBSeconds  float64 `json:"idle_gb_seconds"`
	// Latency is nil when no request was sent.
	Latency *Latency `json:"latency_seconds"`
}

// Latency is in seconds from when each request was due.
type Latency struct {
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// readers are by the names that thresholds use. Those of latency need there to be one.
var readers = map[string]func(*Measures) float64{
	"requests":            func(m *Measures) float64 { return float64(m.Requests) },
	"failed":              func(m *Measures) float64 { return float64(m.Failed) },
	"unsent":              func(m *Measures) float64 { return float64(m.Unsent) },
	"cold_starts":         func(m *Measures) float64 { return float64(m.ColdStarts) },
	"cold_events":         func(m *Measures) float64 { return float64(m.ColdEvents) },
	"first_calls":         func(m *Measures) float64 { return float64(m.FirstCalls) },
	"queued":              func(m *Measures) float64 { return float64(m.Queued) },
	"wait_seconds":        func(m *Measures) float64 { return m.WaitSeconds },
	"slo_violations":      func(m *Measures) float64 { return float64(m.SLOViolations) },
	"replica_starts":      func(m *Measures) float64 { return float64(m.ReplicaStarts) },
	"replica_seconds":     func(m *Measures) float64 { return m.ReplicaSeconds },
	"idle_gb_seconds":     func(m *Measures) float64 { return m.IdleGBSeconds },
	"latency_seconds.p50": func(m *Measures) float64 { return m.Latency.P50 },
	"latency_seconds.p95": func(m *Measures) float64 { return m.Latency.P95 },
	"latency_seconds.p99": func(m *Measures) float64 { return m.Latency.P99 },
	"latency_seconds.max": func(m *Measures) float64 { return m.Latency.Max },
}

// Value gives one measure by its name. Nil measures know none.
func (m *Measures) Value(name string) (value float64, known bool) {
	read := readers[name]
	if m == nil || read == nil || m.Latency == nil && strings.HasPrefix(name, "latency_") {
		return 0, false
	}
	return read(m), true
}

// ByName gives all the known measures.
func (m Measures) ByName() map[string]float64 {
	values := map[string]float64{}
	for name := range readers {
		if value, known := m.Value(name); known {
			values[name] = value
		}
	}
	return values
}

// Threshold is a bound that a scenario puts on a measure. Exactly one of Max and MaxRatio is set.
type Threshold struct {
	// Policy is a SPEC as typed. Empty means every arm, or with MaxRatio every arm but the baseline.
	Policy  string   `json:"policy,omitempty"`
	Measure string   `json:"measure"`
	Max     *float64 `json:"max,omitempty"`
	// MaxRatio bounds the measure at this multiple of the baseline's.
	MaxRatio *float64 `json:"max_ratio,omitempty"`
}
