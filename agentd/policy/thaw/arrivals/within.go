package arrivals

const (
	// MostSeconds is how many seconds with calls are told apart in a minute. One with so many is taken to have more.
	MostSeconds = 12
	mostCalls   = 4096
)

// within learns whether a minute that has had calls in so many of its seconds will have more.
type within struct {
	// These describe the latest minute with a call: how many of its seconds had one, the last that did, and its calls.
	Seconds, Last, Calls int64
	// Before are the Seconds of the three such minutes before it.
	Before [3]int64
	// Kind says how long a gap it ended, and whether that was longer than the gap before. Clock is its minute of the quarter-hour.
	Kind, Clock int64

	BySeconds [2][MostSeconds]cell
	ByBefore  [MostSeconds][4]cell
	ByKind    [16][3]cell
	ByClock   [15][2]cell
}

var withinMemories = [...]float32{2000, 12, 500, 500, 500}

// begin closes the latest minute with a call, and opens History.Next.
func (w *within) begin(h *History) {
	w.learn(false)
	age, gap := h.age(h.Next, 0), h.gap(0)
	w.Before, w.Seconds, w.Calls = [3]int64{w.Seconds, w.Before[0], w.Before[1]}, 0, 0
	w.Kind, w.Clock = int64(min(bucket(age, 0), 8)-1)*2+int64(flag(age > gap)), int64(h.Next%15)
}

func (w *within) call(second, calls int64) {
	w.learn(true)
	w.Seconds, w.Last, w.Calls = w.Seconds+1, second, w.Calls+calls
}

func (w *within) cells() [len(withinMemories)]*cell {
	nth := min(w.Seconds, MostSeconds) - 1
	return [...]*cell{
		&w.BySeconds[0][nth], &w.BySeconds[1][nth], &w.ByBefore[nth][min(max(w.Before[0]-w.Seconds+1, 0), 3)],
		&w.ByKind[w.Kind][min(nth, 2)], &w.ByClock[w.Clock][min(nth, 1)],
	}
}

func (w *within) learn(more bool) {
	if w.Seconds > 0 {
		for i, c := range w.cells() {
			c.learn(more, withinMemories[i])
		}
	}
}

// MoreInputs appends the inputs for the chance that the latest minute with a call has another.
func (h *History) MoreInputs(x []float32) []float32 {
	w := &h.Within
	for _, c := range w.cells() {
		x = append(x, c.odds(0.1), log2(c.Seen+1))
	}
	for _, before := range w.Before {
		x = append(x, logOf(before+1))
	}
	return append(x, logOf(w.Seconds), logOf(min(w.Calls, mostCalls)), logOf(h.gap(0)), logOf(h.gap(1)),
		h.Rates[1].odds(0.1), h.Rates[3].odds(0.1), h.Rates[5].odds(0.1))
}
