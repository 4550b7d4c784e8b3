package scenario

import (
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/thaw/thaw/harness/workload"
)

// draws are a stream's random numbers. The history has its own, so its length cannot move a scored call.
type draws struct{ history, scored *rand.PCG }

func newDraws(seed uint64, name string) draws {
	key := workload.Key(seed, name)
	return draws{history: rand.NewPCG(key[0], key[1]), scored: rand.NewPCG(key[2], key[3])}
}

func (d draws) of(scored bool) *rand.PCG {
	if scored {
		return d.scored
	}
	return d.history
}

// uniform draws from -most to most.
func uniform(source *rand.PCG, most time.Duration) time.Duration {
	return scale(source.Uint64(), 2*most+1) - most
}

// upTo draws from 1 to most.
func upTo(source *rand.PCG, most int) int {
	high, _ := bits.Mul64(source.Uint64(), uint64(most))
	return 1 + int(high)
}

// exponential uses von Neumann's method, which only compares integers. rand.ExpFloat64 rounds differently
// on processors that fuse multiplication and addition, so one seed could give different calls there.
func exponential(source *rand.PCG, mean time.Duration) time.Duration {
	for whole := time.Duration(0); ; whole += mean {
		// The draws that fall from x are odd in number with probability e^-x.
		fraction, odd := source.Uint64(), true
		for last, next := fraction, source.Uint64(); next < last; last, next = next, source.Uint64() {
			odd = !odd
		}
		if odd {
			return whole + scale(fraction, mean)
		}
	}
}

// scale is d × fraction / 2^64.
func scale(fraction uint64, d time.Duration) time.Duration {
	high, _ := bits.Mul64(fraction, uint64(d))
	return time.Duration(high)
}
