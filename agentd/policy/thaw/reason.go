package thaw

import (
	"fmt"
	"strconv"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/durations"
)

// furthestLook is how far ahead a reason looks for the next pre-warm. Each minute costs a prediction.
const furthestLook = 120 * minute

func (s *scaler) Reason() string {
	switch {
	case s.serving && s.wokeAt != 0 && s.sizer.held <= 1:
		return "a request is waiting for a replica to start"
	case s.serving:
		return s.sizer.reason(s.now)
	case s.last.unknown && s.last.warm:
		return "too few calls to go by, so the replica is kept for a while"
	case s.last.unknown:
		return "no call has been seen"
	}
	when := "this minute"
	if s.last.minute > minuteOf(s.now) {
		when = "the minute that begins in " + durations.Format((policy.Time(s.last.minute)*minute - s.now).Duration())
	}
	chance := fmt.Sprintf("%s%% chance of a call in %s", percent(s.last.chance), when)
	switch {
	case s.last.replicas > 1:
		return fmt.Sprintf("%s; such calls have needed %d replicas", chance, s.last.replicas)
	case s.last.warm && s.last.value > 1:
		return chance + ", which is worth a replica"
	case s.last.warm:
		return chance + "; keeping the replica costs less than starting another soon"
	case s.neverZero:
		return chance + "; the function's labels keep it from going to zero"
	}
	if at, found := s.nextPrewarm(); found {
		return fmt.Sprintf("%s; will pre-warm in %s unless called", chance, durations.Format((at - s.now).Duration()))
	}
	return chance + "; no call is likely enough to pre-warm for within two hours"
}

func percent(chance float64) string {
	if chance >= 0.1 {
		return strconv.Itoa(int(100 * chance))
	}
	return strconv.FormatFloat(max(100*chance, 0.001), 'g', 2, 64)
}

// nextPrewarm plays a copy of the history forward, with no calls.
func (s *scaler) nextPrewarm() (policy.Time, bool) {
	history := s.History
	ahead := newPredictor(s.model, &history)
	ahead.minutes, ahead.more = s.predictor.minutes, s.predictor.more
	for at := s.last.next; at < s.now+furthestLook; {
		history.Advance(minuteOf(at))
		made := s.planAt(&ahead, at, false)
		if made.warm {
			return at, true
		}
		at = made.next
	}
	return 0, false
}
