package timing

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

// longestDraw cuts off the tail of an unbounded distribution.
const longestDraw = durations.Day

// Fixed never varies.
type Fixed time.Duration

// Quantile implements Distribution.
func (f Fixed) Quantile(float64) time.Duration { return time.Duration(f) }

// Mean implements Distribution.
func (f Fixed) Mean() time.Duration { return time.Duration(f) }

func (f Fixed) String() string { return durations.Format(time.Duration(f)) }

type exponential struct{ mean time.Duration }

func (e exponential) Quantile(u float64) time.Duration {
	return bounded(-float64(e.mean) * math.Log1p(-u))
}

func (e exponential) Mean() time.Duration { return e.mean }
func (e exponential) String() string      { return "exponential:mean=" + durations.Format(e.mean) }

// logNormal is given by the moments of the time itself. Mu and sigma are those of its logarithm.
type logNormal struct {
	mean, sd  time.Duration
	mu, sigma float64
}

func newLogNormal(mean, sd time.Duration) logNormal {
	variance := math.Log1p(math.Pow(float64(sd)/float64(mean), 2))
	return logNormal{mean: mean, sd: sd, mu: math.Log(float64(mean)) - variance/2, sigma: math.Sqrt(variance)}
}

func (l logNormal) Quantile(u float64) time.Duration {
	return bounded(math.Exp(l.mu + l.sigma*math.Sqrt2*math.Erfinv(2*u-1)))
}

func (l logNormal) Mean() time.Duration { return l.mean }

func (l logNormal) String() string {
	return fmt.Sprintf("lognormal:mean=%s,sd=%s", durations.Format(l.mean), durations.Format(l.sd))
}

func bounded(nanoseconds float64) time.Duration {
	return time.Duration(min(nanoseconds, float64(longestDraw)))
}

// mostSamples is how many of a measurement's values are kept.
const mostSamples = 1000

type measured struct {
	sorted []time.Duration
	mean   time.Duration
}

// Measured draws from the samples, which it sorts. Past a thousand, neighbours are averaged, which keeps
// the mean. It is nil if there are none.
func Measured(samples []time.Duration) Distribution {
	if len(samples) == 0 {
		return nil
	}
	slices.Sort(samples)
	kept := make([]time.Duration, min(len(samples), mostSamples))
	for i := range kept {
		kept[i] = meanOf(samples[i*len(samples)/len(kept) : (i+1)*len(samples)/len(kept)])
	}
	return measured{sorted: kept, mean: meanOf(kept)}
}

func (m measured) Quantile(u float64) time.Duration { return m.sorted[int(u*float64(len(m.sorted)))] }
func (m measured) Mean() time.Duration              { return m.mean }

func meanOf(samples []time.Duration) time.Duration {
	sum := 0.0
	for _, sample := range samples {
		sum += float64(sample)
	}
	return time.Duration(sum / float64(len(samples)))
}
