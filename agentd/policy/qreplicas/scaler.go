package qreplicas

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/qlearn"
)

const oneCore = 1000

// cause is why the count is what it is.
type cause int

const (
	firstStep cause = iota
	unmeasured
	changedByOthers
	outOfBounds
	best
	exploring
)

type scaler struct {
	*agent
	table *table
	// fewest and highest are what both the labels and the agent allow.
	fewest, highest int
	milliCPUEach    float64

	// key and the table's steps seed each choice, so that a run which loads a model goes on with new draws.
	key    uint64
	source rand.PCG
	random *rand.Rand

	meter meter
	// now, desired and whether there was a CPU figure are as last seen. Now is zero before that.
	now     policy.Time
	desired int
	gauged  bool
	// changedAt is when desired last changed, and workingUntil the last tick that may show a request's CPU.
	changedAt, workingUntil policy.Time

	// from is the state in which this step began, or zero if that is unknown.
	from   state
	last   outcome
	wanted int
	cause  cause
}

func newScaler(a *agent, function policy.Function) *scaler {
	key := fnv.New64a()
	fmt.Fprint(key, a.seed, " ", function.Name)
	fewest := max(function.Scaling.Min, 1)
	s := &scaler{
		agent: a, table: a.tables[function.Name], key: key.Sum64(),
		fewest: fewest, highest: max(fewest, min(function.Scaling.Max, a.most)),
		milliCPUEach: float64(cmp.Or(function.RequestedMilliCPU, function.Limits.MilliCPU, oneCore)),
	}
	s.random = rand.New(&s.source)
	return s
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	if s.now == 0 {
		s.meter, s.changedAt = meter{began: seen.Now}, seen.Now
		s.desired, s.wanted, s.cause = seen.Desired, seen.Desired, firstStep
	}
	if seen.Desired != s.desired {
		if s.desired, s.changedAt = seen.Desired, seen.Now; seen.Desired != s.wanted {
			s.wanted, s.cause = seen.Desired, changedByOthers
		}
	}
	if s.gauged && seen.Now-seen.Span > s.now {
		// The idle ticks that were skipped had a figure too.
		s.meter.reported = true
	}
	if s.now, s.gauged = seen.Now, seen.Usage != nil; seen.Active() {
		s.workingUntil = s.now + policy.GaugeTrail
	}
	s.meter.record(&seen, s.now <= s.workingUntil)
	if s.now >= s.meter.began.After(s.step) {
		s.endStep()
		s.meter = meter{began: s.now}
	}
	if bounded := s.bounded(s.wanted); bounded != s.wanted {
		s.wanted, s.cause = bounded, outOfBounds
	}
	if s.now < s.workingUntil {
		return policy.Decision{Replicas: s.wanted}
	}
	return policy.Decision{Replicas: s.wanted, Next: s.now.After(s.step)}
}

func (s *scaler) bounded(replicas int) int { return min(max(replicas, s.fewest), s.highest) }

func (s *scaler) endStep() {
	// A step may be this much off in length, unseen, or spent at another count, and still say what a count is worth.
	slack := s.step / 5
	switch {
	case s.fewest > s.most:
		s.cause = outOfBounds
		return
	case !s.meter.reported || s.meter.blind > slack:
		s.from, s.wanted, s.cause = state{}, s.desired, unmeasured
		return
	}
	replicas, allowed := s.bounded(s.desired), qlearn.Between(s.fewest-1, s.highest-1)
	s.last = s.meter.outcome(replicas, s.milliCPUEach)
	reached := stateOf(replicas, s.last.cpu)
	row := s.table.row(reached)

	lasted := s.now - s.meter.began
	if s.from != (state{}) && replicas == s.desired && s.changedAt <= s.meter.began+slack && max(lasted-s.step, s.step-lasted) <= slack {
		// The count that really ran gets the credit, even if the platform or someone else chose it.
		s.table.row(s.from).Update(s.rates, replicas-1, s.last.reward(), row.Value(allowed))
	}

	s.source.Seed(s.key, s.table.steps)
	s.table.steps++
	greedy := nearestBest(row, allowed, replicas-1)
	action := greedy
	if s.random.Float64() < s.epsilon {
		action = allowed.Random(s.random)
	}
	if s.from, s.wanted, s.cause = reached, action+1, best; action != greedy {
		s.cause = exploring
	}
}

// nearestBest breaks a tie with the smallest change, and upwards if two are as small.
func nearestBest(row qlearn.Row, allowed qlearn.Actions, current int) int {
	nearest := row.Best(allowed)
	for action := nearest + 1; action < len(row); action++ {
		if allowed.Has(action) && row[action] == row[nearest] && action-current <= current-nearest {
			nearest = action
		}
	}
	return nearest
}

func (s *scaler) Reason() string {
	switch s.cause {
	case firstStep:
		if !s.meter.reported {
			return "the count is held, since the platform has reported no CPU use"
		}
		return "the count is held until a step has been measured"
	case unmeasured:
		return "the count is held, since the platform reported no CPU use for all or much of the last step"
	case changedByOthers:
		return "the count was changed by someone else, and is held until the step ends"
	case outOfBounds:
		return fmt.Sprintf("the replicas must be between %d and %d", s.fewest, s.highest)
	}
	choice := "has the best value"
	if s.cause == exploring {
		choice = "is tried at random"
	}
	return fmt.Sprintf("the last step had a count of %d, %.0f%% CPU and %.0f%% failures; a count of %d %s",
		s.last.replicas, 100*s.last.cpu, 100*s.last.failures, s.wanted, choice)
}
