package qreplicas

import "github.com/thaw/thaw/agentd/policy"

// meter sums up one step. It passes over idle ticks, so it does not matter which of them it is shown.
type meter struct {
	began policy.Time
	// used is in millicore-seconds. serving is the ready replicas' time while the function had requests.
	used, serving    float64
	finished, failed int64
	// blind is the time in which CPU may have been used unseen.
	blind policy.Seconds
	// reported says that the platform gave any CPU figure.
	reported bool
}

// record takes a tick, which is working if a request's CPU could show in it.
func (m *meter) record(seen *policy.Observation, working bool) {
	m.finished += seen.Finished
	m.failed += seen.Errors
	m.reported = m.reported || seen.Usage != nil
	if !working {
		return
	}
	if seen.Usage == nil {
		m.blind += seen.Span
		return
	}
	// The gauge says nothing of the ticks that were missed.
	m.blind += seen.Span - 1
	m.used += max(seen.Usage.MilliCPU, 0)
	if seen.Active() {
		m.serving += float64(seen.Ready)
	}
}

func (m *meter) outcome(replicas int, milliCPUEach float64) outcome {
	o := outcome{replicas: replicas}
	if m.serving > 0 {
		o.cpu = min(m.used/(m.serving*milliCPUEach), 1)
	}
	if m.finished > 0 {
		o.failures = min(float64(m.failed)/float64(m.finished), 1)
		o.successes = 1 - o.failures
	}
	return o
}
