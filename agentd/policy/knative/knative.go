// Package knative emulates Knative Serving's pod autoscaler, the KPA, scaling on concurrency.
package knative

import (
	"cmp"
	"time"

	"github.com/thaw/thaw/agentd/policy"
)

// Knative's defaults and limits.
const (
	evaluateEvery  policy.Seconds = 2
	zeroGrace      policy.Seconds = 30
	panicShare                    = 0.1
	panicThreshold                = 2
	maxUpRate                     = 1000
	maxDownRate                   = 2
	burstCapacity                 = 211
	leastTarget                   = 0.01
	shortestWindow                = 6 * time.Second
	longestWindow                 = time.Hour
)

// Kind describes the policy.
var Kind = policy.Kind{
	Name:     "knative",
	Summary:  "Knative's concurrency autoscaler, with panic mode and scale to zero",
	Emulated: true,
	Keys: []policy.Key{
		{Name: "retention", Default: "0s", Help: "how long the last replica stays once none is wanted"},
		{Name: "target", Help: "requests at a time that fill a replica, if fewer than its slots"},
		{Name: "utilisation", Default: "0.7", Help: "the share of that to aim for"},
		{Name: "window", Default: "60s", Help: "the stable window; the panic window is a tenth of it"},
		{Name: "scale-down-delay", Default: "0s", Help: "how long the highest count is held"},
	},
	Sweep: policy.Sweep{Key: "retention", Values: append([]string{"0s"}, policy.IdleTimes...)},
	New: func(options *policy.Options) policy.Policy {
		given := readSettings(options)
		return policy.Func(func(function policy.Function) policy.Scaler { return newScaler(given, function) })
	},
}

type settings struct {
	target, utilisation      float64
	window, delay, retention policy.Seconds
}

func readSettings(options *policy.Options) settings {
	utilisation := options.Number("utilisation")
	window, delay := options.Duration("window"), options.Delay("scale-down-delay")
	// A value that could not be read is zero, and has its own error.
	options.Require("utilisation", utilisation <= 1, "a share of at most 1, such as 0.7")
	options.Require("window", window <= 0 || (window >= shortestWindow && window <= longestWindow), "6s to 1h, as Knative does")
	options.Require("scale-down-delay", delay <= longestWindow, "at most 1h, as Knative does")
	return settings{
		target: options.Number("target"), utilisation: utilisation,
		window: policy.SecondsIn(window), delay: policy.SecondsIn(delay), retention: policy.SecondsIn(options.Delay("retention")),
	}
}

// capacity is how many requests at a time Knative takes a replica to hold.
func (s settings) capacity(function policy.Function) float64 {
	slots := float64(function.Slots)
	return min(cmp.Or(s.target, slots), slots)
}
