package loop

import (
	"fmt"

	"github.com/thaw/thaw/agentd/policy"
)

// decideFor sets the function's wanted count, and returns when it must next be looked at.
func (l *Loop) decideFor(now policy.Time, f *function, seen sight) policy.Time {
	reading, measured := f.read(now, seen, l.Group.Lag())
	l.noteBlindness(now, f, seen)
	f.current, f.overruled = f.status.Replicas, ""
	f.requests += reading.Started

	slow := l.underWay[f.name]
	switch {
	case f.managed == nil:
		l.endTrial(f)
		if f.count.last == 0 && f.current > 0 {
			l.noteWake(f)
		}
		f.count.last = f.current
	case l.DryRun:
		reading = l.stepTrial(f, reading, measured)
	case slow != nil:
		// A redeploy may reset the count for a moment, and a scale request could make it fail.
		reading.Desired, f.current = slow.listed.Replicas, slow.listed.Replicas
	case f.fresh:
		l.followCount(now, f, reading, measured)
	}

	f.wanted = f.current
	if f.managed != nil {
		l.status.Totals.Requests += reading.Started
		f.controller.LoweredFrom(f.managed.loweredFrom)
	}
	if measured {
		f.wanted = f.controller.Step(reading)
	}
	if f.managed != nil {
		l.overrule(now, f)
	}
	if f.wanted == f.current {
		f.failure.note(now, "")
	}
	if !measured || (f.wanted != f.current && f.managed != nil) {
		return now + 1
	}
	return f.controller.Next()
}

func (l *Loop) noteWake(f *function) {
	f.coldEvents++
	if f.managed != nil {
		l.status.Totals.ColdEvents++
	}
}

// noteBlindness warns of a function that the metrics leave out for longer than a new one takes to show.
func (l *Loop) noteBlindness(now policy.Time, f *function, seen sight) {
	if f.blind == "" || f.managed == nil || seen.err != nil {
		f.blindSince, f.blindSaid = now, f.blindSaid && f.blind != ""
	} else if !f.blindSaid && now-f.blindSince > staleAfter+l.Group.Lag() {
		f.blindSaid = true
		l.Log.Warn("the function is not scaled down while it has no data", "function", f.name, "cause", f.blind)
	}
}

// overrule applies what the policy does not know: a redeploy, another writer, and the platform's limits.
func (l *Loop) overrule(now policy.Time, f *function) {
	if f.count.contested(now) {
		f.wanted = f.current
		return
	}
	if now < f.count.recoverUntil {
		if had := min(f.count.had, f.described.Scaling.Max); f.wanted < had {
			f.wanted, f.overruled = had, fmt.Sprintf("it had %d replicas before it was deployed again", f.count.had)
		}
	}
	allowed := f.count.allowed(now, l.edition.allowed())
	switch {
	case f.wanted == 0 && l.edition.strands:
		f.wanted, f.overruled = f.described.Scaling.Min, "the gateway does not wake a function from zero"
	case f.count.stranded && !l.edition.strands:
		f.wanted = f.current
	case f.wanted < min(allowed.Least, f.current):
		f.wanted, f.overruled = min(max(allowed.Least, f.described.Scaling.Min), f.current), "the installation allows no fewer replicas"
	case f.wanted > max(allowed.Most, f.current):
		f.wanted, f.overruled = max(allowed.Most, f.current), "the installation allows no more replicas"
	case f.wanted < f.current && now < f.count.downAfter:
		f.wanted = f.current
	}
}

func (f *function) reason() string {
	if f.controller == nil {
		return ""
	}
	reason := f.controller.Reason()
	if f.overruled == "" || reason == "" {
		return f.overruled + reason
	}
	return f.overruled + " (the policy: " + reason + ")"
}
