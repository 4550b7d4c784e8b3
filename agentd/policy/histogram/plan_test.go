package histogram

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	minute = 60
	hour   = 3600
)

type times = []policy.Seconds

func repeat(count int, idle ...policy.Seconds) times { return slices.Repeat(idle, count) }

// spread has one idle time in each of the first bins.
func spread(count policy.Seconds) (idle times) {
	for bin := range count {
		idle = append(idle, bin*minute+30)
	}
	return idle
}

func TestPlans(t *testing.T) {
	standard := plan{standardKeepAlive, 0, 4 * hour}
	for name, c := range map[string]struct {
		idle times
		want plan
	}{
		"all 30.5 minutes":   {repeat(20, 1830), plan{fromHistogram, 27 * minute, 34.1 * minute}},
		"all under a minute": {repeat(10, 5, 59), plan{fromHistogram, 0, 1.1 * minute}},
		"all 5 hours":        {repeat(20, 5*hour), plan{fromForecast, 4.25 * hour, (4.25 + 1.5) * hour}},
		"none":               {nil, standard},
		"too few":            {repeat(minSamples-1, 1830), standard},
		"just enough":        {repeat(minSamples, 1830), plan{fromHistogram, 27 * minute, 34.1 * minute}},
		// k equally filled bins of 240 have a CV of √(240/k − 1).
		"a CV of 2":               {spread(48), plan{fromHistogram, 1.8 * minute, 52.8 * minute}},
		"a CV under 2":            {spread(49), standard},
		"outliers are cut":        {slices.Concat(repeat(4, 70), repeat(95, 630), repeat(1, 3*hour)), plan{fromHistogram, 9 * minute, 12.1 * minute}},
		"more are kept":           {slices.Concat(repeat(5, 10), repeat(93, 630), repeat(2, 3*hour)), plan{fromHistogram, 0, 199.1 * minute}},
		"the last bin":            {repeat(20, 4*hour-1), plan{fromHistogram, 215.1 * minute, 264 * minute}},
		"just out of range":       {repeat(20, 4*hour), plan{fromForecast, 3.4 * hour, 4.6 * hour}},
		"two thirds out of range": {repeat(20, 1830, 9*hour, 9*hour), plan{fromHistogram, 27 * minute, 34.1 * minute}},
		"three quarters":          {repeat(20, 1830, 9*hour, 9*hour, 9*hour)[1:78], plan{fromForecast, 7.65 * hour, 10.35 * hour}},
		"twice a day, by turn":    {repeat(50, 8*hour, 16*hour), plan{fromForecast, 6.8 * hour, 9.2 * hour}},
		"and the other turn":      {repeat(50, 8*hour, 16*hour)[:99], plan{fromForecast, 13.6 * hour, 18.4 * hour}},
	} {
		learned := idleTimes{mergeBursts: true, bins: newBins(4 * hour)}
		for _, idle := range c.idle {
			learned.record(idle)
			learned.plan()
		}
		if got := learned.plan(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestABurstCountsOnceTowardTheTail(t *testing.T) {
	hourly := repeat(5, append(repeat(500, 3), hour+30)...)
	for spec, drop := range map[string]policy.Seconds{"histogram": 67.1 * minute, "histogram:merge-bursts=false": 1.1 * minute} {
		s := newScaler(t, spec)
		if train(s, hourly); s.plan != (plan{fromHistogram, 0, drop}) {
			t.Errorf("%s: got %+v, want no unloading until %d", spec, s.plan, drop)
		}
	}
}

func TestRunningStatisticsMatchTheirDefinitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const count = 30
		b := newBins(count * minute)
		var sorted []int
		for _, bin := range rapid.SliceOfN(rapid.IntRange(0, count-1), 1, 300).Draw(t, "bins") {
			b.record(policy.Seconds(bin) * minute)
			sorted = append(sorted, bin)
			slices.Sort(sorted)
			edge := func(percent float64) policy.Seconds {
				return policy.Seconds(sorted[int(math.Ceil(float64(len(sorted))*percent/100))-1]) * minute
			}
			if head, tail := b.percentiles(); head != edge(5) || tail != edge(99)+minute {
				t.Fatalf("got %d and %d of %v", head, tail, sorted)
			}
			mean, variance := float64(len(sorted))/count, 0.0
			for _, filled := range b.counts {
				variance += math.Pow(float64(filled)-mean, 2) / count
			}
			if cv := math.Sqrt(variance) / mean; math.Abs(cv-2) > 1e-9 && b.showPattern() != (cv > 2) {
				t.Fatalf("a CV of %v was misjudged", cv)
			}
		}
	})
}

func TestForecastsFromABoundedSeriesAndNeverBelowIt(t *testing.T) {
	var f forecaster
	for idle := policy.Seconds(1000 * hour); idle > 0; idle -= hour {
		f.record(idle)
		if got := f.next(); len(f.series) > seriesLength || got < float64(idle) {
			t.Fatalf("forecast %v after %d, from %d values", got, idle, len(f.series))
		}
	}
}
