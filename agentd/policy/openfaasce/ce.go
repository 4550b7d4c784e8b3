// Package openfaasce emulates Community Edition's autoscaler: a Prometheus alert on the request rate,
// which Alertmanager groups and repeats to the gateway, which adds a step for each notification.
package openfaasce

import (
	"fmt"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	// A rate over 10 s of 5 s scrapes is the rate between the last two.
	scrapeEvery   policy.Seconds = 5
	evaluateEvery policy.Seconds = 15
	alertAboveRPS                = 5
)

// Kind describes the policy.
var Kind = policy.Kind{
	Name:     "openfaas-ce",
	Summary:  "Community Edition's alert-driven RPS autoscaler; one replica always stays",
	Emulated: true,
	New:      func(*policy.Options) policy.Policy { return &alertGroup{} },
}

type alertState int

const (
	inactive alertState = iota
	pending
	firing
)

// scaler is one function's alert rule, and the gateway's response to its notifications.
type scaler struct {
	labels    policy.Scaling
	successes *policy.Window
	alert     alertState
	// announced says that the last notification about this function said firing.
	announced bool
	// notified is set by the group for the next decision to act on.
	notified bool
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	replicas := max(seen.Desired, s.labels.Min)
	if s.notified {
		replicas, s.notified = s.labels.AfterAlert(replicas, s.announced), false
	}

	s.successes.Add(seen.Now, seen.Span, float64(seen.Finished-seen.Errors))
	if seen.Crossed(evaluateEvery) {
		// The rule must hold for 5 s, which takes a second evaluation.
		s.alert = min(s.alert+1, firing)
		if s.successes.Mean() <= alertAboveRPS {
			s.alert = inactive
		}
	}

	next := policy.Never
	if s.inGroup() {
		next = seen.Now.After(groupWait)
	} else if s.alert == pending || s.successes.Mean() > 0 {
		next = seen.Now.After(evaluateEvery)
	}
	return policy.Decision{Replicas: replicas, Next: next}
}

// inGroup reports whether Alertmanager holds this alert, firing or with its resolution still to send.
func (s *scaler) inGroup() bool { return s.alert == firing || s.announced }

// Detached holds because an alert is pending for longer than a merge period before it fires.
func (s *scaler) Detached() bool { return s.alert == inactive && !s.announced && !s.notified }

func (s *scaler) Reason() string {
	if s.announced {
		return fmt.Sprintf("the alert for over %d requests a second is firing", alertAboveRPS)
	}
	return "no alert is firing"
}
