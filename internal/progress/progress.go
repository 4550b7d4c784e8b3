// Package progress shows how far long work has got, and how long it has left.
//
// The display travels in a context, so that the code that does the work only reports a share.
// Under a context with no display, all of this does nothing.
package progress

import (
	"context"
	"io"
)

type (
	displayKey struct{}
	spanKey    struct{}
)

// span is the part of a task that a context's work stands for.
type span struct {
	task        *Task
	from, width float64
}

// To returns a context whose tasks are shown on out.
func To(ctx context.Context, out io.Writer) context.Context {
	return context.WithValue(ctx, displayKey{}, out)
}

// Begin starts a task, and returns the context to do it under. The caller ends it.
func Begin(ctx context.Context, label string) (context.Context, *Task) {
	out, shown := ctx.Value(displayKey{}).(io.Writer)
	if !shown {
		out = io.Discard
	}
	task := NewTask(out, label)
	return context.WithValue(ctx, spanKey{}, span{task, 0, 1}), task
}

// Part returns the context for a piece of the work: size, after done, out of total.
func Part[N ~int | ~int64](ctx context.Context, done, size, total N) context.Context {
	whole, begun := ctx.Value(spanKey{}).(span)
	if !begun || total <= 0 {
		return ctx
	}
	unit := whole.width / float64(total)
	return context.WithValue(ctx, spanKey{}, span{whole.task, whole.from + float64(done)*unit, float64(size) * unit})
}

// Report says how much of the context's work is done. It is cheap enough to call thousands of times a second.
func Report[N ~int | ~int64](ctx context.Context, done, total N) {
	if part, begun := ctx.Value(spanKey{}).(span); begun && total > 0 {
		part.task.Set(part.from + part.width*min(1, float64(done)/float64(total)))
	}
}
