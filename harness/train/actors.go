package train

import (
	"math"
	"math/rand/v2"

	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/internal/qlearn"
)

// Each use of the seed has a stream of its own.
const (
	orderStream = iota
	learnerStream
	randomStream
)

// everyAction is open to the learner, though one that a bound stops changes nothing. Were it closed, "maintain"
// would collect the rewards of a function at its bound, and be chosen for one in the same state that is not.
var everyAction = qlearn.Between(0, qresources.Actions-1)

// learner is the thesis's algorithm 1.
type learner struct {
	*Settings
	tables qresources.Tables
	random *rand.Rand
	// taken counts the steps, and chance is ε in the current episode.
	taken  int
	chance float64
}

func (l *learner) act(current *episode) qresources.Action {
	if l.taken%l.steps == 0 {
		l.chance = l.epsilonAt(l.taken / l.steps)
	}
	l.taken++
	row := l.tables.Row(current.state)
	action := row.Choose(everyAction, l.chance, l.random)
	current.act(qresources.Action(action))
	// The next state's row may be in another table.
	row.Update(l.rates, action, current.reward, l.tables.Row(current.state).Value(everyAction))
	return qresources.Action(action)
}

func (s *Settings) epsilonAt(episode int) float64 {
	return s.minEpsilon + float64((s.epsilon-s.minEpsilon)*math.Exp(-s.decay*float64(episode)))
}

func greedy(tables *qresources.Tables) actor {
	return func(current *episode) qresources.Action {
		action := tables.Choose(current.state, current.allowed)
		current.act(action)
		return action
	}
}

func atRandom(seed uint64) actor {
	random := rand.New(rand.NewPCG(seed, randomStream))
	return func(current *episode) qresources.Action {
		action := qresources.Action(current.allowed.Random(random))
		current.act(action)
		return action
	}
}

func unchanged(*episode) qresources.Action { return qresources.MaintainCPU }
