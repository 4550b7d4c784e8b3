package trace

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/thaw/thaw/harness/workload"
)

// Calls plays the calls before until, as calls to the function of that index in a workload, all in run 1.
// Those known only by their step are placed uniformly at random inside it, afresh for each step.
func (f *Function) Calls(seed uint64, index int, until time.Duration) workload.Cursor {
	entries, origin := f.entries(), f.trace.origin
	if f.trace.Step == 0 {
		return func() (workload.Call, bool) {
			e, ok := entries.next()
			if !ok || e.at-origin >= until {
				return workload.Call{}, false
			}
			return workload.Call{At: e.at - origin, Function: index, Run: 1, Exec: e.exec}, true
		}
	}
	p := &placer{entries: entries, origin: origin, length: f.trace.Step, key: workload.Key(seed, f.Name)}
	p.random = rand.New(&p.source)
	return func() (workload.Call, bool) {
		if p.played == p.placed && !p.place() {
			return workload.Call{}, false
		}
		at := p.times[p.played%batch]
		if at >= until {
			return workload.Call{}, false
		}
		p.played++
		return workload.Call{At: at, Function: index, Run: 1, Exec: p.step.exec}, true
	}
}

func (f *Function) entries() scanner { return f.trace.store.scan(f.series.spilled, f.series.tail) }

// batch is how many calls are placed at a time. Changing it moves them.
const batch = 32

// placer draws each step's calls as sorted uniform times. The gaps between n such times, and the two at the ends, are
// n+1 exponential draws scaled to fill the step. The gaps after a batch are needed only as their sum, which is one
// gamma draw, and the calls after it are again uniform in what is left.
type placer struct {
	entries        scanner
	origin, length time.Duration
	key            [4]uint64
	source         rand.PCG
	random         *rand.Rand
	// step counts the calls that are yet to be placed, after the nanoseconds that are used.
	step           entry
	used           float64
	times          [batch]time.Duration
	played, placed uint
}

func (p *placer) place() bool {
	if p.step.count == 0 {
		var ok bool
		if p.step, ok = p.entries.next(); !ok {
			return false
		}
		// Only the function and the source's clock go into the seed, so no other step or selection moves these calls.
		p.source.Seed(mix(p.key[1]+uint64(p.step.at)), mix(p.key[2]+uint64(p.step.at)))
		p.used = 0
	}
	begin, left := p.step.at-p.origin, float64(p.length)-p.used
	size := min(p.step.count, batch)
	p.step.count -= size
	p.played, p.placed = 0, uint(size)
	var sums [batch]float64
	sum := 0.0
	for i := range sums[:size] {
		sum += p.random.ExpFloat64()
		sums[i] = sum
	}
	scale, used := left/(sum+p.gamma(float64(p.step.count+1))), p.used
	for i := range sums[:size] {
		// The conversion forbids a fused multiply-add, which would round differently on some processors.
		p.used = used + float64(sums[i]*scale)
		p.times[i] = begin + min(time.Duration(p.used), p.length-1)
	}
	p.used = min(p.used, float64(p.length))
	return true
}

// gamma draws the sum of so many exponentials, by the method of Marsaglia and Tsang (2000).
func (p *placer) gamma(shape float64) float64 {
	if shape == 1 {
		return p.random.ExpFloat64()
	}
	d := shape - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		x := p.random.NormFloat64()
		root := 1 + float64(c*x)
		if root <= 0 {
			continue
		}
		v, u := root*root*root, p.random.Float64()
		if u < 1-0.0331*x*x*x*x || math.Log(u) < x*x/2+d*(1-v+math.Log(v)) {
			return float64(d * v)
		}
	}
}

// mix is SplitMix64's finaliser.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
