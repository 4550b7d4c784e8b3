package loop

import (
	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/shadow"
)

// Store keeps what is learned, by a function's qualified name. A tick calls it, so Save must not wait for a disk.
type Store interface {
	Load(function string) (saved Saved, found bool)
	Save(function string, saved Saved)
	// Reject says that the policy could not use what Load gave, which must then not be overwritten.
	Reject(function string, cause error)
}

// Saved is what is kept of one function. It is a stored format.
type Saved struct {
	control.Learned
	// Watched is how much time that was learned from.
	Watched policy.Seconds `json:"watched_seconds,omitempty"`
	// LoweredFrom is a memory limit that was lowered to LoweredTo, and may be raised back to.
	LoweredFrom int64 `json:"lowered_from,omitempty"`
	LoweredTo   int64 `json:"lowered_to,omitempty"`
	// DryRun is nil unless the last run was one.
	DryRun *shadow.Comparison `json:"dry_run,omitempty"`
}

const (
	// A function with new calls is saved after a tenth of the time that it has been watched, within these bounds.
	soonestSave, latestSave policy.Seconds = 2, 60
	// quietSave is how often one with none is, since quiet is learned too.
	quietSave policy.Seconds = 10 * 60
	// A tick saves at most fewestSaves functions, or one in savedShare if that is more.
	fewestSaves, savedShare = 10, 500
)

// restore gives a function's first controller what an earlier run learned.
func (l *Loop) restore(f *function) {
	saved, found := l.Store.Load(f.name)
	if !found {
		return
	}
	if err := f.controller.Restore(saved.Learned); err != nil {
		l.Store.Reject(f.name, err)
		l.Group.Forget(f.name)
		f.controller = l.Group.Controller(f.described)
		return
	}
	f.watched = saved.Watched
	if f.managed != nil && saved.LoweredTo == f.described.Limits.MemoryBytes {
		f.managed.loweredFrom = max(f.managed.loweredFrom, saved.LoweredFrom)
	}
	if saved.DryRun != nil {
		f.earlierTrial = *saved.DryRun
	}
}

// saveSome goes round the functions, a few in each tick.
func (l *Loop) saveSome(now policy.Time) {
	left := max(fewestSaves, len(l.listed)/savedShare)
	for range l.listed {
		l.saveCursor = (l.saveCursor + 1) % len(l.listed)
		f, every := l.listed[l.saveCursor], quietSave
		if f.unsaved {
			every = min(max((now-f.firstListed)/10, soonestSave), latestSave)
		}
		if now-f.savedAt >= every {
			l.save(now, f)
			if left--; left == 0 {
				return
			}
		}
	}
}

func (l *Loop) save(now policy.Time, f *function) {
	// One that has had no data has learned nothing, and a file would keep it from learning from history.
	if l.Store == nil || f.readAt == 0 {
		return
	}
	f.savedAt, f.unsaved = now, false
	learned, err := f.controller.Learned()
	if err != nil {
		l.sayOnce("the policy cannot save what it has learned", "function", f.name, "error", err)
		return
	}
	saved := Saved{Learned: learned, Watched: f.watched}
	if limit := f.described.Limits.MemoryBytes; f.managed != nil && f.managed.loweredFrom > limit {
		saved.LoweredFrom, saved.LoweredTo = f.managed.loweredFrom, limit
	}
	if f.trial != nil {
		saved.DryRun = new(f.trial.Comparison)
	}
	l.Store.Save(f.name, saved)
}
