package histogram

import (
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	// The margins are in percent, so that windows of whole seconds come out exact.
	histogramMargin = 10
	forecastMargin  = 15

	// minSamples is how many idle times a histogram needs to be trusted.
	minSamples = 3
	// outOfBoundsPercent is the share of idle times past the range above which the next is forecast.
	outOfBoundsPercent = 67
)

// basis is the part of the policy that made a plan.
type basis string

const (
	standardKeepAlive basis = "the standard keep-alive, as idle times show no pattern yet"
	fromHistogram     basis = "the histogram of idle times"
	fromForecast      basis = "an ARIMA forecast, as most idle times are out of range"
)

// plan is when to be loaded, in time since the last execution ended. A reload of zero means no unloading.
type plan struct {
	basis        basis
	reload, drop policy.Seconds
}

// idleTimes is what has been learned of the times between a function's executions.
type idleTimes struct {
	// mergeBursts has a run of idle times under a minute count as one toward the tail.
	mergeBursts bool
	bins        bins
	forecaster  forecaster
}

func (t *idleTimes) record(idle policy.Seconds) {
	earlier := t.forecaster.series
	if t.mergeBursts && len(earlier) > 0 && max(idle, policy.Seconds(earlier[len(earlier)-1])) < binWidth {
		t.bins.repeats++
	}
	t.bins.record(idle)
	t.forecaster.record(idle)
}

func (t *idleTimes) plan() plan {
	b := &t.bins
	switch {
	case 100*b.outOfBounds > outOfBoundsPercent*(b.inBounds+b.outOfBounds):
		next := policy.Seconds(math.Round(t.forecaster.next()))
		return widened(fromForecast, next, next, forecastMargin)
	case b.inBounds < minSamples || !b.showPattern():
		return plan{basis: standardKeepAlive, drop: b.limit()}
	default:
		head, tail := b.percentiles()
		return widened(fromHistogram, head, tail, histogramMargin)
	}
}

func widened(by basis, earliest, latest, margin policy.Seconds) plan {
	return plan{basis: by, reload: earliest * (100 - margin) / 100, drop: (latest*(100+margin) + 99) / 100}
}
