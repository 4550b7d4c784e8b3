package loop

import (
	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
)

// revision tells one deploy of a function from the next, as far as a status can.
type revision struct {
	uid, image string
	createdAt  int64
	limits     openfaas.Resources
}

func revisionOf(status openfaas.Status) revision {
	r := revision{uid: status.Labels[openfaas.RevisionLabel], image: status.Image, createdAt: status.CreatedAt.Unix()}
	if status.Limits != nil {
		r.limits = *status.Limits
	}
	return r
}

// managed is the past of a managed function, on which it depends whether a redeploy is safe.
type managed struct {
	revision revision
	// deployedAt is the last deploy or attempt at one, or when the function was first listed.
	deployedAt policy.Time
	// steadyAt is the last tick at which just the desired replicas were ready, or when it was first listed.
	steadyAt policy.Time
	retryAt  policy.Time
	// backOff is the wait after the last of a run of updates that failed.
	backOff policy.Seconds
	// byOthers says that someone else has deployed it since the loop began.
	byOthers bool
	// expected are limits that have been asked for and not yet listed, and controller is what ordered them.
	expected   policy.Limits
	controller *control.Controller
	// loweredFrom is the highest memory limit that the loop has lowered. It begins as the stack's,
	// since an earlier run may have lowered that.
	loweredFrom int64
	// told holds the causes that have been logged since the last resize.
	told map[string]bool
}

// manage begins the past of a function that is newly managed.
func (l *Loop) manage(now policy.Time, status openfaas.Status) *managed {
	m := &managed{revision: revisionOf(status), deployedAt: now, steadyAt: now, byOthers: l.listedBefore}
	if function, found := l.inStack(status); found && !m.byOthers {
		limits, _ := function.Limits.Parse()
		m.loweredFrom = limits.MemoryBytes
	}
	return m
}

// follow takes in a listing, and reports whether someone else has deployed the function since the last.
func (m *managed) follow(now policy.Time, status openfaas.Status) (redeployed bool) {
	if current := revisionOf(status); current != m.revision {
		limits, _ := status.Limits.Parse()
		if m.expected != (policy.Limits{}) && limits == m.expected {
			// The group would not recognise a slow resize, if the controller has ordered another since.
			m.controller.Resized(limits)
		} else {
			m.byOthers, redeployed = true, true
			if current.limits.Memory != m.revision.limits.Memory {
				m.loweredFrom = 0
			}
		}
		m.revision, m.deployedAt, m.expected = current, now, policy.Limits{}
	}
	if status.Replicas == status.AvailableReplicas {
		m.steadyAt = now
	}
	return redeployed
}
