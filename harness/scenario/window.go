package scenario

import (
	"fmt"
	"time"

	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/durations"
)

// SetWindow scores only so many whole seconds after the history. The calls in them stay as they were.
func (s *Scenario) SetWindow(window time.Duration) {
	if s.Replay != nil {
		s.Replay.Window = window
	} else {
		s.window = window
	}
}

// CheckWindow refuses a window over generated traffic that is too long, or has no call. Call Select first.
func (s *Scenario) CheckWindow(seed uint64) error {
	if s.window == 0 {
		return nil
	}
	whole := *s
	whole.History, whole.window = 0, 0
	traffic := whole.Workload(seed)
	if s.window > traffic.Length {
		return fmt.Errorf("%s: only %s is scored, too little for a window of %s; shorten --window",
			s.File, durations.Format(traffic.Length), durations.Format(s.window))
	}
	first := traffic.Length
	for _, stream := range traffic.Streams {
		if call, ok := stream.Open()(); ok {
			first = min(first, call.At)
		}
	}
	if first >= s.window {
		return fmt.Errorf("%s: a window of %s ends in the %s that pass with no call; lengthen --window",
			s.File, durations.Format(s.window), durations.Format(first.Truncate(time.Second)))
	}
	return nil
}

func shorten(w workload.Workload, window time.Duration) workload.Workload {
	if window == 0 || window >= w.Length {
		return w
	}
	w.Length = window
	end := w.End()
	for i, stream := range w.Streams {
		w.Streams[i].Open = func() workload.Cursor {
			next := stream.Open()
			return func() (workload.Call, bool) {
				call, ok := next()
				return call, ok && call.At < end
			}
		}
	}
	return w
}
