package qreplicas

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/thaw/thaw/agentd/policy"
)

const (
	modelFormat = 1
	// largestValue is far beyond any sum of rewards, and keeps an update from overflowing.
	largestValue = 1e12
)

type modelFile struct {
	Max       int
	Functions map[string]savedTable
}

type savedTable struct {
	Steps  uint64
	States []savedState
}

type savedState struct {
	Replicas int `json:"replicas"`
	CPU      int `json:"cpu"`
	// Values are those of going to 1 replica, to 2, and so on. Pointers tell a null from a zero.
	Values []*float64 `json:"values"`
}

func (a *agent) load(content []byte) error {
	var file modelFile
	switch err := policy.DecodeModel(content, name, modelFormat, &file); {
	case err != nil:
		return err
	case file.Max < 1 || file.Max > highestMax || file.Functions == nil:
		return fmt.Errorf(`the model needs "functions", and a "max" from 1 to %d`, highestMax)
	case file.Max != a.most:
		return fmt.Errorf("the model was learned with max=%d, not %d; give that max, or another file", file.Max, a.most)
	}
	for _, function := range slices.Sorted(maps.Keys(file.Functions)) {
		a.tables[function] = newTable(a.most)
		if err := a.tables[function].restore(file.Functions[function]); err != nil {
			return fmt.Errorf("the model's function %q: %w", function, err)
		}
	}
	return nil
}

func (t *table) restore(saved savedTable) error {
	if saved.States == nil {
		return errors.New(`it lacks "states"`)
	}
	t.steps = saved.Steps
	given := map[state]bool{}
	for _, entry := range saved.States {
		s, problem := state{entry.Replicas, entry.CPU}, ""
		switch {
		case s.replicas < 1 || s.replicas > t.most || s.cpu < binPercent || s.cpu > 100 || s.cpu%binPercent != 0:
			problem = fmt.Sprintf("is not a state: want replicas from 1 to %d, and a cpu of 20, 40, 60, 80 or 100", t.most)
		case given[s]:
			problem = "is given twice"
		case len(entry.Values) != t.most:
			problem = fmt.Sprintf("has %d values, not %d", len(entry.Values), t.most)
		case slices.ContainsFunc(entry.Values, func(v *float64) bool { return v == nil || math.Abs(*v) > largestValue }):
			problem = fmt.Sprintf("has a value that is not a number within ±%g", largestValue)
		}
		if problem != "" {
			return fmt.Errorf("replicas %d with cpu %d %s", s.replicas, s.cpu, problem)
		}
		given[s] = true
		for action, value := range entry.Values {
			t.row(s)[action] = *value
		}
	}
	return nil
}

// Model lays the JSON out by hand, a state to a line, where an encoder would give each number its own.
func (a *agent) Model() ([]byte, error) {
	text := fmt.Appendf(nil, "{\n  \"format\": %d,\n  \"policy\": %q,\n  \"max\": %d,\n  \"functions\": {", modelFormat, name, a.most)
	comma := func(index int) string { return ","[:min(index, 1)] }
	for i, function := range slices.Sorted(maps.Keys(a.tables)) {
		quoted, err := json.Marshal(function)
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "%s\n    %s: {\"steps\": %d, \"states\": [", comma(i), quoted, a.tables[function].steps)
		for j, learned := range a.tables[function].learned() {
			line, err := json.Marshal(learned)
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "%s\n      %s", comma(j), line)
		}
		text = append(text, "\n    ]}"...)
	}
	return append(text, "\n  }\n}\n"...), nil
}

// learned leaves out the states whose values are all as they began.
func (t *table) learned() (states []savedState) {
	for replicas := 1; replicas <= t.most; replicas++ {
		for cpu := binPercent; cpu <= 100; cpu += binPercent {
			row := t.row(state{replicas, cpu})
			if !slices.ContainsFunc(row, func(value float64) bool { return value != 0 }) {
				continue
			}
			saved := savedState{Replicas: replicas, CPU: cpu}
			for action := range row {
				saved.Values = append(saved.Values, &row[action])
			}
			states = append(states, saved)
		}
	}
	return states
}
