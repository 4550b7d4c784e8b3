package policy

// Window keeps a quantity for each of the last few ticks. Ticks that were not added count as zero.
type Window struct {
	ticks  []float64
	latest Time
}

// NewWindow returns a window over the given length.
func NewWindow(length Seconds) *Window { return &Window{ticks: make([]float64, length)} }

// Add spreads an amount evenly over the span that ends now, so that missed ticks show no spike.
func (w *Window) Add(now Time, span Seconds, amount float64) {
	length := Seconds(len(w.ticks))
	for tick := max(w.latest, now-length) + 1; tick <= now; tick++ {
		share := 0.0
		if tick > now-span {
			share = amount / float64(span)
		}
		w.ticks[tick%length] = share
	}
	w.latest = now
}

// Mean is the amount per second over the window that ends at the last Add.
func (w *Window) Mean() float64 {
	sum := 0.0
	for _, amount := range w.ticks {
		sum += amount
	}
	return sum / float64(len(w.ticks))
}

// Peak holds the highest count of a recent period, so that scaling down waits for a lasting fall.
type Peak struct {
	// falling are the counts that no later one has reached, oldest first.
	falling []countAt
}

type countAt struct {
	count int
	at    Time
}

// Hold records a count and returns the highest of the period that ends now.
func (p *Peak) Hold(now Time, period Seconds, count int) int {
	kept := p.falling[:0]
	for _, earlier := range p.falling {
		if earlier.count > count && earlier.at > now-period {
			kept = append(kept, earlier)
		}
	}
	p.falling = append(kept, countAt{count, now}) //nolint:gocritic // kept is falling, filtered in place
	return p.falling[0].count
}

// Highest is the count that the last Hold returned, and when it was last recorded.
func (p *Peak) Highest() (count int, at Time) { return p.falling[0].count, p.falling[0].at }

// Tally sums whole amounts over the last few ticks. The sum never drifts, and quiet ticks cost nothing.
// Its ticks must not go back.
type Tally struct {
	// ring holds the ticks that have an amount, beginning at oldest.
	ring         []amountAt
	oldest, used int
	total        int64
}

type amountAt struct {
	amount int64
	at     Time
}

// NewTally returns a tally over the given length.
func NewTally(length Seconds) Tally { return Tally{ring: make([]amountAt, length)} }

// Length is how many ticks an amount counts for.
func (t *Tally) Length() Seconds { return Seconds(len(t.ring)) }

// Add counts an amount at each tick of the span that ends now.
func (t *Tally) Add(now Time, span Seconds, amount int64) {
	if amount == 0 {
		return
	}
	t.Total(now)
	for tick := now - min(span, t.Length()) + 1; tick <= now; tick++ {
		if t.used == 0 || t.entry(t.used-1).at < tick {
			*t.entry(t.used) = amountAt{at: tick}
			t.used++
		}
		t.entry(t.used - 1).amount += amount
		t.total += amount
	}
}

// Total is the sum over the window that ends now.
func (t *Tally) Total(now Time) int64 {
	for t.used > 0 && t.FallsAt() <= now {
		t.total -= t.ring[t.oldest].amount
		t.used--
		if t.oldest++; t.oldest == len(t.ring) {
			t.oldest = 0
		}
	}
	return t.total
}

// FallsAt is when the oldest amount of the last Total leaves the window, or Never.
func (t *Tally) FallsAt() Time {
	if t.used == 0 {
		return Never
	}
	return t.ring[t.oldest].at + t.Length()
}

func (t *Tally) entry(nth int) *amountAt {
	if nth += t.oldest; nth >= len(t.ring) {
		nth -= len(t.ring)
	}
	return &t.ring[nth]
}
