package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/harness/workload"
)

// Model is how the simulated platform and its functions behave.
type Model struct {
	Functions []Function
	// Timeout is the longest that a request may wait.
	Timeout    time.Duration
	MetricsLag policy.Seconds
	SLO        time.Duration
	// Seed draws the times that vary.
	Seed uint64
}

// Function is what a policy is told of a function, and how its replicas really behave.
type Function struct {
	policy.Function
	// Profile needs ColdStart and Exec. With no Stop a drained replica goes at once.
	timing.Profile
	// RunLimit is the longest that a request may run.
	RunLimit time.Duration
}

// cores is a replica's CPU limit, or zero.
func (f *Function) cores() float64 { return float64(f.Limits.MilliCPU) / 1000 }

// CoresPerRequest is the profile's CPUShare. If that is unknown, a replica is taken to use its whole
// limit, or one core, just when its slots are full.
func (f *Function) CoresPerRequest() float64 {
	return cmp.Or(f.CPUShare, cmp.Or(f.cores(), 1)/float64(f.Slots))
}

// times draws one function's times.
type times struct {
	profile timing.Profile
	// requests is drawn from in order of arrival, so that a request is as long under one policy as another.
	requests, replicas rand.PCG

	// slowdown is how many times over one request would use the CPU limit. So many at once stay within it.
	slowdown    float64
	unthrottled int
}

func newTimes(f *Function, seed uint64) times {
	key := workload.Key(seed, "times of "+f.Name)
	t := times{profile: f.Profile, unthrottled: math.MaxInt}
	t.requests.Seed(key[0], key[1])
	t.replicas.Seed(key[2], key[3])
	if t.profile.Stop == nil {
		t.profile.Stop = timing.Fixed(0)
	}
	if f.CPUShare*float64(f.Slots) > f.cores() && f.cores() > 0 {
		t.slowdown = f.CPUShare / f.cores()
		t.unthrottled = int(f.cores() / f.CPUShare)
	}
	return t
}

func (t *times) coldStart() time.Duration { return draw(t.profile.ColdStart, &t.replicas) }
func (t *times) stop() time.Duration      { return draw(t.profile.Stop, &t.replicas) }

func (t *times) exec(call *workload.Call) time.Duration {
	if call.Exec > 0 {
		return call.Exec
	}
	return max(1, draw(t.profile.Exec, &t.requests))
}

func draw(from timing.Distribution, source *rand.PCG) time.Duration {
	if fixed, ok := from.(timing.Fixed); ok {
		return time.Duration(fixed)
	}
	return from.Quantile(float64(source.Uint64()>>11) / (1 << 53))
}

// throttled is how long a request takes as one of so many on a replica, whose CPU quota is spoken for
// until quotaFreeAt. It ends when the quota has covered the work before it and its own, but no later
// than an even share of the limit would have it.
func (t *times) throttled(now, exec time.Duration, together int, quotaFreeAt *time.Duration) time.Duration {
	if t.slowdown == 0 {
		return exec
	}
	alone := time.Duration(min(float64(exec)*t.slowdown, float64(timing.Longest*24)))
	*quotaFreeAt = max(now-timing.QuotaPeriod, *quotaFreeAt) + alone
	if together <= t.unthrottled {
		return exec
	}
	return max(exec, time.Duration(min(float64(*quotaFreeAt-now), float64(alone)*float64(together))))
}
