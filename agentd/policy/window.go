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

// HighestAt is the last tick that reached the count that Hold last returned.
func (p *Peak) HighestAt() Time { return p.falling[0].at }
