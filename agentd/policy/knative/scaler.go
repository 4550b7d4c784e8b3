package knative

import (
	"fmt"
	"math"

	"github.com/thaw/thaw/agentd/policy"
)

type scaler struct {
	settings settings
	function policy.Function
	capacity float64

	demand        demand
	stable, panic buckets
	decider       decider
	delayed       policy.Peak
	revision      revision

	// now and ready are as last seen. Now is zero before that.
	now   policy.Time
	ready int

	// The last evaluation saw load and decided on a count, which the scale-down delay made into wanted.
	load            means
	decided, wanted int
	spare           bool
}

func newScaler(given settings, function policy.Function) *scaler {
	capacity := given.capacity(function)
	return &scaler{
		settings: given, function: function, capacity: capacity,
		demand: demand{limit: float64(function.Scaling.MaxInflight), least: float64(given.window) / unitsPerRequest, service: 1},
		stable: newBuckets(given.window),
		panic:  newBuckets(policy.Seconds(math.Round(panicShare * float64(given.window)))),
		decider: decider{
			perReplica: max(capacity*given.utilisation, leastTarget), upRate: maxUpRate, downRate: maxDownRate,
			window: given.window, fewest: function.Scaling.Min,
		},
		revision: revision{window: given.window, retention: given.retention},
	}
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	first := s.now == 0
	if first && seen.Ready > 1 {
		s.decider.panicAt(seen.Now)
		s.decider.panicPeak = seen.Ready
	}

	demand := s.demand.during(&seen)
	s.collect(&seen, demand)
	load := means{stable: s.stable.mean(s.now), panic: s.panic.mean(s.now)}
	if first || seen.Crossed(evaluateEvery) || (s.wanted == 0 && demand > 0) {
		s.evaluate(load)
	}

	wanted, labels := s.wanted, &s.function.Scaling
	if labels.NeverZero {
		wanted = max(wanted, 1)
	}
	replicas, next := s.revision.reconcile(&seen, wanted, s.spare)
	if replicas > 0 {
		replicas = max(replicas, labels.Min)
	}
	return policy.Decision{Replicas: replicas, Next: min(next, s.nextEvaluation(load))}
}

// collect fills the buckets. Knative writes one for each second with a request or a ready replica to scrape.
func (s *scaler) collect(seen *policy.Observation, demand float64) {
	if quietUntil := seen.Now - seen.Span; s.ready > 0 && quietUntil > s.now {
		s.write(quietUntil, quietUntil-s.now, 0)
	}
	if seen.Ready > 0 || demand > 0 {
		s.write(seen.Now, seen.Span, demand)
	}
	s.now, s.ready = seen.Now, seen.Ready
}

func (s *scaler) write(now policy.Time, span policy.Seconds, demand float64) {
	s.stable.write(now, span, demand)
	s.panic.write(now, span, demand)
}

func (s *scaler) evaluate(load means) {
	before := s.decided
	s.load, s.spare = load, s.hasSpare(load.panic)
	s.decided = s.decider.decide(s.now, s.ready, load)
	most := s.function.Scaling.Max
	s.wanted = min(s.decided, most)
	if delay := s.settings.delay; delay > 0 {
		// Any evaluations that were skipped would have repeated the one before them.
		tick := s.now.Truncate(evaluateEvery)
		s.delayed.Hold(tick-evaluateEvery, delay, min(before, most))
		s.wanted = s.delayed.Hold(tick, delay, s.wanted)
	}
}

func (s *scaler) hasSpare(inFlight float64) bool {
	return float64(s.ready)*s.capacity-burstCapacity-inFlight >= 0
}

// nextEvaluation is the first that could differ from the last if nothing happens.
func (s *scaler) nextEvaluation(load means) policy.Time {
	if s.demand.waking {
		return s.now + 1
	}
	change := s.steadyUntil(load)
	if s.wanted > min(s.decided, s.function.Scaling.Max) {
		_, heldSince := s.delayed.Highest()
		change = min(change, heldSince+s.settings.delay)
	}
	if change == policy.Never {
		return change
	}
	return max(change-1, s.now).After(evaluateEvery)
}

// steadyUntil is when the decider could next change its mind. While replicas are scraped and no request
// comes, the means only fall, so what they would not raise now they never will.
func (s *scaler) steadyUntil(load means) policy.Time {
	trial := s.decider
	switch {
	case s.ready == 0 && load.stable > 0,
		s.spare != s.hasSpare(load.panic), s.spare != s.hasSpare(0),
		trial.alarming(s.ready, load), trial.decide(s.now, s.ready, load) != s.decided:
		return s.now
	case s.decider.panicking():
		return s.decider.panicUntil
	case s.decided == s.decider.lowest(s.ready):
		return policy.Never
	case s.decided == 1:
		return s.demand.lastAt + s.settings.window
	default:
		return s.stable.fallsAt()
	}
}

func (s *scaler) Reason() string {
	load, window := s.load.stable, s.settings.window
	mode := ""
	switch {
	case s.decider.panicking():
		load, window, mode = s.load.panic, s.panic.units.Length(), "in panic, which keeps its highest count: "
	case s.wanted > s.decided:
		mode = "held by the scale-down delay: "
	case load == 0 && s.demand.lastAt == 0:
		return "no request yet"
	case load == 0:
		return fmt.Sprintf("no request for %v", (s.now - s.demand.lastAt).Duration())
	}
	return fmt.Sprintf("%s%.2f requests at a time over %v, at %.3g for each replica", mode, load, window.Duration(), s.decider.perReplica)
}
