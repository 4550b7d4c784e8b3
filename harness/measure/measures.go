// Package measure computes the measures of a run, live or simulated, as a stream.
package measure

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

// ByName gives the known measures under the names that thresholds use.
func (m Measures) ByName() map[string]float64 {
	values := map[string]float64{
		"requests": float64(m.Requests), "failed": float64(m.Failed), "unsent": float64(m.Unsent),
		"cold_starts": float64(m.ColdStarts), "cold_events": float64(m.ColdEvents), "first_calls": float64(m.FirstCalls),
		"queued": float64(m.Queued), "wait_seconds": m.WaitSeconds, "slo_violations": float64(m.SLOViolations),
		"replica_starts": float64(m.ReplicaStarts), "replica_seconds": m.ReplicaSeconds, "idle_gb_seconds": m.IdleGBSeconds,
	}
	if l := m.Latency; l != nil {
		values["latency_seconds.p50"], values["latency_seconds.p95"] = l.P50, l.P95
		values["latency_seconds.p99"], values["latency_seconds.max"] = l.P99, l.Max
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
