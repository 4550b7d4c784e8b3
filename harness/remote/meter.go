package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/demand"
)

// countedWithin is how long past their stated lag the metrics get to show a call.
const countedWithin = 3 * time.Second

// Coverage is how many of a probe's successful calls the metrics showed.
type Coverage struct {
	Sent, Shown int
	// Delay is how long after the last answer they had shown them all.
	Delay time.Duration
	// Err is why they never showed the function, or were mostly in doubt.
	Err error
}

// Problem is nil if a policy would see its functions' load. A tenth may be lost to a restart or a failed scrape.
func (c *Coverage) Problem() error {
	switch {
	case c.Err != nil:
		return c.Err
	case c.Sent == 0:
		return errors.New("none of the probe's calls succeeded, so the metrics could not be checked")
	case 10*c.Shown < 9*c.Sent:
		return fmt.Errorf("the metrics showed %d of the probe's %d calls, so they are stale or those of only some of the gateway's replicas", c.Shown, c.Sent)
	}
	return nil
}

// meter adds up one function's successful calls, as a source of metrics tells them.
type meter struct {
	source demand.Source
	series string
	began  time.Time
	tick   int64
	listed bool
	shown  int64
	lag    time.Duration
	err    error
	// doubt is the latest, of so many among the readings.
	doubt             string
	doubted, readings int
}

// newMeter sets the starting point.
func newMeter(ctx context.Context, source demand.Source, series string) *meter {
	m := &meter{source: source, series: series, began: time.Now()}
	m.read(ctx)
	return m
}

// read does nothing twice in one second, which is a source's tick.
func (m *meter) read(ctx context.Context) {
	tick := m.began.Unix() + int64(time.Since(m.began)/time.Second)
	if tick == m.tick {
		return
	}
	sample, err := m.source.Read(ctx, tick)
	if m.tick, m.err = tick, err; err == nil {
		function, listed := sample.Functions[m.series]
		if m.readings++; sample.Doubt != "" {
			m.doubt, m.doubted = sample.Doubt, m.doubted+1
		}
		m.listed, m.shown, m.lag = m.listed || listed, m.shown+function.Finished-function.Errors, time.Duration(sample.Lag)*time.Second
	}
}

// settle waits for the metrics to catch up with the calls that were sent.
func (m *meter) settle(ctx context.Context, sent int) *Coverage {
	began := time.Now()
	for m.read(ctx); m.shown < int64(sent) && time.Since(began) < 2*m.lag+countedWithin && clock.Sleep(ctx, pause); {
		m.read(ctx)
	}
	coverage := &Coverage{Sent: sent, Shown: int(m.shown), Delay: time.Since(began)}
	switch {
	case !m.listed && m.err != nil:
		coverage.Err = fmt.Errorf("the metrics cannot be read: %w", m.err)
	case !m.listed:
		coverage.Err = fmt.Errorf("the metrics never showed %s, so they are stale or another installation's", m.series)
	case 2*m.doubted > m.readings:
		coverage.Err = fmt.Errorf("the metrics may miss some load: %s", m.doubt)
	}
	return coverage
}

// AwaitMetrics gives the metrics time to know every function of the batch, so that a policy does not begin blind.
func (b *Batch) AwaitMetrics(ctx context.Context, limit time.Duration) {
	source, began := b.NewDemand(), time.Now()
	for time.Since(began) < limit {
		sample, err := source.Read(ctx, began.Unix()+int64(time.Since(began)/time.Second))
		known := err == nil
		for _, c := range b.copies {
			_, listed := sample.Functions[c.Series]
			known = known && listed
		}
		if known || !clock.Sleep(ctx, time.Second) {
			return
		}
	}
}
