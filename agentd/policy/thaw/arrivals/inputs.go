package arrivals

// Part is a group of the network's inputs. A training can leave one out, to see what it earns.
type Part struct {
	Name string
	// It has two inputs for each of these tables, and then others.
	firstTable, endTable int
	others               func(h *History, at Minute, prior float32, x []float32) []float32
}

// Parts are in the order of their inputs.
var Parts = []Part{
	{"rates", 0, 0, (*History).rateInputs},
	{"gaps", byFineAge, byFiveMinutes, (*History).gapInputs},
	{"clock", byFiveMinutes, byHourAgo, (*History).clockInputs},
	{"echoes", byHourAgo, tableCount, (*History).echoInputs},
}

// Width is how many inputs the part has.
func (p Part) Width() int {
	return 2*(p.endTable-p.firstTable) + len(p.others(New(week), week, 0.5, nil))
}

// Inputs appends the network's inputs for a minute after the latest call, supposing that no call comes before it.
func (h *History) Inputs(at Minute, x []float32) []float32 {
	long, indexes := h.Rates[len(h.Rates)-1], h.contexts(at)
	prior := (long.Happened + 0.1) / (long.Seen + 1)
	for _, part := range Parts {
		for _, index := range indexes[part.firstTable:part.endTable] {
			x = append(x, h.Cells[index].odds(prior), log2(h.Cells[index].Seen+1))
		}
		x = part.others(h, at, prior, x)
	}
	return x
}

// rateInputs say how often calls come, and how much is known. Every input is bounded, so that a function
// watched for a year looks like one that the network was trained on.
func (h *History) rateInputs(at Minute, prior float32, x []float32) []float32 {
	for _, rate := range h.Rates {
		x = append(x, rate.odds(prior))
	}
	return append(x, logOf(min(h.Known, week)+1), logOf(min(h.Called, 256)+1), logOf(h.age(at, 0)), logOf(h.silence(at)),
		flag(h.age(at, 0) == 1), logOf(min(h.Within.Calls, mostCalls)+1))
}

// gapInputs compare the time since the latest call with the gaps before it.
func (h *History) gapInputs(at Minute, _ float32, x []float32) []float32 {
	age, nearest := h.age(at, 0), oldest
	shortest, longest := oldest, Minute(1)
	for nth, pause := range h.Pauses {
		off := max(age-pause, pause-age)
		if shortest = min(shortest, pause); pause < oldest {
			longest = max(longest, pause)
		}
		if nearest = min(nearest, off); nth < 2 {
			x = append(x, logOf(pause), logOf(2*off+1))
		}
	}
	return append(x, logOf(2*nearest+1), logOf(h.age(at, 3)), logOf(min(h.Recent[0]-h.RunFrom, oldest)+1),
		max(logOf(shortest)-logOf(age), 0), max(logOf(age)-logOf(longest), 0))
}

// clockInputs add the minutes on either side, and the times that timers are usually set for.
func (h *History) clockInputs(at Minute, prior float32, x []float32) []float32 {
	ofHour := h.Cells[firstCells[byMinuteOfHour]:]
	return append(x, ofHour[(at+hour-1)%hour].odds(prior), ofHour[(at+1)%hour].odds(prior),
		flag(at%5 == 0), flag(at%15 == 0), flag(at%hour == 0), flag(at%hour == 1))
}

// echoInputs say what happened at and around this time yesterday, on each of the last seven days, and a week ago.
func (h *History) echoInputs(at Minute, _ float32, x []float32) []float32 {
	var exact, beside, near, around float32
	var then uint64
	for days := Minute(1); days <= 7; days++ {
		// The minute in question is bit 31.
		then = h.Marks.span(at-days*day-31, 63)
		exact, beside, near, around = exact+ones(then>>31&1), beside+ones(then>>30&0b101), near+ones(then>>26&(1<<11-1)), around+ones(then)
		if days == 1 || days == 7 {
			x = append(x, exact, log2(near+0.5), log2(around+0.5))
		}
	}
	return append(x, beside, ones(then>>30&0b111), log2(ones(then)+0.5), float32(h.Marks.at(at-hour)))
}

// Widths are how many inputs each of the two networks takes.
func Widths() (minute, more int) {
	h := New(week)
	h.Call(int64(week)*60, 1)
	return len(h.Inputs(week+1, nil)), len(h.MoreInputs(nil))
}
