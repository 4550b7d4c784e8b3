package experiment

import (
	"context"
	"fmt"
	"time"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/load"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/internal/clock"
)

const (
	// shortestSkip is how far off the next arrival must be for the clock to jump.
	shortestSkip = time.Second
	// lookEvery is how often, at real speed, the conductor sees whether it may jump.
	lookEvery = 5 * time.Millisecond
)

// conductor runs the control loop on the experiment's clock, and jumps that clock over idle time.
type conductor struct {
	clock      *clock.Clock
	start, end time.Time
	report     func(status load.Status, now time.Time)
	// decide runs a tick, and returns when the policy next wants to be asked. It is nil if no policy runs.
	decide func(ctx context.Context, now policy.Time) (policy.Time, error)

	// These are needed only to skip.
	skip     bool
	platform *platform.Platform
	agent    *loop.Loop
	lag      policy.Seconds

	stepped policy.Time
	// decideAt is when the policy next wants to be asked.
	decideAt policy.Time
	changes  uint64
	// unseenUntil is the tick by which the metrics will have shown everything that has happened.
	unseenUntil policy.Time
}

// conduct starts the generator, and returns when scoring has ended.
func (c *conductor) conduct(ctx context.Context, generator *load.Generator) error {
	c.clock.JumpTo(c.start)
	// The first tick comes before any load, since it sets the point that counters are read from.
	if err := c.step(ctx); err != nil {
		return err
	}
	generator.Start()
	for {
		status, now := generator.Status(), c.clock.Now()
		c.report(status, now)
		if status.Silent != "" {
			return fmt.Errorf("function %s never answers: %d requests timed out and none succeeded", status.Silent, load.SilentAfter)
		}
		if status.Done() && !now.Before(c.end) {
			return nil
		}
		if err := c.step(ctx); err != nil {
			return err
		}
		if c.skip && c.jump(ctx, generator) {
			continue
		}
		wake := min(lookEvery, (c.stepped + 1).Instant().Sub(c.clock.Now()))
		if err := c.clock.WaitUntil(ctx, c.clock.Now().Add(wake)); err != nil {
			return err
		}
	}
}

// step runs the control loop if a new tick has begun.
func (c *conductor) step(ctx context.Context) (err error) {
	if now := policy.TickOf(c.clock.Now()); now > c.stepped {
		if c.stepped = now; c.decide != nil {
			c.decideAt, err = c.decide(ctx, now)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// jump moves the clock to the next arrival or decision, if nothing is happening.
func (c *conductor) jump(ctx context.Context, generator *load.Generator) bool {
	status := generator.Status()
	quiet, changes := c.platform.Activity()
	now := c.clock.Now()
	if changes != c.changes {
		c.changes, c.unseenUntil = changes, policy.TickOf(now)+1+c.lag
	}
	target := c.end
	if !status.NextDue.IsZero() {
		target = status.NextDue
	}
	if !quiet || status.InFlight > 0 || target.Sub(now) <= shortestSkip {
		return false
	}

	decideAt := c.decideAt
	if c.stepped < c.unseenUntil {
		decideAt = c.stepped + 1
	}
	if decideAt <= policy.TickOf(target) {
		target = decideAt.Instant()
	} else {
		// Nothing is due at the tick before the arrival, and running it late would show the request a tick early.
		c.stepped = policy.TickOf(target)
	}
	// A usage sample that spanned the jump would spread a burst's CPU over the idle time after it.
	c.platform.Sample(ctx)
	c.clock.JumpTo(target)
	c.agent.Skipped(policy.TickOf(target))
	return true
}
