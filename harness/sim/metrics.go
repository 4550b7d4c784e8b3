package sim

import (
	"time"

	"github.com/thaw/thaw/agentd/policy"
)

// metrics are a function's gateway counters, as a scrape that lags would see them.
type metrics struct {
	lag      policy.Seconds
	unseen   queue[tickLoad]
	inFlight int64
}

type tickLoad struct {
	policy.Load
	visibleAt policy.Time
}

func (m *metrics) at(now time.Duration) *policy.Load {
	visibleAt := tickAt(now) + 1 + m.lag
	if m.unseen.len() == 0 || m.unseen.back().visibleAt != visibleAt {
		m.unseen.push(tickLoad{visibleAt: visibleAt})
	}
	return &m.unseen.back().Load
}

func (m *metrics) started(now time.Duration) { m.at(now).Started++ }

func (m *metrics) finished(now, took time.Duration, failed bool) {
	load := m.at(now)
	load.Finished++
	load.Busy += took.Seconds()
	if failed {
		load.Errors++
	}
}

// refused counts a request that the gateway answered itself.
func (m *metrics) refused(now time.Duration) {
	m.started(now)
	m.finished(now, 0, true)
}

// pending reports whether there is load still to be seen, for which every tick must be scraped.
func (m *metrics) pending() bool { return m.unseen.len() > 0 }

func (m *metrics) scrape(now policy.Time) (load policy.Load, inFlight int64) {
	if m.pending() && m.unseen.front().visibleAt <= now {
		load = m.unseen.pop().Load
	}
	m.inFlight += load.Started - load.Finished
	return load, m.inFlight
}
