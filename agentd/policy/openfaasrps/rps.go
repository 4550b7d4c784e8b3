// Package openfaasrps emulates OpenFaaS Standard's RPS autoscaler with scale to zero, from its documentation.
package openfaasrps

import (
	"cmp"
	"fmt"
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	evaluateEvery policy.Seconds = 15
	rateWindow    policy.Seconds = 30
	// roundingSlack keeps an exact quotient from being rounded up by floating-point error.
	roundingSlack = 1e-9
)

// Kind describes the policy.
var Kind = policy.Kind{
	Name:     "openfaas-rps",
	Summary:  "OpenFaaS Standard's RPS autoscaler with scale to zero",
	Emulated: true,
	Keys: []policy.Key{
		{Name: "target", Help: "requests a second for each replica; else the function's label, else 50"},
		{Name: "idle", Help: "idle time before zero; else the function's label, else 15m"},
	},
	Sweep: policy.Sweep{Key: "idle", Values: policy.IdleTimes},
	New: func(options *policy.Options) policy.Policy {
		target, idle := options.Number("target"), options.Duration("idle")
		return policy.Func(func(function policy.Function) policy.Scaler {
			labels := function.Scaling
			return &scaler{
				labels:      labels,
				perReplica:  cmp.Or(target, float64(labels.TargetRPS)) * labels.Proportion,
				zeroAfter:   policy.SecondsIn(cmp.Or(idle, labels.ZeroAfter)),
				completions: policy.NewWindow(rateWindow),
			}
		})
	},
}

type scaler struct {
	labels      policy.Scaling
	perReplica  float64
	zeroAfter   policy.Seconds
	completions *policy.Window
	peak        policy.Peak
	now         policy.Time
	lastActive  policy.Time
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	s.now = seen.Now
	if seen.Active() || seen.Woke || s.lastActive == 0 {
		s.lastActive = seen.Now
	}
	s.completions.Add(seen.Now, seen.Span, float64(seen.Finished))

	replicas := seen.Desired
	if replicas > 0 && seen.Crossed(evaluateEvery) {
		replicas = s.evaluate()
	}
	next := seen.Now.After(evaluateEvery)
	switch {
	case replicas == 0:
		next = policy.Never
	case replicas == s.labels.Min && s.lastActive+rateWindow <= next:
		next = max(next, (s.lastActive + s.zeroAfter - 1).After(evaluateEvery))
	}
	return policy.Decision{Replicas: replicas, Next: next}
}

func (s *scaler) evaluate() int {
	if s.idle() && !s.labels.NeverZero {
		return 0
	}
	load := math.Ceil(s.completions.Mean() - roundingSlack)
	needed := int(min(math.Ceil(load/s.perReplica-roundingSlack), float64(s.labels.Max)))
	return s.peak.Hold(s.now, policy.SecondsIn(s.labels.DownWindow), max(needed, s.labels.Min))
}

func (s *scaler) idle() bool { return s.now-s.lastActive >= s.zeroAfter }

func (s *scaler) Reason() string {
	if s.idle() {
		return fmt.Sprintf("no request for %v", (s.now - s.lastActive).Duration())
	}
	return fmt.Sprintf("%.1f requests a second, at %.4g for each replica", s.completions.Mean(), s.perReplica)
}
