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

// started counts a request once, when its cold wait is over. Any wait for a slot comes after that.
func (m *metrics) started(now time.Duration, call *request) {
	if !call.started {
		call.started, call.startedAt = true, now
		m.at(now).Started++
	}
}

func (m *metrics) finished(now time.Duration, call *request) {
	load := m.at(now)
	load.Finished++
	load.Busy += (now - call.startedAt).Seconds()
	if call.Failed {
		load.Errors++
	}
	if call.refused {
		load.Refused++
	}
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
