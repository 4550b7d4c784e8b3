package sim

import (
	"time"

	"github.com/thaw/thaw/agentd/policy"
)

// metrics are a function's gateway counters, as a scrape that lags would see them.
type metrics struct {
	lag policy.Seconds
	// latest is what has happened since the last tick, and unseen what happened before but does not show yet.
	latest   policy.Load
	busy     time.Duration
	unseen   queue[tickLoad]
	inFlight int64
}

type tickLoad struct {
	policy.Load
	visibleAt policy.Time
}

// started counts a request once, when its cold wait is over. Any wait for a slot comes after that.
func (m *metrics) started(now time.Duration, call *request) {
	if !call.counted {
		call.counted, call.countedAt = true, now
		m.latest.Started++
	}
}

func (m *metrics) finished(took time.Duration, failed bool) {
	m.latest.Finished++
	m.busy += took
	if failed {
		m.latest.Errors++
	}
}

// pending reports whether there is load still to be seen, for which every tick must be scraped.
func (m *metrics) pending() bool { return m.unseen.len() > 0 }

// scrape must be called at the first tick after anything is counted.
func (m *metrics) scrape(now policy.Time) (load policy.Load, inFlight int64) {
	load, load.Busy = m.latest, float64(m.busy)/float64(time.Second)
	m.latest, m.busy = policy.Load{}, 0
	if m.lag > 0 {
		if load.Started+load.Finished > 0 {
			m.unseen.push(tickLoad{load, now + m.lag})
		}
		if load = (policy.Load{}); m.pending() && m.unseen.front().visibleAt <= now {
			load = m.unseen.pop().Load
		}
	}
	m.inFlight += load.Started - load.Finished
	return load, m.inFlight
}

// cpuMeter integrates the CPU that a function's requests use.
type cpuMeter struct {
	cores float64
	// used is in core-nanoseconds, up to at.
	used float64
	at   time.Duration
}

func (c *cpuMeter) change(now time.Duration, cores float64) {
	// The conversion keeps the product from being fused into the sum, which only some processors would do.
	c.used += float64(c.cores * float64(now-c.at))
	c.cores, c.at = c.cores+cores, now
}

// read is the millicores used in the second that has just ended. A request's use is spread evenly over
// its time, so what would pass the replicas' limit is left for the next second.
func (c *cpuMeter) read(now time.Duration, limitMilliCPU int64, idle bool) float64 {
	const perMilliCPU = float64(time.Second) / 1000
	c.change(now, 0)
	shown := max(c.used, 0)
	if limitMilliCPU > 0 {
		shown = min(shown, float64(limitMilliCPU)*perMilliCPU)
	}
	if c.used -= shown; idle {
		c.cores, c.used = 0, 0
	}
	return shown / perMilliCPU
}
