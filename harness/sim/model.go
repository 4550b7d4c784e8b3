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
	// Profile is for the scored period, and Earlier for the history. Each needs ColdStart and Exec.
	timing.Profile
	Earlier timing.Profile
	// RunLimit is the longest that a request may run.
	RunLimit time.Duration
}

// times draws one function's times in one period.
type times struct {
	profile timing.Profile
	// requests is drawn from in order of arrival, so that a request is as long under one policy as another.
	requests, replicas rand.PCG

	coresPerRequest float64
	// slowdown is how many times over one request would use the CPU limit. So many at once stay within it.
	slowdown    float64
	unthrottled int
}

func newTimes(f *Function, profile timing.Profile, seed uint64, period string) times {
	key := workload.Key(seed, period+" times of "+f.Name)
	t := times{profile: profile, coresPerRequest: profile.CPUShare}
	t.requests.Seed(key[0], key[1])
	t.replicas.Seed(key[2], key[3])
	if t.profile.Stop == nil {
		t.profile.Stop = timing.Fixed(0)
	}
	if profile.CPUShare == 0 {
		// A replica is then taken to use its whole deployed limit, or one core, just when its slots are full.
		t.coresPerRequest = cmp.Or(float64(f.Limits.MilliCPU)/1000, 1) / float64(f.Slots)
	}
	t.limitCPU(f, f.Limits.MilliCPU)
	return t
}

func (t *times) limitCPU(f *Function, milliCPU int64) {
	limit := float64(milliCPU) / 1000
	binds := limit > 0 && t.coresPerRequest*float64(f.Slots) > limit
	if t.profile.CPUShare == 0 {
		// Rounding must not make the deployed limit bind.
		binds = milliCPU < f.Limits.MilliCPU
	}
	if t.slowdown, t.unthrottled = 0, math.MaxInt; binds {
		t.slowdown, t.unthrottled = t.coresPerRequest/limit, int(limit/t.coresPerRequest)
	}
}

// periods are a function's times in the history and from then on.
type periods struct {
	history, scored times
	from            time.Duration
}

func newPeriods(f *Function, seed uint64, from time.Duration) periods {
	return periods{newTimes(f, f.Earlier, seed, "history"), newTimes(f, f.Profile, seed, "scored"), from}
}

func (p *periods) at(now time.Duration) *times {
	if now < p.from {
		return &p.history
	}
	return &p.scored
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
