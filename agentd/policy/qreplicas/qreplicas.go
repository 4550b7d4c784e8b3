// Package qreplicas learns a function's replica count by Q-learning, after Agarwal, Rodriguez and Buyya,
// "A Reinforcement Learning Approach to Reduce Serverless Function Cold Start Frequency", CCGrid 2021.
package qreplicas

import (
	"math"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/qlearn"
)

const (
	name = "q-replicas"
	// highestMax is how many actions a qlearn.Actions holds.
	highestMax = 64
)

// Kind describes the policy.
var Kind = policy.Kind{
	Name:     name,
	Summary:  "Q-learning of the replica count from CPU use and failures (Agarwal et al. 2021); one replica always stays",
	Emulated: true,
	Needs:    policy.Needs{CPU: true},
	Keys: []policy.Key{
		{Name: policy.ModelKey, Help: "the file that keeps the Q-tables between runs"},
		{Name: "max", Default: "10", Help: "the most replicas that it tries"},
		{Name: "step", Default: "5m", Help: "how long a count is held and judged"},
		{Name: "alpha", Default: "0.4", Help: "the learning rate"},
		{Name: "gamma", Default: "0.3", Help: "the discount of later rewards"},
		{Name: "epsilon", Default: "0.05", Help: "the chance of trying a random count"},
		{Name: "seed", Default: "1", Help: "the seed of those tries"},
	},
	New: func(options *policy.Options) policy.Policy {
		step := options.Duration("step")
		options.Require("step", step <= 0 || (step >= 5*time.Second && step <= 24*time.Hour), "from 5s to 24h")
		a := &agent{
			most: options.Count("max", highestMax), step: policy.SecondsIn(step), seed: options.Count("seed", math.MaxInt32),
			rates: qlearn.Rates{Alpha: options.Share("alpha"), Gamma: options.Share("gamma")}, epsilon: options.Share("epsilon"),
			tables: map[string]*table{},
		}
		options.Require("gamma", a.rates.Gamma != 1, "less than 1, since the steps never end")
		if model := options.Model(); model != nil {
			options.Fail(a.load(model))
		}
		return a
	},
}

type agent struct {
	most, seed int
	step       policy.Seconds
	rates      qlearn.Rates
	epsilon    float64
	// tables are by function, and outlive its scalers. Each scaler touches only its own.
	tables map[string]*table
}

func (a *agent) NewScaler(function policy.Function) policy.Scaler {
	if a.tables[function.Name] == nil {
		a.tables[function.Name] = newTable(a.most)
	}
	return newScaler(a, function)
}
