// Package calibrate takes the simulator's times from a live run's folder.
package calibrate

import (
	"errors"

	"github.com/thaw/thaw/harness/timing"
)

// Times are what one live run measured.
type Times struct {
	functions   map[string]timing.Profile
	pooled      timing.Profile
	description string
}

// FromRun reads the times of every arm of a live run.
func FromRun(string) (*Times, error) { return nil, errors.ErrUnsupported }

// Of gives the times of a function that the run had.
func (t *Times) Of(name string) (timing.Profile, bool) {
	profile, had := t.functions[name]
	return profile, had
}

// Pooled gives the times of all the run's functions together.
func (t *Times) Pooled() timing.Profile { return t.pooled }

// Describe says in a sentence which run the times came from.
func (t *Times) Describe() string { return t.description }
