package census

import (
	"time"

	"github.com/thaw/thaw/harness/load"
)

// steadyClocks is a time over which two clocks drift apart by a few milliseconds at most.
const steadyClocks = 30 * time.Second

// delays gives, for each exchange, the time that it was not with the function: its wait at the gateway, and one
// round trip.
//
// An answer leaves after the function has run, so each shows that the gateway's clock is ahead by at least some
// amount. The largest such amount, among requests answered at about the same time, turns X-Start-Time into the
// client's time. That is too late by the quickest of their ways back, and by any run time that they did not report.
func delays(exchanges []load.Exchange) []time.Duration {
	period := func(x load.Exchange) int64 { return x.Answered.UnixNano() / int64(steadyClocks) }
	leastAhead := map[int64]time.Duration{}
	for _, x := range exchanges {
		ahead := x.Forwarded.Add(x.Ran).Sub(x.Answered)
		if known, found := leastAhead[period(x)]; !x.Forwarded.IsZero() && (!found || ahead > known) {
			leastAhead[period(x)] = ahead
		}
	}
	all := make([]time.Duration, len(exchanges))
	for i, x := range exchanges {
		all[i] = x.Answered.Sub(x.Sent) - x.Ran
		if x.Forwarded.IsZero() {
			continue
		}
		for near := period(x) - 1; near <= period(x)+1; near++ {
			// A request cannot be passed on before it is sent. An amount that says so is another gateway's,
			// or from before a clock was set.
			if ahead, found := leastAhead[near]; found {
				if delay := x.Forwarded.Add(-ahead).Sub(x.Sent); delay >= 0 {
					all[i] = min(all[i], delay)
				}
			}
		}
	}
	return all
}
