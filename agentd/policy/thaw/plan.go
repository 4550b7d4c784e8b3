package thaw

import (
	"math"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/thaw/arrivals"
)

const (
	// churnCost, in idle seconds, is charged for a start on top of its duration, so that short pauses do not cycle replicas.
	churnCost = 15
	// lookAhead is how many further minutes a decision may weigh.
	lookAhead = 2
	// Until it has had calls in trialMinutes, a function is kept after each for what a cold start is worth, up to longestTrial seconds.
	trialMinutes, longestTrial = 3, 600
)

// plan is whether to have a replica now. Calls come whatever the policy does, so each action's value
// follows from the chances and the measured costs, and nothing needs exploring at the users' expense.
type plan struct {
	// unknown says that there are too few calls to go by.
	warm, unknown bool
	// replicas is the count that was forecast, if it is more than one.
	replicas int
	// minute is the one that decided it, with that chance of a call. value is the benefit for each unit of idle cost.
	minute        arrivals.Minute
	chance, value float64
	// next is when the plan could change without a call.
	next policy.Time
}

// costs are in idle seconds.
type costs struct{ start, cold, crowd float64 }

func (s *scaler) costs() costs {
	c := costs{start: s.Startup, cold: s.coldCost, crowd: s.Crowd}
	if s.without != churn {
		c.start += churnCost
	}
	return c
}

// stretch is a minute, or what is left of this one, and what having a replica in it is expected to save and cost.
type stretch struct {
	minute              arrivals.Minute
	chance, saved, idle float64
}

func (s stretch) gain() float64 { return s.saved - s.idle }

func (c costs) of(p *predictor, at arrivals.Minute, length policy.Seconds) stretch {
	chance, waiting := p.chanceIn(at, float64(length)), c.crowd
	if at <= p.history.Recent[0] {
		waiting = 1
	}
	// A call ends the stretch, on average half-way, and would have paid for a start of its own.
	return stretch{at, chance, float64(chance * (float64(c.cold*waiting) + c.start)), float64(float64(length) * (1 - chance/2))}
}

// plan treats a function that it knows next to nothing of as a keep-alive would.
func (s *scaler) plan(warm bool) plan {
	until := max(s.firstSeen, s.lastCall) + policy.Seconds(min(s.coldCost, longestTrial))
	switch called := s.History.Called; {
	case warm && called < trialMinutes && s.now < until:
		return plan{warm: true, unknown: true, next: min(until, s.now.After(minute))}
	case called == 0:
		return plan{unknown: true, next: s.now.After(minute)}
	}
	return s.planAt(&s.predictor, s.now, warm)
}

func (s *scaler) planAt(p *predictor, now policy.Time, warm bool) plan {
	c, lead := s.costs(), s.lead()
	// A replica that is asked for now is ready then.
	ready := now + lead
	next := ready.After(minute) - lead
	if !warm {
		first := c.of(p, minuteOf(ready), ready.After(minute)-ready)
		return first.plan(c.worth(p, first, lookAhead) > c.start, next)
	}

	// No replica could be back in time for the stretches before that one, so they are all lost by releasing.
	best, gain := stretch{}, 0.0
	for from := now; from <= ready; from = from.After(minute) {
		here := c.of(p, minuteOf(from), from.After(minute)-from)
		if from == now || here.gain() > best.gain() {
			best = here
		}
		if from.After(minute) > ready {
			gain += c.worth(p, here, lookAhead)
		} else {
			gain, next = gain+here.gain(), min(next, max(from.After(minute), now+1))
		}
	}
	if s.without == earlyRelease && minuteOf(now) == p.history.Recent[0] {
		return best.plan(true, min(next, now.After(minute)))
	}
	if gain <= 0 {
		next = ready.After(minute) - lead
	}
	return best.plan(gain > 0, next)
}

// worth is a stretch's gain, with that of still having the replica after it. The latter is at most the
// cost of a start, so later minutes are looked at only when they could tip the balance.
func (c costs) worth(p *predictor, s stretch, minutesAhead int) float64 {
	if minutesAhead == 0 || math.Abs(s.gain()) >= c.start {
		return s.gain()
	}
	return s.gain() + min(max(c.worth(p, c.of(p, s.minute+1, minute), minutesAhead-1), 0), c.start)
}

func (s stretch) plan(warm bool, next policy.Time) plan {
	made := plan{warm: warm, minute: s.minute, chance: s.chance, next: next}
	if warm {
		made.value = max(s.saved/s.idle, 1)
	}
	return made
}
