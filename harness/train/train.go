// Package train learns the model of q-resources from records of invocations, and evaluates it.
package train

import (
	"context"
	"errors"
	"time"

	"github.com/thaw/thaw/harness/dataset"
)

// Settings are those of a training.
type Settings struct {
	// Spec is as typed.
	Spec string
	SLO  time.Duration
	// Iterations is how many the training has.
	Iterations int
}

// ParseSettings reads a SPEC such as "q-resources:alpha=0.5,iterations=10".
func ParseSettings(spec string) (Settings, error) {
	return Settings{Spec: spec, SLO: 300 * time.Millisecond, Iterations: 50}, nil
}

// Job is a training to run. Its tables are prepared for the settings' SLO.
type Job struct {
	Settings
	Seed        uint64
	Training    *dataset.Table
	Evaluations []*dataset.Table
	// Progress is called after each iteration of the training, if it is not nil. An error ends the job.
	Progress func(Iteration) error
}

// Result is a finished job's.
type Result struct {
	// Model is the content of a model file, which is JSON.
	Model  []byte
	Report Report
}

// Run trains and evaluates.
func Run(_ context.Context, _ Job) (Result, error) { return Result{}, errors.ErrUnsupported }
