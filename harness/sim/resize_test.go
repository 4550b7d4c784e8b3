package sim

import (
	"math"
	"testing"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/timing"
)

// resizeAt keeps the replicas as they are, and asks for other limits from a time on.
type resizeAt struct {
	at     time.Duration
	limits policy.Limits
	due    bool
	memory float64
}

func (r *resizeAt) NewScaler(policy.Function) policy.Scaler { return r }
func (*resizeAt) Reason() string                            { return "" }

func (r *resizeAt) Decide(seen policy.Observation) policy.Decision {
	r.due, r.memory = seen.Now >= tickAt(r.at), seen.Usage.MemoryBytes
	return policy.Decision{Replicas: seen.Desired}
}

func (r *resizeAt) Resize(current, _ policy.Limits) (policy.Limits, string) {
	if r.due {
		return r.limits, ""
	}
	return current, ""
}

func TestResizing(t *testing.T) {
	const use = 100 << 20
	halved, slowed := policy.Limits{MemoryBytes: 1 << 29}, policy.Limits{MilliCPU: 250}
	for name, c := range map[string]struct {
		history, at   time.Duration
		limits        policy.Limits
		share         float64
		use           int64
		idle, longest float64
	}{
		// Requests of 2 s come at 10 s and 59 s, and the run ends at 100 s. The function has one core and two slots.
		"each stretch has its own limit": {at: 60 * sec, limits: halved, use: use, idle: 57 + 39.0/2, longest: 2},
		"in the history":                 {history: 50 * sec, at: 20 * sec, limits: halved, use: use, idle: 48.0 / 2, longest: 2},
		"not with unknown memory use":    {at: 20 * sec, limits: slowed, idle: 96, longest: 2},
		"less CPU slows later requests":  {at: 20 * sec, limits: slowed, share: 1, use: use, idle: 98 - 7.9, longest: 7.9},
		"but not one that has begun":     {at: 60 * sec, limits: slowed, share: 1, use: use, idle: 96, longest: 2},
		"an assumed half core stays so":  {at: 20 * sec, limits: slowed, use: use, idle: 98 - 3.9, longest: 3.9},
	} {
		model, resizer := usual, &resizeAt{at: c.at, limits: c.limits}
		model.Exec, model.CPU, model.CPUShare, model.MemoryUse = timing.Fixed(2*sec), "1", c.share, c.use
		got := simulate(t, t, setup{model: model, policy: resizer, Workload: open(c.history, 100*sec-c.history, 10*sec, 59*sec)})
		if math.Abs(got.IdleGBSeconds-c.idle) > 1e-9 || math.Abs(got.Latency.Max-c.longest) > 1e-9 || resizer.memory != float64(c.use) {
			t.Errorf("%s: %v idle GiB·s, a longest request of %v s, and %v bytes shown", name, got.IdleGBSeconds, got.Latency.Max, resizer.memory)
		}
	}
}
