package pretrain

import (
	"math/rand/v2"
	"time"

	"github.com/thaw/thaw/agentd/policy/thaw/arrivals"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/mlp"
)

// collector plays functions' calls into histories, and keeps a sample of what the two networks would have been asked.
type collector struct {
	minute, more mlp.Examples
	random       *rand.Rand
	inputs       []float32
	// The inputs of the minute's network from hiddenFrom up to hiddenTo are left out.
	hiddenFrom, hiddenTo int
}

// hide takes the name of one of the arrivals.Parts, and ignores any other.
func (c *collector) hide(name string) {
	first := 0
	for _, part := range arrivals.Parts {
		if part.Name == name {
			c.hiddenFrom, c.hiddenTo = first, first+part.Width()
		}
		first += part.Width()
	}
}

// source says how one trace is sampled. What is kept is weighted to make up for what is not.
type source struct {
	length        time.Duration
	share, weight float64
}

func (c *collector) play(from source, next workload.Cursor) {
	first := workload.Epoch.Unix()
	history := arrivals.New(arrivals.Minute(first / 60))
	call, more := next()
	for minute := time.Duration(0); minute+time.Minute <= from.length; minute += time.Minute {
		at := arrivals.Minute(first/60) + arrivals.Minute(minute/time.Minute)
		due := func(within time.Duration) bool { return more && call.At < within }
		// The policy looks at a minute just before the one before it has ended.
		history.Advance(at - 1)
		c.addMinute(from, history, at, due(minute+time.Minute))
		for due(minute + time.Minute) {
			second, calls := call.At.Truncate(time.Second), int64(0)
			for ; due(second + time.Second); call, more = next() {
				calls++
			}
			history.Call(first+int64(second/time.Second), calls)
			if share := from.share / 2; history.Within.Seconds < arrivals.MostSeconds && c.random.Float64() < share {
				c.more.Add(history.MoreInputs(c.inputs), due(minute+time.Minute), float32(from.weight/share))
			}
		}
	}
}

// longRun is how many minutes in a row with a call make the next one dull.
const longRun = 8

// addMinute favours the minutes that teach most: those that begin or end a run of calls.
func (c *collector) addMinute(from source, history *arrivals.History, at arrivals.Minute, called bool) {
	share, inRun := from.share, history.Recent[0] == at-1 && at-history.RunFrom >= longRun
	switch {
	case inRun != called:
		share = min(1, 4*share)
	case inRun:
		share /= 4
	}
	if c.random.Float64() < share {
		inputs := history.Inputs(at, c.inputs)
		clear(inputs[c.hiddenFrom:c.hiddenTo])
		c.minute.Add(inputs, called, float32(from.weight/share))
	}
}
