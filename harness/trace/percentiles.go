package trace

import (
	"math"
	"time"
)

// shares are the percentiles that Azure publishes.
var shares = [...]float64{0, 0.01, 0.25, 0.5, 0.75, 0.99, 1}

// percentiles is a distribution that rises geometrically from each of the shares to the next.
type percentiles struct {
	// logs are the logarithms of the nanoseconds at each share.
	logs [len(shares)]float64
	mean time.Duration
}

// newPercentiles takes its shape from the points, and scales that to the mean.
func newPercentiles(points [len(shares)]time.Duration, mean time.Duration) *percentiles {
	p := &percentiles{mean: mean}
	unscaled, before := 0.0, shortestExec
	for i, point := range points {
		point = max(point, before)
		p.logs[i] = math.Log(float64(point))
		if i > 0 {
			between := float64(point)
			if rise := p.logs[i] - p.logs[i-1]; rise > 1e-9 {
				between = float64(point-before) / rise
			}
			unscaled += float64(between * (shares[i] - shares[i-1]))
		}
		before = point
	}
	for i := range p.logs {
		p.logs[i] += math.Log(float64(mean) / unscaled)
	}
	return p
}

func (p *percentiles) Quantile(u float64) time.Duration {
	i := 1
	for i < len(shares)-1 && u >= shares[i] {
		i++
	}
	along := (u - shares[i-1]) / (shares[i] - shares[i-1])
	return max(time.Duration(math.Exp(p.logs[i-1]+float64(along*(p.logs[i]-p.logs[i-1])))+0.5), 1)
}

func (p *percentiles) Mean() time.Duration { return p.mean }
