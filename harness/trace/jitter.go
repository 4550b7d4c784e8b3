package trace

import (
	"fmt"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

// usualSteps are those that a clock's jitter is looked for around. Every longer one is a multiple of the first.
var usualSteps = [...]time.Duration{time.Minute, 15 * time.Second, 10 * time.Second}

// enoughRows is how many it takes for a pattern in them to be more than chance.
const enoughRows = 10

// jitter finds counts that keep to a step but for a few seconds, which would pass for a much shorter step.
type jitter struct {
	rows int
	// near counts the rows within a tenth of each usual step, and stray is the first that is not exactly on it.
	near  [len(usualSteps)]int
	stray [len(usualSteps)]string
	// late says that a row is near the step but not on it.
	late [len(usualSteps)]bool
}

func (j *jitter) see(sinceFirst time.Duration, s *stretch, line int) {
	j.rows++
	for i, step := range usualSteps {
		off := sinceFirst.Abs() % step
		if min(off, step-off) <= step/10 {
			j.near[i]++
			j.late[i] = j.late[i] || off != 0
		}
		if off != 0 && j.stray[i] == "" {
			j.stray[i] = s.place(line)
		}
	}
}

func (j *jitter) check(span, spacing time.Duration) error {
	for i, step := range usualSteps {
		if j.stray[i] != "" && (j.late[i] && j.rows > 2 || j.rows >= enoughRows) && span > step*3/2 && 4*j.near[i] >= 3*j.rows {
			return fmt.Errorf("%s: most timestamps are a multiple of %s from the first, or nearly, but this one would make the step %s: "+
				"round them to their step, or if it is that short, give it in a first line such as %q",
				j.stray[i], durations.Format(step), durations.Format(spacing), exampleHeading)
		}
	}
	return nil
}
