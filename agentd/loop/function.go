package loop

import (
	"maps"
	"slices"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/shadow"
	"github.com/thaw/thaw/internal/openfaas"
)

// keepGone is how long a function that has been removed is remembered. Some deploys remove it first.
const keepGone policy.Seconds = 5 * 60

// function is all that the loop knows of one.
type function struct {
	// name is qualified, and series is what the metrics call it.
	name, series string
	lister       *lister
	status       openfaas.Status
	// fresh says that the status is this tick's. goneAt is zero unless its namespace was listed without it.
	fresh               bool
	firstListed, goneAt policy.Time

	described policy.Function
	// platformMinimum is what a gateway wakes it to, and what an update resets it to.
	platformMinimum int
	invalid         error
	// controller is nil until the function has been valid, and managed while it is only watched.
	controller *control.Controller
	managed    *managed
	count      count
	// trial is nil except in a dry run.
	trial        *shadow.Trial
	earlierTrial shadow.Comparison

	gauge
	// current is the count that the policy was shown, and wanted the one to set.
	current, wanted int
	// overruled says why wanted is not the policy's own choice, if it is not.
	overruled    string
	evictedUntil policy.Time

	ordering bool
	scaling  backoff
	failure  complaint

	savedAt              policy.Time
	unsaved              bool
	requests, coldEvents int64
}

// takeIn brings the functions up to date with the listings. Those of a namespace that could not be listed stay as they were.
func (l *Loop) takeIn(now policy.Time, seen sight) {
	if seen.provider != nil {
		l.learnEdition(*seen.provider)
	}
	for _, f := range l.listed {
		f.fresh = false
	}
	l.listed = l.listed[:0]
	reached := false
	for i := range l.listers {
		lister := &l.listers[i]
		if lister.err != nil {
			continue
		}
		reached = true
		for at := range lister.functions {
			if status := &lister.functions[at]; l.Only == nil || l.Only(*status) {
				l.list(now, lister, status)
			}
		}
	}
	l.listedBefore = l.listedBefore || reached
	if len(l.listed) < len(l.functions) {
		l.sortOutUnlisted(now)
	}
}

func (l *Loop) list(now policy.Time, from *lister, status *openfaas.Status) {
	name := status.QualifiedName()
	f := l.functions[name]
	if f != nil && f.fresh {
		// A provider with one namespace may answer for any with the same list.
		return
	}
	isNew := f == nil
	if isNew {
		f = &function{name: name, series: status.Series(), firstListed: now, savedAt: now, count: newCount(status.Replicas)}
		f.blindSince, l.functions[name] = now, f
	}
	redeployed := !isNew && (f.goneAt != 0 || !sameSettings(&f.status.Settings, &status.Settings))
	f.lister, f.status, f.fresh, f.goneAt = from, *status, true, 0
	l.listed = append(l.listed, f)
	if l.edition.provider.Faasd() {
		f.status.AvailableReplicas = status.Replicas
	}

	switch {
	case !l.Manages(*status):
		f.managed = nil
	case f.managed == nil:
		f.managed, f.count = l.manage(now, f.status), newCount(status.Replicas)
	case f.managed.follow(now, f.status):
		redeployed = true
	}
	if isNew || redeployed || f.controller == nil {
		l.describe(f)
	}
	f.count.redeployed = redeployed
}

// sameSettings leaves the image to the revision.
func sameSettings(a, b *openfaas.Settings) bool {
	same := func(a, b *openfaas.Resources) bool { return a == b || (a != nil && b != nil && *a == *b) }
	return same(a.Limits, b.Limits) && same(a.Requests, b.Requests) && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.EnvVars, b.EnvVars) &&
		maps.Equal(a.Annotations, b.Annotations) && slices.Equal(a.Secrets, b.Secrets) && slices.Equal(a.Constraints, b.Constraints) &&
		a.EnvProcess == b.EnvProcess && a.ReadOnlyRootFilesystem == b.ReadOnlyRootFilesystem
}

func (l *Loop) describe(f *function) {
	described, err := control.Describe(f.name, f.status.Settings, l.Slots)
	if err != nil && f.managed != nil && (f.invalid == nil || f.invalid.Error() != err.Error()) {
		l.Log.Warn("the function's settings cannot be read, so it is left alone", "function", f.name, "error", err)
	}
	if f.invalid = err; err != nil {
		return
	}
	theirs, _ := f.status.PlatformScaling() // Describe has checked the labels.
	f.platformMinimum = theirs.Min
	first := f.controller == nil
	f.described, f.controller = described, l.Group.Controller(described)
	if first && l.Store != nil {
		l.restore(f)
	}
}

func (l *Loop) sortOutUnlisted(now policy.Time) {
	for name, f := range l.functions {
		switch {
		case f.fresh:
		case f.goneAt == 0 && f.lister.err != nil:
			l.listed = append(l.listed, f)
		case f.goneAt == 0:
			f.goneAt = now
			l.save(now, f)
		case now-f.goneAt >= keepGone && l.underWay[name] == nil:
			if f.trial != nil {
				// Its comparison now counts among the departed, and must not again if it returns.
				l.endTrial(f)
				l.save(now, f)
			}
			l.Group.Forget(name)
			delete(l.functions, name)
		}
	}
}
