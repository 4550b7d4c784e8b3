package calibrate

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/timing"
)

// shortestExec keeps a request from taking no time, which to the simulator is an unknown time.
const shortestExec = time.Microsecond

// tally is one function's part in a replay.
type tally struct {
	share float64
	// limit is the latest CPU limit and tightest the lowest, in cores. They are zero if none had effect.
	limit, tightest float64
	// cpu sums the usage samples in which a request was served, and counts those requests. An idle
	// replica's background work is thus left out.
	cpu total
	// all has the successful requests, and alone those that had their replica to themselves.
	all, alone servings
}

type servings struct{ measured, unthrottled histogram }

func (s *servings) add(one serving) {
	if one.succeeded {
		s.measured.add(one.measured)
		s.unthrottled.add(one.unthrottled)
	}
}

type serving struct {
	measured, unthrottled time.Duration
	succeeded             bool
}

// replica is one replica's state in a replay.
type replica struct {
	*tally
	// samples are those that a request to come may overlap. The CPU of each is zeroed once it is counted.
	samples              []results.UsageRow
	busyUntil, cpuFreeAt time.Duration
	// sole is the latest request, if none has overlapped it so far.
	sole serving
}

// replay puts every arm's requests to the given functions through the simulator's model of a CPU limit, at the given shares.
func (r *run) replay(ctx context.Context, shares map[string]float64) (map[string]*tally, error) {
	tallies := map[string]*tally{}
	for name, share := range shares {
		tallies[name] = &tally{share: share}
	}
	for _, arm := range r.recorded {
		if err := r.replayArm(ctx, arm, tallies); err != nil {
			return nil, err
		}
	}
	return tallies, nil
}

func (r *run) replayArm(ctx context.Context, arm results.Arm, tallies map[string]*tally) error {
	start, err := r.startOf(ctx, arm)
	if err != nil {
		return err
	}
	var replicas []*replica
	byKey := map[replicaKey]*replica{}
	find := func(function, name string) *replica {
		key := replicaKey{function, name}
		if byKey[key] == nil {
			byKey[key] = &replica{tally: tallies[function], cpuFreeAt: -timing.QuotaPeriod}
			replicas = append(replicas, byKey[key])
		}
		return byKey[key]
	}

	// Both files are in order of time, so only the samples around the present request are held.
	nextSample, stop := iter.Pull2(results.ReadUsage(ctx, r.dir, arm))
	defer stop()
	sample, badSample, more := nextSample()
	limited := r.enforcedCPULimits()
	for request, err := range results.ReadRequests(ctx, r.dir, arm) {
		if err != nil {
			return err
		}
		if request.Replica == "" || tallies[request.Function] == nil {
			continue
		}
		due := request.Due.Sub(start)
		from, to := due+min(request.Lag+request.Wait, request.Latency), due+request.Latency
		for ; more && badSample == nil && sample.From <= to; sample, badSample, more = nextSample() {
			if sample.To >= due && tallies[sample.Function] != nil {
				find(sample.Function, sample.Replica).hold(sample, due)
			}
		}
		server := find(request.Function, request.Replica)
		server.meter(from, to, limited)
		server.serve(from, to, !request.Failed)
	}
	for _, server := range replicas {
		server.alone.add(server.sole)
	}
	return badSample
}

// startOf is when an arm's scoring began. The first request that was sent is dated in one file, and timed from then in another.
func (r *run) startOf(ctx context.Context, arm results.Arm) (time.Time, error) {
	for first, err := range results.ReadInvocations(ctx, r.dir, arm) {
		if err != nil {
			return time.Time{}, err
		}
		for request, err := range results.ReadRequests(ctx, r.dir, arm) {
			if !request.Unsent {
				return request.Due.Add(-first.Due), err
			}
		}
		break
	}
	return time.Time{}, nil
}

func (r *replica) hold(sample results.UsageRow, now time.Duration) {
	for len(r.samples) > 0 && r.samples[0].To < now {
		r.samples = r.samples[1:]
	}
	r.samples = append(r.samples, sample)
}

// meter counts the CPU of the samples in which a request was served, and takes their limit.
func (r *replica) meter(from, to time.Duration, limited bool) {
	first, _ := slices.BinarySearchFunc(r.samples, from, func(s results.UsageRow, from time.Duration) int {
		if s.To <= from {
			return -1
		}
		return 1
	})
	for i := first; i < len(r.samples) && r.samples[i].From <= to; i++ {
		sample := &r.samples[i]
		if i == first {
			r.cpu.count++
		}
		r.cpu.sum, sample.CPU = r.cpu.sum+float64(sample.CPU), 0
		if limited {
			r.limit = float64(sample.Limits.MilliCPU) / 1000
		}
		if r.limit > 0 && (r.tightest == 0 || r.limit < r.tightest) {
			r.tightest = r.limit
		}
	}
}

func (r *replica) serve(from, to time.Duration, succeeded bool) {
	one := serving{measured: max(to-from, shortestExec), succeeded: succeeded}
	one.unthrottled = r.unthrottle(from, one.measured)
	r.all.add(one)
	if from >= r.busyUntil {
		r.alone.add(r.sole)
		r.sole = one
	} else {
		r.sole = serving{}
	}
	r.busyUntil = max(r.busyUntil, to)
}

// unthrottle inverts the simulator's model: it finds the Exec with which a request would end when it did.
func (r *replica) unthrottle(now, measured time.Duration) time.Duration {
	if r.limit == 0 {
		return measured
	}
	r.cpuFreeAt = max(now-timing.QuotaPeriod, r.cpuFreeAt)
	allowed := float64(now+measured-r.cpuFreeAt) * r.limit / r.share
	exec := max(time.Duration(min(float64(measured), allowed)), shortestExec)
	r.cpuFreeAt += time.Duration(float64(exec) * r.share / r.limit)
	return exec
}
