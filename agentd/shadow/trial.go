package shadow

import "github.com/thaw/thaw/agentd/policy"

// assumedStartup stands until a real start has been seen. Kubernetes' first probe comes no sooner.
const assumedStartup policy.Seconds = 2

// Trial follows one function's real replicas beside its imagined ones.
type Trial struct {
	*Replicas
	Comparison Comparison

	// real is the last real count, and startedAt when it rose from zero, until a replica is ready.
	real      int
	startedAt policy.Time
}

// NewTrial begins with the replicas that are really there, and adds to an earlier comparison.
func NewTrial(function policy.Function, replicas int, earlier Comparison) *Trial {
	t := &Trial{Replicas: NewReplicas(function, replicas), Comparison: earlier, real: replicas}
	t.Startup, t.tally = assumedStartup, earlier.Policy
	return t
}

// Step scores a real reading, and returns it as the policy would have had it. Time with no data is scored for neither.
func (t *Trial) Step(function policy.Function, seen policy.Reading, scored, lag policy.Seconds) policy.Reading {
	actual := &t.Comparison.Actual
	woke := t.real == 0 && seen.Desired > 0
	if woke {
		actual.ColdEvents++
		t.startedAt = seen.Now - 1
	}
	if t.startedAt != 0 && seen.Ready > 0 {
		if seen.Span == 1 {
			t.Startup = seen.Now - t.startedAt
		}
		t.startedAt = 0
	}
	actual.ReplicaStarts += int64(max(seen.Desired-t.real, 0))
	t.real = seen.Desired

	asleep := t.desired == 0
	imagined := t.See(seen, woke)
	if asleep && imagined.Desired > 0 && !woke {
		// The call that woke it came before the metrics showed it.
		t.tally.charge(function, policy.Reading{Span: 1, Desired: imagined.Desired}, lag)
	}
	actual.charge(function, seen, scored)
	t.tally.charge(function, imagined, scored)
	t.Comparison.Seconds += int64(scored)
	t.Comparison.Requests += seen.Started
	t.Comparison.Policy = t.tally
	return imagined
}

// charge takes each request to have kept one replica busy, as long as there was one to spare.
func (t *Tally) charge(function policy.Function, reading policy.Reading, seconds policy.Seconds) {
	replicas := float64(reading.Desired)
	busy := min(max(reading.Busy/float64(reading.Span), float64(reading.InFlight)), replicas)
	t.ReplicaSeconds += replicas * float64(seconds)
	t.IdleGBSeconds += (replicas - busy) * float64(seconds) * float64(function.MemoryBytes()) / (1 << 30)
}
