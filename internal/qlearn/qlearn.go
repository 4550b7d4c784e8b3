// Package qlearn is tabular Q-learning with an ε-greedy choice, as both published agents use it.
package qlearn

import (
	"math/bits"
	"math/rand/v2"
)

// Actions is a set of the actions 0 to 63, one bit each. The functions here need it not to be empty.
type Actions uint64

// Between is the actions from first to last, both included.
func Between(first, last int) Actions { return (1<<(last-first+1) - 1) << first }

// Has reports whether the action is in the set.
func (a Actions) Has(action int) bool { return a&(1<<action) != 0 }

// Random draws one of the actions, each as likely as another.
func (a Actions) Random(random *rand.Rand) int {
	for range random.IntN(bits.OnesCount64(uint64(a))) {
		a &= a - 1
	}
	return a.first()
}

func (a Actions) first() int { return bits.TrailingZeros64(uint64(a)) }

// Row is one state's value for each action.
type Row []float64

// Best is the allowed action of the highest value, and the first of them in a tie.
func (r Row) Best(allowed Actions) int {
	best := allowed.first()
	for rest := allowed & (allowed - 1); rest != 0; rest &= rest - 1 {
		if action := rest.first(); r[action] > r[best] {
			best = action
		}
	}
	return best
}

// Value is that of the Best action.
func (r Row) Value(allowed Actions) float64 { return r[r.Best(allowed)] }

// Choose is a random allowed action with the probability epsilon, and otherwise the Best.
func (r Row) Choose(allowed Actions, epsilon float64, random *rand.Rand) int {
	if random.Float64() < epsilon {
		return allowed.Random(random)
	}
	return r.Best(allowed)
}

// Rates are the learning rate and the discount.
type Rates struct {
	Alpha, Gamma float64
}

// Update moves an action's value towards its reward plus the discounted Value of the state that it led to.
func (r Row) Update(rates Rates, action int, reward, nextValue float64) {
	// The conversions keep products from being fused into sums, which only some processors would do.
	r[action] += float64(rates.Alpha * (reward + float64(rates.Gamma*nextValue) - r[action]))
}
