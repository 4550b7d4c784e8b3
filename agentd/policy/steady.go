package policy

// Steady counts ticks that never step back, so that a clock that is set back does not lengthen a timer.
type Steady struct {
	latest Time
	// Ahead is how far the steady ticks have come to run ahead of the clock's.
	Ahead Seconds
}

// At is the steady tick of the clock's newest tick.
func (s *Steady) At(now Time) Time {
	s.Ahead += max(s.latest-now, 0)
	s.latest = now
	return now + s.Ahead
}
