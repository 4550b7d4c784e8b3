package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
)

// A tick has at most ordersAtOnce scale calls open. Those that hang do not count against the next, up to mostOrders.
const ordersAtOnce, mostOrders = 16, 256

// order is one scale call.
type order struct {
	function *function
	sentAt   policy.Time
	from, to int
	details  []any
	err      error
}

// scale sends the orders that are due, rises first. One that finds no room within the tick is decided again in the
// next, so that no function is scaled on old data.
func (l *Loop) scale(ctx context.Context, now policy.Time, due []*function) (problems []error) {
	if len(due) == 0 {
		return nil
	}
	slices.SortStableFunc(due, func(a, b *function) int { return cmp.Compare(b.wanted-b.current, a.wanted-a.current) })
	var tooSlow <-chan time.Time
	if l.Patience > 0 {
		tooSlow = time.After(l.Patience)
	}
	for open := 0; open > 0 || (len(due) > 0 && l.orders < mostOrders); {
		if len(due) > 0 && open < ordersAtOnce && l.orders < mostOrders {
			l.send(ctx, now, due[0])
			due, open = due[1:], open+1
			continue
		}
		select {
		case answered := <-l.answers:
			if answered.sentAt == now {
				open--
			}
			if err := l.settle(now, answered); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", answered.function.name, err))
				if openfaas.CodeOf(err) == http.StatusTooManyRequests {
					due = nil
				}
			}
		case <-tooSlow:
			return problems
		}
	}
	return problems
}

func (l *Loop) send(ctx context.Context, now policy.Time, f *function) {
	o := &order{function: f, sentAt: now, from: f.current, to: f.wanted, details: l.detailsOf(f)}
	f.ordering = true
	f.count.ask(now, o.to)
	l.orders++
	name, namespace := f.status.Name, f.status.Namespace
	go func() {
		o.err = l.Gateway.Scale(ctx, name, namespace, o.to)
		l.answers <- o
	}()
}

func (l *Loop) detailsOf(f *function) []any {
	details := []any{"function", f.name, "from", f.current, "to", f.wanted}
	if l.Log.Enabled(context.Background(), slog.LevelInfo) {
		details = append(details, "reason", f.reason())
	}
	if value := f.controller.Value(); value > 0 {
		details = append(details, "benefit_per_cost", value)
	}
	return details
}

// collectAnswers takes those that came after their tick.
func (l *Loop) collectAnswers(now policy.Time) {
	for len(l.answers) > 0 {
		_ = l.settle(now, <-l.answers) // It has been logged.
	}
}

func (l *Loop) settle(now policy.Time, o *order) error {
	f, totals := o.function, &l.status.Totals
	f.ordering = false
	l.orders--
	switch {
	case errors.Is(o.err, context.Canceled):
		return o.err
	case o.to == 0 && openfaas.CodeOf(o.err) == http.StatusBadRequest:
		f.count.asked = none
		l.foundLimit(now, f, 0, 1)
		return nil
	case o.err != nil:
		// The order may have been carried out all the same, so it stays as asked.
		totals.FailedScales++
		f.scaling.failed(now, longestPartWait, o.err)
		if f.failure.note(now, o.err.Error()) {
			l.Log.Warn("scaling failed; retrying, and the other functions go on", append(o.details, "error", o.err)...)
		}
		return o.err
	case o.to > o.from:
		totals.ScaleUps++
	default:
		totals.ScaleDowns++
	}
	f.scaling = backoff{}
	f.failure.note(now, "")
	// A listing may have shown it already, while the answer was on its way.
	if f.count.accepted = f.count.asked == o.to; f.count.accepted {
		f.controller.Scaled(o.to)
	}
	l.Log.Info("scaled", o.details...)
	return nil
}
