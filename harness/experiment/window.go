package experiment

import (
	"fmt"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

const (
	usualWindow = 6 * time.Hour
	// realTimeBudget is about how long a policy's replay may take, unless the user chose the window.
	realTimeBudget = 2 * time.Minute
	// loneCallCost is the real time allowed for a call that the clock skips to.
	loneCallCost = 50 * time.Millisecond
)

// shortenWindow fits the scored period to the budget. It looks only at the arrivals, so it favours no policy.
func (p *Plan) shortenWindow() {
	p.traffic.Length = min(p.traffic.Length, usualWindow)
	callsIn := make([]int, p.traffic.Length/time.Second)
	for _, m := range p.members {
		next := m.traced.Calls(p.Seed, 0, p.traffic.End())
		for call, more := next(); more; call, more = next() {
			if call.At >= p.traffic.History {
				callsIn[(call.At-p.traffic.History)/time.Second]++
			}
		}
	}
	var realTime time.Duration
	for second, calls := range callsIn {
		// The clock cannot skip between calls that come within a second.
		if calls > 1 || calls == 1 && second > 0 && callsIn[second-1] > 0 {
			realTime += time.Second
		} else if calls == 1 {
			realTime += loneCallCost
		}
		if realTime > realTimeBudget {
			p.traffic.Length = (time.Duration(second) * time.Second).Truncate(time.Minute)
			p.notes = append(p.notes, fmt.Sprintf("The window was cut to %s, since busy traffic replays in real time; --window sets another.",
				durations.Format(p.traffic.Length)))
			return
		}
	}
}
