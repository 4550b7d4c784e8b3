package loop

import (
	"context"
	"time"

	"github.com/thaw/thaw/agentd/policy"
)

// slightlyBack is the most that a clock may be set back and simply be waited for.
const slightlyBack policy.Seconds = 2

// Run steps at each second of the wall clock until ctx ends, and then saves every function. It outlasts failures.
func (l *Loop) Run(ctx context.Context, wall func() time.Time) {
	defer l.stop()
	for ctx.Err() == nil {
		began := wall()
		if now, due := l.tickAt(began); due {
			_, _ = l.Step(ctx, now) // It has been logged.
			if l.AfterTick != nil {
				l.AfterTick(now)
			}
		}
		// However the clock is set meanwhile, the wait is at most a second.
		left := began.Truncate(time.Second).Add(time.Second).Sub(wall().Round(0))
		select {
		case <-time.After(min(left+time.Millisecond, time.Second)):
		case <-ctx.Done():
		}
	}
}

// tickAt follows the wall clock forward, as after a sleep, so that schedules keep their time of day. It never goes back.
func (l *Loop) tickAt(wall time.Time) (now policy.Time, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	plain := policy.TickOf(wall)
	switch back := l.now - (plain + l.ahead); {
	case back > slightlyBack:
		l.ahead += back + 1
		l.Log.Warn("the clock was set back; timers go on as they were", "by", back.Duration().String())
	case back >= 0:
		return l.now, false
	case plain > l.now && plain <= l.now+longestSpan:
		// It has been put right again.
		l.ahead = 0
	}
	return plain + l.ahead, true
}

func (l *Loop) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awaitResizes(l.now)
	for l.orders > 0 {
		_ = l.settle(l.now, <-l.answers) // It has been logged.
	}
	for _, f := range l.listed {
		l.save(l.now, f)
	}
}
