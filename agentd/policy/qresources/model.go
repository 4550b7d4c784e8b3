package qresources

import (
	"encoding/json"
	"fmt"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/qlearn"
)

const modelFormat = 1

// Tables are the three Q-tables, as the rows of all nine states. State.Table says which table a row is in.
type Tables [States][Actions]float64

// Row is a state's values.
func (t *Tables) Row(state State) qlearn.Row { return t[state][:] }

// Preferences are the state's best action, and the best for the other limit.
func (t *Tables) Preferences(state State) (first, second Action) {
	row := t.Row(state)
	other := onCPU
	if first = Action(row.Best(onCPU | onMemory)); onCPU.Has(int(first)) {
		other = onMemory
	}
	return first, Action(row.Best(other))
}

// Choose is the first of the Preferences that is allowed. Going on to the next best for a limit that is at its
// bound would undo the step that took it there, again and again.
func (t *Tables) Choose(state State, allowed qlearn.Actions) Action {
	first, second := t.Preferences(state)
	switch {
	case allowed.Has(int(first)):
		return first
	case allowed.Has(int(second)):
		return second
	case onCPU.Has(int(first)):
		return MaintainCPU
	}
	return MaintainMemory
}

// Sums adds up each table.
func (t *Tables) Sums() (sums [Levels]float64) {
	for state := range State(States) {
		for _, value := range t[state] {
			sums[state.Table()] += value
		}
	}
	return sums
}

// Model is a learned policy.
type Model struct {
	// Step is that of the Moves which it was trained with.
	Step    float64
	Tables  Tables
	Trained Origin
}

// Origin tells a reader where a model came from. The policy takes no notice of it.
type Origin struct {
	Policy  string   `json:"policy"`
	Seed    uint64   `json:"seed"`
	Sources []string `json:"sources"`
	Records int      `json:"records"`
	Notes   []string `json:"notes,omitempty"`
	// Iteration is the one whose tables were kept.
	Iteration      int       `json:"iteration"`
	CentresSeconds []float64 `json:"latency_centres_seconds"`
}

type modelFile struct {
	Format  int     `json:"format"`
	Policy  string  `json:"policy"`
	Step    float64 `json:"step"`
	Trained Origin  `json:"trained"`
	// Tables holds each value under the names of its table, state and action.
	Tables map[string]map[string]map[string]float64 `json:"tables"`
}

// Encode writes the model as JSON for people to read.
func (m *Model) Encode() ([]byte, error) {
	file := modelFile{Format: modelFormat, Policy: Name, Step: m.Step, Trained: m.Trained, Tables: map[string]map[string]map[string]float64{}}
	for table := range Level(Levels) {
		file.Tables[table.String()] = map[string]map[string]float64{}
	}
	for state := range State(States) {
		row := map[string]float64{}
		for action := range Action(Actions) {
			row[action.String()] = m.Tables[state][action]
		}
		file.Tables[state.Table().String()][state.String()] = row
	}
	content, err := json.MarshalIndent(file, "", "  ")
	return append(content, '\n'), err
}

// Decode reads what Encode wrote.
func Decode(content []byte) (*Model, error) {
	var file modelFile
	if err := policy.DecodeModel(content, Name, modelFormat, &file); err != nil {
		return nil, err
	}
	if file.Step < LeastStep || file.Step > MostStep {
		return nil, fmt.Errorf("step is %v: want a factor from %v to %v", file.Step, LeastStep, MostStep)
	}
	m := &Model{Step: file.Step, Trained: file.Trained}
	for state := range State(States) {
		for action := range Action(Actions) {
			value, found := file.Tables[state.Table().String()][state.String()][action.String()]
			if !found {
				return nil, fmt.Errorf("the %s table has no value for %q in the state %q", state.Table(), action, state)
			}
			m.Tables[state][action] = value
		}
	}
	return m, nil
}
