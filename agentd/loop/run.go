package loop

import (
	"context"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/clock"
)

// Run steps at every tick of the clock until ctx ends. It outlasts failures, and logs each once.
func (l *Loop) Run(ctx context.Context, ticks *clock.Clock) {
	defer func() { l.awaitResizes(policy.TickOf(ticks.Now())) }()
	lastProblem := ""
	for now := policy.TickOf(ticks.Now()); ; now = policy.TickOf(ticks.Now()) {
		_, err := l.Step(ctx, now)
		switch {
		case ctx.Err() != nil:
		case err != nil && err.Error() != lastProblem:
			lastProblem = err.Error()
			l.Log.Warn("tick failed; retrying every second", "error", err)
		case err == nil && lastProblem != "":
			lastProblem = ""
			l.Log.Info("recovered")
		}
		if l.AfterTick != nil {
			l.AfterTick(now)
		}
		if ticks.WaitUntil(ctx, now.Instant().Add(time.Second)) != nil {
			return
		}
	}
}
