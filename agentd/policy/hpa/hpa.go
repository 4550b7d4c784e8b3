// Package hpa emulates Kubernetes' Horizontal Pod Autoscaler, scaling on CPU utilisation.
package hpa

import (
	"math"
	"time"

	"github.com/thaw/thaw/agentd/policy"
)

// Kubernetes' defaults and limits.
const (
	tolerance = 0.1
	// One sync may add upPods, or multiply by upFactor if that adds more.
	upPods, upFactor  = 4, 2
	longestDownWindow = time.Hour

	syncEvery policy.Seconds = 15
	// metricsWindow is the resolution that metrics-server is installed with.
	metricsWindow policy.Seconds = 15
)

// highestTarget allows for a limit well above the request, and still catches a percentage given as a share.
const highestTarget = 10

// Kind describes the policy.
var Kind = policy.Kind{
	Name:     "hpa",
	Summary:  "Kubernetes' Horizontal Pod Autoscaler on CPU; one replica always stays",
	Emulated: true,
	Keys: []policy.Key{
		{Name: "target", Default: "0.8", Help: "the share of its requested CPU that a replica should use"},
		{Name: "down-window", Default: "5m", Help: "how long the highest recommendation is held"},
	},
	New: func(options *policy.Options) policy.Policy {
		target, downWindow := options.Number("target"), options.Delay("down-window")
		percent := math.Round(100 * target)
		options.Require("target", target < highestTarget && percent/100 == target, "a share below 10 in whole hundredths, such as 0.8 for 80%")
		options.Require("down-window", downWindow <= longestDownWindow, "at most 1h, as Kubernetes does")
		return policy.Func(func(function policy.Function) policy.Scaler {
			return newScaler(function, percent, policy.SecondsIn(downWindow))
		})
	},
}
