// Package arrivals learns when one function is called. Small tables count what followed each of sixteen kinds
// of context, and a network that all functions share weighs them into the chance of a call in a given minute.
package arrivals

// oldest is the age at which all ages look alike.
const oldest Minute = 1<<14 - 1

// History is what is known of one function. Its size is fixed.
type History struct {
	// Known counts the minutes learned from, and Next is the first that has not been.
	Known, Next Minute
	Marks       marks
	// Recent are minutes with a call, the latest first. Called counts all of them.
	Recent [4]Minute
	Called int64
	// Pauses are the latest gaps that had a quiet minute in them, and RunFrom is when the last one ended.
	Pauses  [8]Minute
	RunFrom Minute

	Cells [cellCount]cell
	// Rates are over all minutes, with each of the rateMemories.
	Rates [len(rateMemories)]cell

	Within within
}

var rateMemories = [...]float32{5, 20, 60, 240, 1440, 10080}

// New begins a history at a minute, as if that had had a call long ago.
func New(now Minute) *History {
	h := &History{Next: now, RunFrom: now - oldest}
	for i := range h.Recent {
		h.Recent[i] = now - oldest*Minute(i+1)
	}
	for i := range h.Pauses {
		h.Pauses[i] = oldest
	}
	return h
}

// Advance learns that no minute from Next up to now had a call.
func (h *History) Advance(now Minute) {
	for ; h.Next < now; h.Next++ {
		h.learn(false)
	}
}

// Skip passes over the minutes up to now, of which nothing is known.
func (h *History) Skip(now Minute) { h.Next = max(h.Next, now) }

// Call records the calls in one second, counted from the Unix epoch. Seconds must not go back.
func (h *History) Call(second, calls int64) {
	if now := Minute(second / 60); now > h.Recent[0] {
		// Late metrics may show a call in a minute that was taken for quiet.
		h.Next = min(h.Next, now)
		h.Advance(now)
		h.Within.begin(h)
		h.learn(true)
		if age := h.age(now, 0); age > 1 {
			copy(h.Pauses[1:], h.Pauses[:])
			h.Pauses[0], h.RunFrom = age, now
		}
		copy(h.Recent[1:], h.Recent[:])
		h.Recent[0], h.Called, h.Next = now, h.Called+1, now+1
		h.Marks.mark(now)
	}
	h.Within.call(second%60, calls)
}

func (h *History) learn(called bool) {
	h.Known++
	for table, index := range h.contexts(h.Next) {
		h.Cells[index].learn(called, tables[table].memory)
	}
	for i, memory := range rateMemories {
		h.Rates[i].learn(called, memory)
	}
}
