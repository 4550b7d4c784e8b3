package train

import (
	"slices"

	"github.com/thaw/thaw/agentd/policy/qresources"
)

const reportFormat = 1

// Report is what a training measured, in the terms of the thesis's chapter 8.
type Report struct {
	// Format is the version of this JSON.
	Format   int    `json:"format"`
	Policy   string `json:"policy"`
	Seed     uint64 `json:"seed"`
	Training Phase  `json:"training"`
	// KeptIteration is the one whose tables are the model's.
	KeptIteration int `json:"kept_iteration"`
	// Learned has an entry for each state.
	Learned []Choice `json:"learned"`
	// Evaluations has a phase for each dataset evaluated on, which is the training's own if no other was given.
	Evaluations       []Phase `json:"evaluations"`
	OnTrainingRecords bool    `json:"evaluated_on_training_records"`
}

// Choice is what a model does in a state.
type Choice struct {
	Table  string `json:"table"`
	State  string `json:"state"`
	Action string `json:"action"`
	// Otherwise is taken if a bound stops the Action.
	Otherwise string `json:"otherwise,omitempty"`
	// Reached is false if no training episode came to the state.
	Reached bool `json:"reached"`
}

func learned(tables *qresources.Tables) (choices []Choice) {
	for state := range qresources.State(qresources.States) {
		first, second := tables.Preferences(state)
		choice := Choice{Table: state.Table().String(), State: state.String(), Action: first.String(), Reached: slices.Max(tables.Row(state)) > 0}
		if first.Changes() {
			choice.Otherwise = second.String()
		}
		choices = append(choices, choice)
	}
	return choices
}

// Phase is the training, or an evaluation of the learned policy.
type Phase struct {
	Sources   []string `json:"sources"`
	Records   int      `json:"records"`
	Functions int      `json:"functions"`
	Notes     []string `json:"notes,omitempty"`
	// Reward is the agent's. Random and Unchanged are for scale: those of acting at random, and of never resizing.
	Reward     Rewards     `json:"reward"`
	Random     Rewards     `json:"random_reward"`
	Unchanged  Rewards     `json:"unchanged_reward"`
	Clusters   []Cluster   `json:"clusters"`
	Iterations []Iteration `json:"iterations"`
}

// Rewards sum up the iterations' average rewards.
type Rewards struct {
	Peak float64 `json:"peak"`
	Mean float64 `json:"mean"`
}

// Cluster is a row of the thesis's tables 8.1 and 8.2.
type Cluster struct {
	Label         string  `json:"label"`
	CentreSeconds float64 `json:"centre_seconds"`
	Records       int64   `json:"records"`
	// Steps were taken from the cluster's records. State was the commonest among them, and Action the most chosen.
	Steps       int64  `json:"steps"`
	State       string `json:"state,omitempty"`
	StateSteps  int64  `json:"state_steps"`
	Action      string `json:"action,omitempty"`
	ActionSteps int64  `json:"action_steps"`
}

// Iteration is a point of the thesis's figures 8.9 to 8.15.
type Iteration struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Reward is the average over the iteration's steps.
	Reward float64 `json:"reward"`
	// QSums are those of the low, medium and high tables when it ended.
	QSums   [3]float64 `json:"q_sums"`
	Seconds float64    `json:"seconds"`
	// CPUSeconds and MemoryBytes, which is resident memory, are the whole process's.
	CPUSeconds  float64 `json:"cpu_seconds"`
	MemoryBytes uint64  `json:"memory_bytes"`
}
