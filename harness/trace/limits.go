package trace

import (
	"fmt"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

// These bound what is selected.
const (
	mostFunctions = 200_000
	longestSpan   = 366 * durations.Day
	mostKeptBytes = 4 << 30
)

// These bound the source, whatever is selected.
const (
	mostNames         = 1_000_000
	longestSourceSpan = 10 * longestSpan
	mostCount         = 1_000_000_000
	longestStep       = durations.Day
	longestExec       = durations.Day
	mostNotes         = 10_000
)

// shortestExec stands for a recorded duration of zero: half the millisecond that most logs round to.
const shortestExec = 500 * time.Microsecond

func tooLarge(format string, args ...any) error {
	return fmt.Errorf("the trace is too large: %s; select a part of it with --functions NAMES, --sample N or --days 1-3", fmt.Sprintf(format, args...))
}
