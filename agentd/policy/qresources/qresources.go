// Package qresources applies the policy of Kosakov 2025: three Q-tables that resize CPU and memory,
// while openfaas-rps sets the replicas. The package harness/train learns the tables.
package qresources

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/openfaasrps"
)

// Name is the policy's.
const Name = "q-resources"

// builtin is rebuilt by "make q-resources-model".
//
//go:embed builtin.json
var builtin []byte

// Kind describes the policy.
var Kind = policy.Kind{
	Name:     Name,
	Summary:  "Kosakov 2025: Q-tables resize CPU and memory, while openfaas-rps sets the replicas",
	Emulated: true,
	Needs:    policy.Needs{CPU: true, Resizing: true},
	Keys: slices.Concat([]policy.Key{
		{Name: policy.ModelKey, Help: "a file from 'thaw train', or a URL of 'thaw serve'; else the built-in model"},
		{Name: "every", Default: "1m", Help: "how long use is watched, from a call, before each action"},
	}, BoundKeys, openfaasrps.Kind.Keys),
	Sweep: openfaasrps.Kind.Sweep,
	New: func(options *policy.Options) policy.Policy {
		content := options.Model()
		if content == nil {
			content = builtin
		}
		model, err := Decode(content)
		if options.Fail(err); err != nil {
			return nil
		}
		moves, every := ReadMoves(options, model.Step), policy.SecondsIn(options.Duration("every"))
		replicas := openfaasrps.Kind.New(options)
		return policy.Func(func(function policy.Function) policy.Scaler {
			return &scaler{Scaler: replicas.NewScaler(function), tables: &model.Tables, moves: moves, every: every}
		})
	},
}

type scaler struct {
	// Scaler sets the replicas.
	policy.Scaler
	tables *Tables
	moves  Moves
	every  policy.Seconds

	// actAt is zero until a call begins a period of watching.
	now, actAt, watchUntil policy.Time
	use                    use
}

// use is one replica's over the seconds with calls, which are what a record of an invocation describes.
type use struct {
	// Weighting each second's CPU by itself weights it by the calls in it, even though the gauge trails them.
	milliCPU, milliCPUSquared float64
	memoryBytes, readings     float64
}

func (s *scaler) Decide(seen policy.Observation) policy.Decision {
	decision := s.Scaler.Decide(seen)
	s.now = seen.Now
	measured := seen.Usage != nil && seen.Usage.MemoryBytes > 0 && seen.Ready > 0
	if measured && seen.Active() {
		if s.watchUntil = s.now + policy.GaugeTrail; s.actAt == 0 {
			s.actAt = s.now + s.every
		}
	}
	if measured && s.actAt != 0 && s.now <= s.watchUntil {
		s.use.add(*seen.Usage, float64(seen.Ready))
	}
	switch {
	case s.now < s.watchUntil:
		decision.Next = seen.Now + 1
	case s.now < s.actAt:
		decision.Next = min(decision.Next, s.actAt)
	}
	return decision
}

func (u *use) add(usage policy.Usage, replicas float64) {
	milliCPU := max(usage.MilliCPU, 0) / replicas
	u.milliCPU += milliCPU
	u.milliCPUSquared += float64(milliCPU * milliCPU)
	u.memoryBytes += usage.MemoryBytes / replicas
	u.readings++
}

func (s *scaler) Resize(current, floor policy.Limits) (policy.Limits, string) {
	if s.actAt == 0 || s.now < s.actAt {
		return current, ""
	}
	used := s.use
	s.actAt, s.use = 0, use{}
	if current.MilliCPU == 0 || current.MemoryBytes == 0 {
		return current, ""
	}
	cpu, memory := 0.0, used.memoryBytes/used.readings/float64(current.MemoryBytes)
	if used.milliCPU > 0 {
		cpu = used.milliCPUSquared / used.milliCPU / float64(current.MilliCPU)
	}
	state := StateOf(cpu, memory)
	action := s.tables.Choose(state, s.moves.Allowed(current, floor))
	wanted, _ := s.moves.Apply(action, current, floor)
	return wanted, fmt.Sprintf("%s: the best action at %s (%.0f%% and %.0f%% of the limits)", action, state, 100*cpu, 100*memory)
}
