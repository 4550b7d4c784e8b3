package pretrain

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/thaw/thaw/harness/workload"
)

// madeUpFunctions and madeUpLength size the synthetic traffic that is added to the traces. It has what the
// published ones have little of, or cannot show by the minute: pure chance, jitter, drift, changes of schedule, and brief bursts.
const (
	madeUpFunctions = 400
	madeUpLength    = 60 * time.Hour
)

// madeUp is one synthetic function's calls.
func madeUp(random *rand.Rand) workload.Cursor {
	between := func(least, most float64) float64 { return least * math.Pow(most/least, random.Float64()) }
	burst, pace := 1.0, between(0.05, 2)
	if random.IntN(2) == 0 {
		burst = between(2, 40/pace)
	}
	var seconds []float64
	for from, end := 0.0, madeUpLength.Seconds(); from < end; {
		until := end
		if random.IntN(3) == 0 {
			until = min(end, from+between(0.1, 1)*end)
		}
		for _, start := range schedule(random, between, until-from) {
			for call := range int(burst) {
				seconds = append(seconds, from+start+float64(call)*pace)
			}
		}
		from = until
	}
	slices.Sort(seconds)
	return func() (workload.Call, bool) {
		if len(seconds) == 0 {
			return workload.Call{}, false
		}
		at := time.Duration(seconds[0] * float64(time.Second))
		seconds = seconds[1:]
		return workload.Call{At: at}, at < madeUpLength
	}
}

// schedule gives times in seconds: at random, on a timer that keeps to the clock, or on one that drifts.
func schedule(random *rand.Rand, between func(least, most float64) float64, length float64) (starts []float64) {
	period, kind := between(90, 6*3600), random.IntN(5)
	if kind >= 3 {
		rounded := []float64{2, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360}
		period = 60 * rounded[random.IntN(len(rounded))]
	}
	jitter := period * between(0.002, 0.15)
	for at := period * random.Float64(); at < length; {
		off := jitter * random.Float64()
		switch kind {
		case 0, 1:
			starts, at = append(starts, at), at+period*random.ExpFloat64()
		case 2:
			starts, at = append(starts, at), at+period+off
		default:
			starts, at = append(starts, at+off), at+period
		}
	}
	return starts
}
