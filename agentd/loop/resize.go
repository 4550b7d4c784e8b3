package loop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// retryAfter follows a resize that failed or was refused.
	retryAfter policy.Seconds = 10
	// mostUnderWay keeps a gateway that is slow to resize from stopping the scaling of more functions than this.
	mostUnderWay = 8
	// mostTold bounds what is remembered of one function's failures, whose text may differ each time.
	mostTold = 32
)

// resize is one order on its way to the gateway.
type resize struct {
	control.Resize
	now    policy.Time
	listed openfaas.Status
	from   policy.Limits
	// past is a copy, since the loop goes on changing its own.
	past managed
	// undoes says that it raises a memory limit which the loop lowered.
	undoes bool
	// scaling says that the replica count is to change in the same tick.
	scaling bool

	function *managed
	count    *count

	// done is closed when the fields below may be read.
	done chan struct{}
	// sent says that the gateway was asked, so the function may have changed even if err is not nil.
	sent bool
	// started counts the replicas that a redeploy gave to a function which had none.
	started int
	err     error
}

// resize starts the change that the controller asks for, if any, and waits for it as long as the tick may.
func (l *Loop) resize(ctx context.Context, now policy.Time, f *function) error {
	status, controller, function := f.status, f.controller, f.managed
	order, due := controller.Resize()
	if !due || now < function.retryAt {
		return nil
	}
	from, _ := status.Limits.Parse() // Describe has checked them.
	undoes := from.MemoryBytes < min(order.Limits.MemoryBytes, function.loweredFrom)
	if len(l.underWay) >= mostUnderWay && !undoes {
		return nil
	}
	r := &resize{
		Resize: order, now: now, listed: status, from: from, past: *function, undoes: undoes, scaling: f.wanted != status.Replicas,
		function: function, count: &f.count, done: make(chan struct{}),
	}
	function.expected, function.controller = order.Limits, controller
	go func() {
		defer close(r.done)
		r.err = l.apply(ctx, r)
	}()

	var tooSlow <-chan time.Time
	if l.Patience > 0 {
		tooSlow = time.After(time.Until(l.waitUntil))
	}
	select {
	case <-r.done:
		return l.finish(now, r)
	case <-tooSlow:
	case <-ctx.Done():
	}
	l.underWay[f.name] = r
	return nil
}

func (l *Loop) collectResizes(now policy.Time) {
	for name, r := range l.underWay {
		select {
		case <-r.done:
			delete(l.underWay, name)
			_ = l.finish(now, r) // With Patience it logs its failure, and without, only a stop leaves one under way.
		default:
		}
	}
}

// awaitResizes lets each redeploy put its replica count back.
func (l *Loop) awaitResizes(now policy.Time) {
	for _, r := range l.underWay {
		<-r.done
	}
	l.collectResizes(now)
}

func (l *Loop) finish(now policy.Time, r *resize) error {
	function := r.function
	if r.sent {
		function.deployedAt = now
		// The count may have been reset and put back, by no other writer.
		r.count.excused = true
		if r.Limits.MemoryBytes < r.from.MemoryBytes {
			function.loweredFrom = max(function.loweredFrom, r.from.MemoryBytes)
		}
	} else {
		function.expected = r.past.expected
	}
	if r.started > 0 {
		function.controller.Scaled(r.started)
	}
	details := []any{"function", r.listed.QualifiedName(), "from", describe(r.from), "to", describe(r.Limits), "reason", r.Reason}
	if r.err == nil || errors.Is(r.err, context.Canceled) {
		if r.sent {
			function.told, function.backOff = nil, 0
			l.status.Totals.Resizes++
			l.Log.Info("resized", details...)
		}
		return nil
	}

	if r.sent {
		// Even an update that fails may replace the pods, and an undo waits for no spacing.
		function.backOff = min(max(2*function.backOff, retryAfter), redeploySpacing)
	}
	function.retryAt = now + max(retryAfter, function.backOff)
	message := "resize failed; scaling goes on"
	if errors.As(r.err, new(refusal)) {
		message = "resize refused; scaling goes on"
	} else if l.Patience == 0 {
		return fmt.Errorf("resizing to %s: %w", describe(r.Limits), r.err)
	}
	if cause := r.err.Error(); !function.told[cause] {
		if function.told == nil || len(function.told) >= mostTold {
			function.told = map[string]bool{}
		}
		function.told[cause] = true
		l.Log.Warn(message, append(details, "cause", cause)...)
	}
	return nil
}

func describe(limits policy.Limits) string {
	resources := limits.Resources()
	return strings.Trim(resources.CPU+"/"+resources.Memory, "/")
}
