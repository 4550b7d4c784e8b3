package thaw

import (
	"slices"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	// Each state covers a range of idle ages 6% longer than the one before, up to two days.
	stateGrowth                = 1.06
	oldestAge   policy.Seconds = 48 * 3600
	// priorVisits is how many visits the starting values count for.
	priorVisits = 8
	// slowestRate keeps the table following traffic that changes.
	slowestRate = 0.005
)

// ages are the idle ages at which the states begin. The last state has no end and always releases.
var ages = func() []policy.Seconds {
	starts := []policy.Seconds{0}
	for age := policy.Seconds(0); age < oldestAge; {
		age = max(age+1, policy.Seconds(float64(age)*stateGrowth))
		starts = append(starts, age)
	}
	return starts
}()

func stateOf(age policy.Seconds) int {
	state, exact := slices.BinarySearch(ages, age)
	if !exact {
		state--
	}
	return state
}

func widthOf(state int) float64 { return float64(ages[state+1] - ages[state]) }

// values are one state's Q-values: the expected cost until the next call, in idle seconds of this
// function. Pre-warming needs none of its own, since it is Keep plus the cost of a start.
type values struct {
	Keep, Release, Visits float64
}

// cost is the value of the best action. A function with no replica must pay start to have one.
func (v values) cost(start float64) float64 { return min(v.Keep+start, v.Release) }

// table is a function's Q-table, by state.
type table []values

// newTable starts as a keep-alive that spends on waiting what one cold start would cost, which is
// within twice the best possible whatever the traffic.
func newTable(coldCost, startCost float64) table {
	q := make(table, len(ages))
	for state := len(q) - 2; state >= 0; state-- {
		q[state] = quietStep(state, q[state+1], startCost)
		if float64(ages[state]) < coldCost {
			q[state].Release += 2 * widthOf(state)
		}
	}
	return q
}

// quietStep is what each action costs if no call comes in a state, given the next state's values.
func quietStep(state int, next values, startCost float64) values {
	return values{Keep: widthOf(state) + next.cost(0), Release: next.cost(startCost)}
}

// learn updates the table along one episode: an idle gap that a call ended at age. Calls come whatever
// the policy does, so the gap shows what each action would have cost in each state, and nothing needs
// exploring.
//
// The update is speedy Q-learning's. It goes backward, and passes each change in a state's value on to
// the state before nearly whole, where the plain update would take thousands of gaps to cross the table.
func (q table) learn(age policy.Seconds, missCost, startCost, weight float64) {
	last := stateOf(age)
	nextBefore := q[last]
	for state := min(last, len(q)-2); state >= 0; state-- {
		before := values{Keep: float64(age - ages[state]), Release: missCost}
		after := before
		if state < last {
			before, after = quietStep(state, nextBefore, startCost), quietStep(state, q[state+1], startCost)
		}
		v := &q[state]
		nextBefore = *v
		v.Visits += weight
		rate := weight * max(1/(priorVisits+v.Visits), slowestRate)
		v.Keep += rate*(before.Keep-v.Keep) + (1-rate)*(after.Keep-before.Keep)
		v.Release += rate*(before.Release-v.Release) + (1-rate)*(after.Release-before.Release)
	}
}

// wantsReplica is the greedy action: keep or pre-warm if true, release or stay at zero if not.
func (q table) wantsReplica(state int, startCost float64) bool {
	return q[state].Keep+startCost < q[state].Release
}

// nextChange is the age at which the first later state begins whose greedy action is not want.
func (q table) nextChange(state int, startCost float64, want bool) (policy.Seconds, bool) {
	for state++; state < len(q); state++ {
		if q.wantsReplica(state, startCost) != want {
			return ages[state], true
		}
	}
	return 0, false
}
