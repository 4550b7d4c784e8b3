package platform

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// readingInterval is in real time.
	readingInterval = time.Second
	readingTimeout  = 10 * time.Second
	// shortestWindow keeps a rate from being noise, since some runtimes count CPU in steps of 10 ms.
	shortestWindow = readingInterval / 2
	// shortestSkip tells a jump of the clock from the delay between reading it and reading the real time.
	shortestSkip = 100 * time.Millisecond
)

type reading struct {
	runtimes.Usage
	at     time.Time
	limits openfaas.Limits
}

// meter holds a replica's readings.
type meter struct {
	// turn is full while a reading is being taken, so that samples stay in order.
	turn chan struct{}
	// served counts the requests that have ended, and covered those that had by the last sample.
	served, covered uint64

	known bool
	last  reading
	// lastRealAt is the real time of the last reading.
	lastRealAt time.Time
	// The CPU rate runs from window to last. Once last is far enough past nextWindow, that takes over.
	window, nextWindow reading
}

// Sample reads usage now from every ready replica that has served a request since its last reading.
// Call it before the clock jumps, so that the work is not spread over the time skipped.
func (p *Platform) Sample(ctx context.Context) {
	p.mu.Lock()
	unread := slices.Collect(maps.Keys(p.unread))
	p.mu.Unlock()
	var readings sync.WaitGroup
	for _, r := range unread {
		readings.Go(func() { r.sample(ctx, true) })
	}
	readings.Wait()
}

// startMeter takes readings in the background for the rest of the replica's life.
func (r *replica) startMeter(readyAt time.Time) {
	p, m := r.function.platform, &r.meter
	first := reading{at: readyAt, limits: r.limits}
	*m = meter{turn: make(chan struct{}, 1), last: first, lastRealAt: time.Now(), window: first, nextWindow: first}
	m.turn <- struct{}{}
	go func() {
		// The first reading only sets the start-up's CPU aside. Without it, the first sample includes that.
		if usage, err := r.readUsage(r.life); err == nil {
			first.Usage = usage
			p.mu.Lock()
			m.known, m.last, m.window, m.nextWindow = true, first, first, first
			p.mu.Unlock()
		}
		<-m.turn

		ticker := time.NewTicker(readingInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				r.sample(r.life, false)
			case <-r.life.Done():
				return
			}
		}
	}()
}

// sample takes a reading and reports what was used since the last. Callers do not hold the mutex.
func (r *replica) sample(ctx context.Context, onlyIfUnread bool) {
	p, m := r.function.platform, &r.meter
	needed := func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return r.state != Gone && (!onlyIfUnread || m.served != m.covered)
	}
	if !needed() {
		return
	}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return
	}
	if !needed() {
		return
	}

	// The time is taken first, since the clock may jump while a slow runtime answers.
	p.mu.Lock()
	served, limits, at, realAt := m.served, r.limits, p.config.Now(), time.Now()
	p.mu.Unlock()
	usage, err := r.readUsage(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || r.state == Gone {
		return
	}
	if m.covered = served; m.covered == m.served {
		delete(p.unread, r)
	}
	sample := m.record(reading{Usage: usage, at: at, limits: limits}, realAt)
	sample.Function, sample.Replica = r.function.name, r.name
	p.config.Observer.Usage(sample)
}

func (r *replica) readUsage(ctx context.Context) (runtimes.Usage, error) {
	ctx, cancel := context.WithTimeout(ctx, readingTimeout)
	defer cancel()
	usage, err := r.function.running.Usage(ctx, r.name)
	if err != nil {
		r.function.platform.config.Log.Debug("cannot read usage", "replica", r.name, "error", err)
	}
	return usage, err
}

func (m *meter) record(latest reading, realAt time.Time) UsageSample {
	if !m.known {
		m.known, m.last.MemoryBytes = true, latest.MemoryBytes
	}
	// A sum over processes can fall when one of them exits.
	latest.CPU = max(latest.CPU, m.last.CPU)
	from := m.last.at
	// Nothing ran in time that the clock skipped, and a burst spread over it would look like no use at all.
	if ran := latest.at.Add(-realAt.Sub(m.lastRealAt)); ran.Sub(from) >= shortestSkip {
		from = ran
	}
	sample := UsageSample{
		From: from, To: latest.at, CPU: latest.CPU - m.last.CPU,
		MemoryBytes: (m.last.MemoryBytes + latest.MemoryBytes) / 2, Limits: m.last.limits,
	}
	m.last, m.lastRealAt = latest, realAt
	if latest.at.Sub(m.nextWindow.at) >= shortestWindow {
		m.window, m.nextWindow = m.nextWindow, latest
	}
	return sample
}

// milliCPU is the latest rate of use. Time that the clock skipped is time in which nothing ran.
func (m *meter) milliCPU(now time.Time) float64 {
	skipped := now.Sub(m.last.at) - time.Since(m.lastRealAt)
	span := m.last.at.Sub(m.window.at)
	if skipped >= readingInterval || span <= 0 {
		return 0
	}
	return 1000 * float64(m.last.CPU-m.window.CPU) / float64(max(span, shortestWindow))
}
