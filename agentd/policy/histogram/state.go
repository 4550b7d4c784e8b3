package histogram

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	stateFormat = 1
	// largestSaved is beyond any real count or time, and low enough that no sum of them overflows.
	largestSaved = 1 << 40
)

var _ policy.Stateful = (*scaler)(nil)

type savedState struct {
	Format               int
	Counts               []int64
	OutOfBounds, Repeats int64
	Series               []float64
	Startup              policy.Seconds
	// IdleSince is zero if the function has not been called.
	IdleSince policy.Time
}

func (s *scaler) MarshalBinary() ([]byte, error) {
	saved := savedState{
		Format: stateFormat, Counts: s.idleTimes.bins.counts, OutOfBounds: s.idleTimes.bins.outOfBounds,
		Repeats: s.idleTimes.bins.repeats, Series: s.idleTimes.forecaster.series, Startup: s.startup,
	}
	if s.called {
		saved.IdleSince = s.idleSince
	}
	return json.Marshal(saved)
}

func (s *scaler) UnmarshalBinary(data []byte) error {
	var saved savedState
	err := json.Unmarshal(data, &saved)
	if err == nil {
		err = saved.check(len(s.idleTimes.bins.counts))
	}
	if err != nil {
		return fmt.Errorf("histogram's state: %w", err)
	}
	restored := s.idleTimes
	restored.bins, restored.forecaster = newBins(restored.bins.limit()), forecaster{series: saved.Series}
	restored.bins.outOfBounds = saved.OutOfBounds
	if restored.mergeBursts {
		restored.bins.repeats = saved.Repeats
	}
	for bin, count := range saved.Counts {
		if count > 0 {
			restored.bins.add(bin, count)
		}
	}
	s.idleTimes, s.plan, s.startup = restored, restored.plan(), saved.Startup
	if s.called = saved.IdleSince != 0; s.called {
		s.idleSince = saved.IdleSince
	}
	return nil
}

func (s savedState) check(bins int) error {
	switch {
	case s.Format != stateFormat:
		return fmt.Errorf("format is %d; want %d", s.Format, stateFormat)
	case len(s.Counts) != bins:
		return fmt.Errorf("range is %d minutes; want %d", len(s.Counts), bins)
	case len(s.Series) > seriesLength || (s.OutOfBounds > 0 && len(s.Series) == 0):
		return fmt.Errorf("series has %d idle times; want 1 to %d", len(s.Series), seriesLength)
	case anyImpossible(s.Counts...) || anyImpossible(s.OutOfBounds, s.Repeats, s.Counts[0]-s.Repeats) ||
		anyImpossible(s.Series...) || anyImpossible(s.Startup, s.IdleSince):
		return errors.New("a count or time is negative or too large")
	}
	return nil
}

func anyImpossible[T ~int64 | ~float64](values ...T) bool {
	return slices.ContainsFunc(values, func(value T) bool { return value < 0 || value > largestSaved })
}
