package calibrate

import (
	"context"

	"github.com/thaw/thaw/harness/results"
)

// readMemoryUse finds the most that one replica of each function held, since the peak decides how far a limit may fall.
func (r *run) readMemoryUse(ctx context.Context) (map[string]int64, error) {
	peaks := map[string]int64{}
	for _, arm := range r.recorded {
		for sample, err := range results.ReadUsage(ctx, r.dir, arm) {
			if err != nil {
				return nil, err
			}
			peaks[sample.Function] = max(peaks[sample.Function], sample.MemoryBytes)
		}
	}
	return peaks, nil
}
