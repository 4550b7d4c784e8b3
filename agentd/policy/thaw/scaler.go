package thaw

import (
	"cmp"
	"math"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/thaw/arrivals"
)

const (
	minute policy.Seconds = 60
	// startupRate and crowdRate are the weights of each new measurement.
	startupRate, crowdRate = 0.25, 0.1
	// longestStartup bounds how early a replica is ever asked for.
	longestStartup = 600
	// longestWake is how long a request that woke the function may still be waiting, once a replica is ready.
	longestWake policy.Seconds = 3
)

// learned is what a scaler keeps over a restart. Its size is fixed.
type learned struct {
	History arrivals.History
	// Startup is the seconds from asking for a replica until it is seen ready.
	Startup float64
	// Crowd is how many calls come together after a pause, all of which would wait for the same start.
	Crowd    float64
	Capacity capacity
	Peaks    peaks
}

type scaler struct {
	*settings
	learned
	// coldCost is in idle seconds of this function's minimum of replicas.
	coldCost  float64
	neverZero bool
	predictor predictor
	sizer     sizer

	// ahead is added to each tick, if restored state was learned by a clock that was further on.
	ahead policy.Seconds
	// now is zero until the first decision. lastCall is the tick by which the latest call had come.
	now, firstSeen, lastCall policy.Time
	// startingSince is zero unless the first replica is starting, and wokeAt unless the request that woke it is uncounted.
	startingSince, wokeAt, readyAt policy.Time
	// startedSlowly says that the last start took over a minute.
	startedSlowly bool

	last plan
	// serving says that present demand set the count, and not the plan.
	serving bool
}

func (s *settings) newScaler(function policy.Function) policy.Scaler {
	made := &scaler{
		settings: s, learned: learned{Startup: 1, Crowd: 1}, neverZero: function.Scaling.NeverZero,
		coldCost: cmp.Or(function.Scaling.ColdCost.Seconds(), s.coldCost) * policy.DefaultMemory / float64(function.MemoryBytes()*int64(function.Scaling.Min)),
	}
	made.predictor = newPredictor(s.model, &made.History)
	made.sizer = newSizer(function, &made.Capacity, s.without == cpu)
	return made
}

func minuteOf(tick policy.Time) arrivals.Minute { return arrivals.Minute(tick / minute) }

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	seen.Now += s.ahead
	s.catchUp(&seen)
	s.measureStartup(&seen)
	arrivedOver := s.learnFrom(&seen)
	needed := s.sizer.replicas(&seen, arrivedOver)
	s.Peaks.record(s.History.Recent[0], s.sizer.saturated)

	// A function that may not go to zero is always warm, which is no news to a plan that would release it.
	warm := seen.Desired > 0
	if seen.Active() || seen.Woke || seen.Now >= s.last.next || (warm != s.last.warm && !s.neverZero) {
		if s.last = s.plan(warm); s.last.warm && s.without != forecast {
			s.last.replicas = s.Peaks.forecast(s.last.chance * s.coldCost * s.Crowd / float64(minute))
		}
	}
	decision := policy.Decision{Next: s.last.next - s.ahead, Value: s.last.value}
	if s.last.warm {
		decision.Replicas = max(s.last.replicas, 1)
	}
	busy := seen.InFlight > 0 || s.wokeAt != 0 || needed > 1
	if s.serving = busy && max(needed, 1) >= decision.Replicas; busy {
		decision.Replicas, decision.Next = max(decision.Replicas, needed, 1), 0
	}
	if seen.Desired == 0 && decision.Replicas > 0 {
		s.startingSince = seen.Now
	}
	return decision
}

// catchUp keeps time in which nothing was seen, as while the metrics or agentd were down, from being learned as quiet.
func (s *scaler) catchUp(seen *policy.Observation) {
	switch {
	case s.History.Next == 0:
		s.History = *arrivals.New(minuteOf(seen.Now))
	case s.now == 0 && minuteOf(seen.Now-1) < s.History.Recent[0]:
		s.ahead = policy.Time(s.History.Recent[0]+1)*minute - seen.Now
		seen.Now += s.ahead
	case seen.Now-s.now > 2*minute:
		s.History.Skip(minuteOf(seen.Now - 1))
	}
	s.now, s.firstSeen = seen.Now, cmp.Or(s.firstSeen, seen.Now)
}

func (s *scaler) measureStartup(seen *policy.Observation) {
	switch {
	case seen.Desired == 0:
		s.wokeAt, s.startingSince = 0, 0
	case seen.Woke:
		// The request that woke it came some time in the last second.
		s.wokeAt, s.startingSince = seen.Now, seen.Now-1
	}
	if s.startingSince != 0 && seen.Ready > 0 {
		// After missed ticks, the start may have ended at any time in them.
		if seen.Span == 1 {
			s.learnStartup(seen.Now - s.startingSince)
		}
		s.startingSince, s.readyAt = 0, seen.Now
	}
}

// learnStartup believes a start of over a minute only after another. One that hung could otherwise make
// every pause look too short to release in, and then no later start would correct it.
func (s *scaler) learnStartup(took policy.Seconds) {
	believed := min(took, minute)
	if s.startedSlowly {
		believed = min(took, longestStartup)
	}
	s.Startup += float64(startupRate * (float64(believed) - s.Startup))
	s.startedSlowly = took > minute
}

// learnFrom records any call at the time that it came, and returns how long those counted now took to arrive.
func (s *scaler) learnFrom(seen *policy.Observation) (arrivedOver policy.Seconds) {
	arrivedOver = seen.Span
	if seen.Started > 0 && seen.Span == 1 && (s.wokeAt != 0 || seen.Now-s.lastCall > minute) && s.without != crowds {
		crowd := float64(seen.Started)
		if s.wokeAt == 0 {
			// Had it been cold, calls would have gone on gathering until the start ended.
			crowd += float64((crowd - 1) * max(s.Startup-2, 0))
		}
		s.Crowd += float64(crowdRate * (crowd - s.Crowd))
	}
	switch {
	case seen.Woke:
		s.record(seen.Now, max(seen.Started, 1))
	case seen.Started > 0 && s.wokeAt == 0:
		s.record(seen.Now-seen.Lag, seen.Started)
	}
	if s.wokeAt != 0 && (seen.Started > 0 || s.startingSince == 0 && seen.Now > s.readyAt+seen.Lag+longestWake) {
		arrivedOver, s.wokeAt = max(arrivedOver, seen.Now-seen.Lag-s.wokeAt+1), 0
	}
	s.History.Advance(minuteOf(seen.Now - seen.Lag))
	return arrivedOver
}

func (s *scaler) record(by policy.Time, calls int64) {
	s.lastCall = max(s.lastCall, by)
	s.History.Call(int64(s.lastCall-1), calls)
	s.predictor.forget()
}

// lead is how long before it is wanted a replica is asked for.
func (s *scaler) lead() policy.Seconds { return policy.Seconds(math.Ceil(s.Startup - 0.01)) }
