package qreplicas

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/agentd/policy"
)

// stored is format 1, which every later release must read.
const stored = `{
  "format": 1,
  "policy": "q-replicas",
  "max": 2,
  "functions": {
    "a": {"steps": 7, "states": [
      {"replicas":1,"cpu":100,"values":[-0.448,0.2]},
      {"replicas":2,"cpu":60,"values":[0,0.0984]}
    ]},
    "b\"": {"steps": 0, "states": [
    ]}
  }
}
`

func loaded(keys, model string) (*agent, error) {
	spec, err := policy.ParseSpec("q-replicas:step=10s,"+keys, []policy.Kind{Kind})
	if err == nil {
		spec, err = spec.WithModel([]byte(model))
	}
	if err != nil {
		return nil, err
	}
	return spec.New().(*agent), nil
}

func reloaded(t *testing.T, keys string, from policy.Learner) *agent {
	t.Helper()
	model, err := from.Model()
	if err != nil {
		t.Fatal(err)
	}
	a, err := loaded(keys, string(model))
	if err != nil {
		t.Fatalf("%v in\n%s", err, model)
	}
	return a
}

func TestAStoredModelIsUsedAndWrittenBackAsItWas(t *testing.T) {
	a, err := loaded("max=2,epsilon=0", stored)
	if err != nil {
		t.Fatal(err)
	}
	if model, err := a.Model(); err != nil || string(model) != stored {
		t.Errorf("%v: %s", err, model)
	}
	if counts := a.world("a").share(1, 3); counts[0] != 2 {
		t.Error("the first choice ignores the table")
	}
}

func TestASecondRunGoesOnAsAFunctionDeployedAgainWould(t *testing.T) {
	const keys = "epsilon=0.3"
	first := reloaded(t, keys, newAgent(t, keys))
	first.world("absent").share(50, 1)
	earlier := first.world("f").share(200, 3)
	second := reloaded(t, keys, first)
	if later := second.world("f").share(200, 3); !slices.Equal(later, first.world("f").share(200, 3)) || slices.Equal(later, earlier) {
		t.Errorf("the second run chose %v", later)
	}
	if diff := cmp.Diff(first.tables, reloaded(t, keys, second).tables, cmp.AllowUnexported(table{})); diff != "" || second.tables["f"].steps != 400 {
		t.Errorf("after %d steps: %s", second.tables["f"].steps, diff)
	}
}

func TestABadModelIsRefused(t *testing.T) {
	for change, want := range map[[2]string]string{
		{"q-replicas", "q-resources"}:    `the model is for "q-resources"`,
		{`"format": 1`, `"format": 2`}:   "the model has format 2",
		{`"max": 2`, `"max": 10`}:        "learned with max=10, not 2",
		{`"max": 2,`, ""}:                `a "max" from 1 to 64`,
		{`"functions"`, `"function"`}:    `needs "functions"`,
		{`7, "states"`, `7, "state"`}:    `function "a": it lacks "states"`,
		{`"steps": 7`, `"steps": -7`}:    "line 6",
		{"  }\n}\n", ""}:                 "not a model's JSON",
		{`"replicas":2`, `"replicas":3`}: "replicas 3 with cpu 60 is not a state",
		{`"cpu":60`, `"cpu":50`}:         "is not a state",
		{`2,"cpu":60`, `1,"cpu":100`}:    "is given twice",
		{"-0.448,", ""}:                  "has 1 values, not 2",
		{"-0.448", "null"}:               "not a number",
		{"-0.448", "1e308"}:              "not a number within",
	} {
		if _, err := loaded("max=2", strings.Replace(stored, change[0], change[1], 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", change, err, want)
		}
	}
}
