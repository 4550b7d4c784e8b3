package trace

import (
	"context"
	"fmt"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

// traceOfCounts makes a trace of each function's calls in one step after another. It lasts as long as the longest list.
// The caller names its Layout, and closes it.
func traceOfCounts(name string, step time.Duration, counts map[string][]int, selection Selection) (*Trace, error) {
	b := newBuilder(context.Background(), name, selection, defaultBudget)
	return b.build(func() error {
		if err := checkStep(step); err != nil {
			return err
		}
		b.countIn(step)
		b.trace.Layout, b.trace.Step, b.window = countsLayout, step, selection.days(0)
		steps := 0
		for function, list := range counts {
			c, err := b.roster.find([]byte(function))
			if err != nil {
				return err
			}
			steps = max(steps, len(list))
			for i, count := range list {
				if count < 0 || count > mostCount {
					return fmt.Errorf("%s has a count of %d: want 0 to %d", function, count, mostCount)
				}
				b.add(c, entry{at: time.Duration(i) * step, count: int64(count)})
			}
		}
		if steps > 0 {
			b.cover(&file{path: name}, 0, time.Duration(steps-1)*step)
		}
		return b.choose()
	})
}

func checkStep(step time.Duration) error {
	if step < time.Second || step > longestStep || step%time.Second != 0 {
		return fmt.Errorf("a step of %s is not whole seconds from 1s to %s", durations.Format(step), durations.Format(longestStep))
	}
	return nil
}
