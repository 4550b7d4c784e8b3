// Package clock has the one clock of a live experiment, which runs at real speed and can jump ahead, and
// a sleep that can be cut short.
package clock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Clock never runs backward. It is safe for concurrent use.
type Clock struct {
	origin  time.Time
	began   time.Time
	skipped atomic.Int64

	mu     sync.Mutex
	jumped chan struct{}
}

// New returns a clock that reads origin now.
func New(origin time.Time) *Clock {
	return &Clock{origin: origin.Round(0), began: time.Now(), jumped: make(chan struct{})}
}

// Now is the experiment's time.
func (c *Clock) Now() time.Time {
	return c.origin.Add(time.Since(c.began) + time.Duration(c.skipped.Load()))
}

// JumpTo moves the clock ahead to t. A time already past changes nothing.
func (c *Clock) JumpTo(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ahead := t.Sub(c.Now()); ahead > 0 {
		c.skipped.Add(int64(ahead))
		close(c.jumped)
		c.jumped = make(chan struct{})
	}
}

// WaitUntil returns once the clock has reached t, by running or by jumping.
func (c *Clock) WaitUntil(ctx context.Context, t time.Time) error {
	for ctx.Err() == nil {
		c.mu.Lock()
		jumped, left := c.jumped, t.Sub(c.Now())
		c.mu.Unlock()
		if left <= 0 {
			return nil
		}
		select {
		case <-time.After(left):
		case <-jumped:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
