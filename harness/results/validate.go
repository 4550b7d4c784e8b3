package results

import (
	"errors"
	"fmt"

	"github.com/thaw/thaw/harness/measure"
)

// largestFigure is far above any run's, and keeps sums and lengths of time from overflowing.
const largestFigure, longestSeconds = 1e17, 100 * 365 * 24 * 3600

// validate finds what only damage or an edit could have put in a summary, and what a report would trip over.
func (s Summary) validate() error {
	for _, seconds := range []float64{s.Scenario.HistorySeconds, s.Scenario.ScoredSeconds, s.Scenario.SLOSeconds} {
		if seconds < 0 || seconds > longestSeconds {
			return errors.New("the scenario's times must be from 0 to 100 years")
		}
	}
	if s.Price < 0 || s.Price > largestFigure {
		return errors.New("price_per_gib_hour is out of range")
	}
	for _, arm := range s.Arms {
		if len(s.Runs) == 0 && (arm.Run != 0 || arm.Unlike != nil) {
			return fmt.Errorf("%q is from another run, but the summary lists none", arm.Policy)
		}
		fits := plausible(arm.Measures)
		for i := range arm.Functions {
			fits = fits && plausible(arm.Functions[i].Measures)
		}
		for _, turn := range arm.Turns {
			fits = fits && plausible(turn.Measures)
		}
		if !fits {
			return fmt.Errorf("a measure of %q is out of range", arm.Policy)
		}
	}
	for _, curve := range s.Frontier {
		for _, point := range curve.Points {
			if !plausible(point.Measures) {
				return fmt.Errorf("a measure of %q is out of range", point.Policy)
			}
		}
		for _, against := range curve.Against {
			if against.Arm < 1 || against.Arm > len(s.Arms) {
				return fmt.Errorf("the curve of %q is set against arm %d, which the run lacks", curve.Policy, against.Arm)
			}
		}
	}
	return nil
}

func plausible(m measure.Measures) bool {
	var l measure.Latency
	if m.Latency != nil {
		l = *m.Latency
	}
	counts := min(m.Requests, m.Failed, m.Unsent, m.ColdEvents, m.FirstCalls, LaterColdStarts(m), m.Queued, m.SLOViolations, m.ReplicaStarts)
	return counts >= 0 && min(m.WaitSeconds, m.ReplicaSeconds, m.IdleGBSeconds, l.P50, l.P95, l.P99, l.Max) >= 0 &&
		max(float64(m.ColdStarts), m.WaitSeconds, m.ReplicaSeconds, m.IdleGBSeconds, l.P50, l.P95, l.P99, l.Max) <= largestFigure
}
