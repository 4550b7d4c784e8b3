package thaw

import (
	_ "embed"
	"encoding/json"
	"errors"
	"sync"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/thaw/arrivals"
	"github.com/thaw/thaw/internal/mlp"
)

// modelFormat must change with the meaning of any input.
const modelFormat = 1

// largestInput is above any input of either network, which are logarithms and small counts.
const largestInput = 128

// builtinFile is rebuilt by "make thaw-model".
//
//go:embed builtin.json
var builtinFile []byte

var builtin = sync.OnceValues(func() (*Model, error) { return Decode(builtinFile) })

// Model is the two networks that turn any function's history into chances. It holds nothing about a particular function.
type Model struct {
	Format int    `json:"format"`
	Policy string `json:"policy"`
	// Trained tells a reader where it came from, and whom to credit.
	Trained []string `json:"trained"`
	// Minute gives the odds of a call in a minute, and More those of another in a minute that has had one.
	Minute mlp.Net `json:"minute"`
	More   mlp.Net `json:"more"`
}

func load(content []byte) (*Model, error) {
	if content == nil {
		return builtin()
	}
	return Decode(content)
}

// Encode writes the model as JSON.
func (m Model) Encode() ([]byte, error) {
	m.Format, m.Policy = modelFormat, Name
	content, err := json.Marshal(m)
	return append(content, '\n'), err
}

// Decode reads what Encode wrote.
func Decode(content []byte) (*Model, error) {
	var m Model
	if err := policy.DecodeModel(content, Name, modelFormat, &m); err != nil {
		return nil, err
	}
	if minute, more := arrivals.Widths(); !m.Minute.Fits(minute) || !m.More.Fits(more) {
		return nil, errors.New("the model's networks have the wrong shape")
	}
	if m.Minute.Overflows(largestInput) || m.More.Overflows(largestInput) {
		return nil, errors.New("the model's weights are too large")
	}
	return &m, nil
}
