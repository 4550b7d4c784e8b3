package qresources

import (
	"math"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/qlearn"
)

// Action changes or keeps one limit.
type Action int

// The actions. Those that keep come first, so that a tie changes nothing.
const (
	MaintainCPU Action = iota
	MaintainMemory
	IncreaseCPU
	DecreaseCPU
	IncreaseMemory
	DecreaseMemory
	Actions = 6
)

const (
	onCPU    qlearn.Actions = 1<<MaintainCPU | 1<<IncreaseCPU | 1<<DecreaseCPU
	onMemory qlearn.Actions = 1<<MaintainMemory | 1<<IncreaseMemory | 1<<DecreaseMemory
)

// Changes is false for the two that maintain.
func (a Action) Changes() bool { return a > MaintainMemory }

func (a Action) String() string {
	return [Actions]string{"maintain CPU", "maintain memory", "increase CPU", "decrease CPU", "increase memory", "decrease memory"}[a]
}

// BoundKeys are the settings of Moves that a training and a run both have.
var BoundKeys = []policy.Key{
	{Name: "min-cpu", Default: "100m", Help: "the lowest CPU limit to set"},
	{Name: "max-cpu", Default: "2", Help: "the highest CPU limit to set"},
	{Name: "min-memory", Default: "32Mi", Help: "the lowest memory limit to set"},
	{Name: "max-memory", Default: "1Gi", Help: "the highest memory limit to set"},
}

// LeastStep and MostStep bound the factor by which an action changes a limit.
const (
	LeastStep = 1.1
	MostStep  = 4
)

// Moves say what each action does to limits, in training and in use alike.
type Moves struct {
	// Step is the factor by which a limit rises or falls.
	Step        float64
	Least, Most policy.Limits
}

// ReadMoves reads the BoundKeys.
func ReadMoves(options *policy.Options, step float64) Moves {
	m := Moves{Step: step, Least: options.Limits("min-cpu", "min-memory"), Most: options.Limits("max-cpu", "max-memory")}
	options.Require("min-cpu", m.Most.MilliCPU == 0 || m.Least.MilliCPU <= m.Most.MilliCPU, "no more than max-cpu")
	options.Require("min-memory", m.Most.MemoryBytes == 0 || m.Least.MemoryBytes <= m.Most.MemoryBytes, "no more than max-memory")
	return m
}

// Apply returns the limits after an action. It is false if the step would pass a bound or the floor.
// A limit that is already out of bounds may move towards them.
func (m Moves) Apply(action Action, limits, floor policy.Limits) (policy.Limits, bool) {
	const mebibyte = 1 << 20
	after := limits
	switch action {
	case IncreaseCPU:
		after.MilliCPU = scaled(limits.MilliCPU, m.Step, 1)
		return after, after.MilliCPU > limits.MilliCPU && after.MilliCPU <= m.Most.MilliCPU
	case DecreaseCPU:
		after.MilliCPU = scaled(limits.MilliCPU, 1/m.Step, 1)
		return after, after.MilliCPU < limits.MilliCPU && after.MilliCPU >= max(m.Least.MilliCPU, floor.MilliCPU)
	case IncreaseMemory:
		after.MemoryBytes = scaled(limits.MemoryBytes, m.Step, mebibyte)
		return after, after.MemoryBytes > limits.MemoryBytes && after.MemoryBytes <= m.Most.MemoryBytes
	case DecreaseMemory:
		after.MemoryBytes = scaled(limits.MemoryBytes, 1/m.Step, mebibyte)
		return after, after.MemoryBytes < limits.MemoryBytes && after.MemoryBytes >= max(m.Least.MemoryBytes, floor.MemoryBytes)
	}
	return after, true
}

// Allowed are the actions that Apply takes.
func (m Moves) Allowed(limits, floor policy.Limits) (allowed qlearn.Actions) {
	for action := range Action(Actions) {
		if _, ok := m.Apply(action, limits, floor); ok {
			allowed |= 1 << action
		}
	}
	return allowed
}

func scaled(limit int64, factor float64, unit int64) int64 {
	return int64(math.Round(float64(limit)*factor/float64(unit))) * unit
}
