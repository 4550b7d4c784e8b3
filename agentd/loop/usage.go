package loop

import "github.com/thaw/thaw/agentd/policy"

// usageGrace is how long a platform may take to report on a new replica.
const usageGrace policy.Seconds = 90

type usageWatch struct {
	// awaitedSince is when a replica was first listed, or zero while there is none.
	awaitedSince policy.Time
	done         bool
}

// watchUsage warns once if the policy needs a measure that the platform does not give.
func (l *Loop) watchUsage(now policy.Time) {
	if l.usage.done || l.Needs == (policy.Needs{}) {
		return
	}
	awake := false
	for _, f := range l.listed {
		status := &f.status
		if status.Usage != nil && (!l.Needs.Resizing || status.Usage.MemoryBytes > 0) {
			l.usage.done = true
			return
		}
		awake = awake || status.Replicas > 0
	}
	switch {
	case !awake:
		l.usage.awaitedSince = 0
	case l.usage.awaitedSince == 0:
		l.usage.awaitedSince = now
	case now-l.usage.awaitedSince >= usageGrace:
		l.usage.done = true
		l.Log.Warn("the policy needs the replicas' CPU or memory use, which this platform does not report, " +
			"so it cannot work as meant; Community Edition and faasd report none, so choose another policy there")
	}
}
