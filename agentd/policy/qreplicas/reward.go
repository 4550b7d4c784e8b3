package qreplicas

// The paper's thresholds. It gives no size for a penalty: this one outweighs any reward.
const (
	mostCPU      = 0.75
	mostFailures = 0.7
	penalty      = 1
)

// outcome is what a step came to. Its shares are from 0 to 1, and all zero if there was no request.
type outcome struct {
	replicas                 int
	cpu, successes, failures float64
}

// reward is the paper's equation 2, less its penalties.
func (o outcome) reward() float64 {
	// The conversions keep products from being fused into sums, which only some processors would do.
	reward := float64(0.5*o.cpu) + 0.3/float64(o.replicas) + float64(0.1*o.failures)
	if o.successes > 0.5 {
		reward += float64(0.1 * o.successes)
	}
	if o.cpu > mostCPU {
		reward -= penalty
	}
	if o.failures > mostFailures {
		reward -= penalty
	}
	return reward
}
