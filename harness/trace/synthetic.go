package trace

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/workload"
)

const (
	syntheticSeed    = 1
	dayMinutes       = 24 * 60
	syntheticMinutes = 12 * dayMinutes
	// syntheticBusiest keeps a live replay short.
	syntheticBusiest = 10
)

// syntheticMix is how many functions follow each pattern. A pattern calls at times in minutes. Rank runs
// from 0 to 1 through its functions, and spreads them evenly over the pattern's range of rates.
var syntheticMix = []struct {
	name, trigger string
	functions     int
	pattern       func(random *rand.Rand, rank float64, call func(minute float64))
}{
	{"timer", "timer", 8, timerPattern(0, 0)},
	{"drifting", "timer", 5, timerPattern(0.1, 0)},
	{"skipping", "timer", 5, timerPattern(0, 0.2)},
	{"poisson", "http", 20, poissonPattern},
	{"daily", "http", 10, dailyPattern},
	{"bursty", "queue", 12, burstyPattern},
}

// Synthetic is a made-up trace, always the same, for trying things without a real one. The caller closes it.
func Synthetic(selection Selection) (*Trace, error) {
	counts, triggers := syntheticCounts(), map[string]string{}
	t, err := traceOfCounts("synthetic", time.Minute, counts, selection)
	if err != nil {
		return nil, err
	}
	t.Layout, t.Synthetic = "Thaw's synthetic trace", true
	for _, part := range syntheticMix {
		triggers[part.name] = part.trigger
	}
	for _, f := range t.Functions {
		pattern, _, _ := strings.Cut(f.Name, "-")
		f.Trigger = triggers[pattern]
	}
	return t, nil
}

func syntheticCounts() map[string][]int {
	all := map[string][]int{}
	for _, part := range syntheticMix {
		for i := range part.functions {
			name, counts := fmt.Sprintf("%s-%02d", part.name, i+1), make([]int, syntheticMinutes)
			random := rand.New(rand.NewPCG(syntheticSeed, workload.Key(syntheticSeed, name)[0]))
			part.pattern(random, float64(i)/float64(part.functions-1), func(minute float64) {
				if at := int(minute); at < len(counts) {
					counts[at] = min(counts[at]+1, syntheticBusiest)
				}
			})
			all[name] = counts
		}
	}
	return all
}

// timerPattern is late by up to a share of its period each time, which adds up, and misses a share of its beats.
func timerPattern(lateness, missed float64) func(*rand.Rand, float64, func(float64)) {
	periods := []float64{1, 5, 10, 15, 30, 60, 6 * 60, dayMinutes}
	if lateness > 0 || missed > 0 {
		periods = []float64{5, 15, 30, 60, 3 * 60}
	}
	return func(random *rand.Rand, rank float64, call func(float64)) {
		period := periods[int(math.Round(rank*float64(len(periods)-1)))]
		for at := math.Floor(random.Float64() * period); at < syntheticMinutes; at += period * (1 + lateness*random.Float64()) {
			if random.Float64() >= missed {
				call(at)
			}
		}
	}
}

func poissonPattern(random *rand.Rand, rank float64, call func(float64)) {
	arrive(random, between(3.0/dayMinutes, 3, rank), 0, syntheticMinutes, call)
}

// dailyPattern is random arrivals whose rate falls to a tenth twelve hours from its peak.
func dailyPattern(random *rand.Rand, rank float64, call func(float64)) {
	peak := random.Float64() * dayMinutes
	arrive(random, between(1.0/60, 2, rank), 0, syntheticMinutes, func(at float64) {
		if random.Float64() < 0.55+0.45*math.Cos(2*math.Pi*(at-peak)/dayMinutes) {
			call(at)
		}
	})
}

// burstyPattern is bursts that begin at random, last 8 minutes on average, and have 1 to 5 calls a minute.
func burstyPattern(random *rand.Rand, rank float64, call func(float64)) {
	arrive(random, between(1, 24, rank)/dayMinutes, 0, syntheticMinutes, func(start float64) {
		arrive(random, between(1, 5, random.Float64()), start, start+8*random.ExpFloat64(), call)
	})
}

// arrive is a Poisson process.
func arrive(random *rand.Rand, perMinute, from, until float64, call func(float64)) {
	for at := from + random.ExpFloat64()/perMinute; at < until; at += random.ExpFloat64() / perMinute {
		call(at)
	}
}

// between goes from low to high in equal ratios.
func between(low, high, rank float64) float64 { return low * math.Pow(high/low, rank) }
