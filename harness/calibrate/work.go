package calibrate

import (
	"context"
	"slices"

	"github.com/thaw/thaw/harness/runtimes"
)

const (
	// enoughAlone is how many requests that had their replica to themselves can stand for all.
	enoughAlone = 20
	// A function is taken only to compute if that explains at least leastHeld of its measured time as
	// throttling, and needs at most mostOverstated times the CPU that it used. The margin is there
	// because Linux holds a request back for up to a period longer than the model does.
	leastHeld      = 0.1
	mostOverstated = 1.25
)

// work is what one function's requests need.
type work struct {
	exec      histogram
	share     float64
	succeeded int64
}

// readWork finds each function's CPU share, and the times that give back the measured ones at that share.
//
// Time spent throttled depends on the share, and the share on the time not throttled. So the first
// replay supposes that every function only computes, which is the most that a limit can explain for
// one thread. A second is needed only for a function that falls between that and never being throttled.
func (r *run) readWork(ctx context.Context) (map[string]work, error) {
	shares := map[string]float64{}
	for _, name := range r.names {
		shares[name] = 1
	}
	tallies, err := r.replay(ctx, shares)
	if err != nil {
		return nil, err
	}
	found, unsettled := map[string]work{}, map[string]float64{}
	for name, t := range tallies {
		w, settled := t.work(max(r.Machine.Cores, 1))
		if found[name] = w; !settled {
			unsettled[name] = w.share
		}
	}
	if len(unsettled) == 0 {
		return found, nil
	}
	if tallies, err = r.replay(ctx, unsettled); err != nil {
		return nil, err
	}
	for name, t := range tallies {
		w := found[name]
		w.exec = t.preferred().unthrottled
		found[name] = w
	}
	return found, nil
}

// work judges a replay at a share of 1. If the result is not settled, its times still include throttling.
func (t *tally) work(cores int) (w work, settled bool) {
	times := t.preferred()
	w = work{exec: times.measured, succeeded: t.all.measured.count}
	cpu, measured, computing := t.cpu.mean(), times.measured.mean(), times.unthrottled.mean()
	if cpu == 0 || measured == 0 {
		return w, true
	}
	// Some runtimes count CPU in steps that are longer than a few requests.
	w.share = min(cpu/measured, float64(cores))
	if w.share <= 1 && computing <= (1-leastHeld)*measured && computing <= mostOverstated*cpu {
		w.exec, w.share = times.unthrottled, 1
		return w, true
	}
	return w, t.tightest == 0 || w.share <= t.tightest || (w.share <= 1 && computing == measured)
}

func (t *tally) preferred() *servings {
	if alone := t.alone.measured.count; alone >= enoughAlone || 2*alone >= t.all.measured.count {
		return &t.alone
	}
	return &t.all
}

func (r *run) enforcedCPULimits() bool {
	return r.Runtime == nil || !slices.Contains(r.Runtime.Unenforced, runtimes.CPULimits)
}
