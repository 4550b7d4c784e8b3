package sim

import (
	"context"
	"time"

	"github.com/thaw/thaw/harness/workload"
)

// feed plays one stream's calls into its functions.
type feed struct {
	stream workload.Stream
	// functions are all the simulation's, by index.
	functions []*function

	cursor workload.Cursor
	// call is the next one; its At is never after the last.
	call workload.Call
	// awaited is the function whose answer a closed stream is waiting for.
	awaited    *function
	answeredAt time.Duration
}

func newFeed(stream workload.Stream, functions []*function) *feed {
	f := &feed{stream: stream, functions: functions, cursor: stream.Open()}
	f.pull()
	return f
}

func (f *feed) pull() {
	var more bool
	if f.call, more = f.cursor(); !more {
		f.call.At = never
	}
}

func (f *feed) due() time.Duration {
	if f.awaited != nil {
		return never
	}
	return max(f.call.At, f.answeredAt)
}

func (f *feed) nextEvent() time.Duration {
	next := f.due()
	for _, index := range f.stream.Functions {
		next = min(next, f.functions[index].nextEvent())
	}
	return next
}

func (f *feed) unfinished() bool {
	for _, index := range f.stream.Functions {
		if f.functions[index].unanswered() {
			return true
		}
	}
	return f.call.At != never
}

func (f *feed) detached() bool {
	for _, index := range f.stream.Functions {
		if !f.functions[index].controller.Detached() {
			return false
		}
	}
	return true
}

func (f *feed) endScoring(end time.Duration) {
	for _, index := range f.stream.Functions {
		f.functions[index].endScoring(end)
	}
}

// advance handles every call and event before until.
func (f *feed) advance(ctx context.Context, until time.Duration) {
	played := 0
	for f.await(until); f.due() < until; f.await(until) {
		if played++; played%callsBetweenLooks == 0 && ctx.Err() != nil {
			return
		}
		due, target := f.due(), f.functions[f.call.Function]
		// What happens at the very time of a call comes before it.
		target.advance(due + 1)
		target.arrive(due, &f.call)
		if f.stream.Closed {
			f.awaited = target
		}
		f.pull()
	}
	for _, index := range f.stream.Functions {
		f.functions[index].advance(until)
	}
}

func (f *feed) await(until time.Duration) {
	if f.awaited == nil {
		return
	}
	for f.awaited.unanswered() && f.awaited.nextEvent() < until {
		f.awaited.handle(f.awaited.nextEvent())
	}
	if !f.awaited.unanswered() {
		f.awaited, f.answeredAt = nil, f.awaited.now
	}
}
