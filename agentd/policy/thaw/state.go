package thaw

import (
	"encoding/json"
	"fmt"

	"github.com/thaw/thaw/agentd/policy"
)

const stateFormat = 1

var _ policy.Stateful = (*scaler)(nil)

// learned is what a scaler knows that is worth keeping over a restart.
type learned struct {
	Table table
	// Startup is the measured time from asking for a replica to seeing it ready, in seconds.
	Startup   float64
	IdleSince policy.Time
	Called    bool
}

type savedState struct {
	Format int
	learned
}

func (s *scaler) MarshalBinary() ([]byte, error) {
	return json.Marshal(savedState{Format: stateFormat, learned: s.learned})
}

func (s *scaler) UnmarshalBinary(data []byte) error {
	var saved savedState
	if err := json.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("thaw's state: %w", err)
	}
	if saved.Format != stateFormat || len(saved.Table) != len(ages) {
		return fmt.Errorf("thaw's state has format %d and %d states; want %d and %d",
			saved.Format, len(saved.Table), stateFormat, len(ages))
	}
	s.learned = saved.learned
	return nil
}
