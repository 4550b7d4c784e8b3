package qresources

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/openfaasrps"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

const mebibyte = 1 << 20

func TestStatesAndTablesAreThoseOfTheThesis(t *testing.T) {
	for _, c := range []struct {
		cpu, memory float64
		state       string
		table       Level
	}{
		{0, 0.29, "low CPU, low memory", Low},
		{0.19, 0.3, "low CPU, medium memory", Low},
		{0.1, 0.61, "low CPU, high memory", Medium},
		{0.2, 0, "medium CPU, low memory", Low},
		{0.7, float64(float32(0.6)), "medium CPU, medium memory", Medium},
		{0.5, 1, "medium CPU, high memory", High},
		{0.71, 0.1, "high CPU, low memory", Medium},
		{1, 0.5, "high CPU, medium memory", High},
		{1.2, 0.9, "high CPU, high memory", High},
	} {
		if state := StateOf(c.cpu, c.memory); state.String() != c.state || state.Table() != c.table {
			t.Errorf("%+v is %v in the %v table", c, state, state.Table())
		}
	}
}

func TestNoActionMovesALimitAwayFromItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits := func(label string) policy.Limits {
			return policy.Limits{MilliCPU: rapid.Int64Range(1, 4000).Draw(t, label), MemoryBytes: rapid.Int64Range(6*mebibyte, 4<<30).Draw(t, label)}
		}
		moves := Moves{Step: rapid.Float64Range(LeastStep, MostStep).Draw(t, "step"), Least: limits("least"), Most: limits("most")}
		before, floor := limits("before"), limits("floor")
		for action := range Action(Actions) {
			after, ok := moves.Apply(action, before, floor)
			if ok && (after.MilliCPU < min(before.MilliCPU, max(moves.Least.MilliCPU, floor.MilliCPU)) ||
				after.MemoryBytes < min(before.MemoryBytes, max(moves.Least.MemoryBytes, floor.MemoryBytes)) ||
				after.MilliCPU > max(before.MilliCPU, moves.Most.MilliCPU) || after.MemoryBytes > max(before.MemoryBytes, moves.Most.MemoryBytes)) {
				t.Fatalf("%v gave %+v", action, after)
			}
		}
	})
}

// shrinker lowers memory, then CPU while its use is low, and raises CPU when its use is high.
func shrinker() *Model {
	m := &Model{Step: 2}
	for state := range State(States) {
		m.Tables[state][DecreaseMemory] = 2
		switch state.CPU() {
		case Low:
			m.Tables[state][DecreaseCPU] = 1
		case High:
			m.Tables[state][IncreaseCPU] = 3
		}
	}
	return m
}

type resizeAt struct {
	Second              int
	MilliCPU, Mebibytes int64
}

// resizes plays a function of 500m and 128Mi with two replicas, each of which uses so much in a second with calls.
func resizes(t *testing.T, text string, calls func(second int) bool, milliCPU, mebibytes float64) (made []resizeAt) {
	t.Helper()
	content, _ := shrinker().Encode()
	spec, err := policy.ParseSpec(text, []policy.Kind{Kind})
	if err == nil {
		spec, err = spec.WithModel(content)
	}
	if err != nil {
		t.Fatal(err)
	}
	controller := control.NewGroup(spec.New(), 0).Controller(policy.Function{
		Limits: policy.Limits{MilliCPU: 500, MemoryBytes: 128 * mebibyte}, Scaling: policy.Scaling{Min: 2, Max: 2, NeverZero: true},
	})
	for second := range 1000 {
		reading := policy.Reading{Now: policytest.Start + policy.Time(second), Span: 1, Desired: 2, Ready: 2}
		reading.Usage = &policy.Usage{MemoryBytes: 2 * mebibytes * mebibyte}
		if calls(second) {
			reading.Started, reading.Finished = 1, 1
		}
		// The gauge trails the calls.
		if calls(second - 1) {
			reading.Usage.MilliCPU = 2 * milliCPU
		}
		controller.Step(reading)
		if resize, due := controller.Resize(); due {
			controller.Resized(resize.Limits)
			made = append(made, resizeAt{second, resize.Limits.MilliCPU, resize.Limits.MemoryBytes / mebibyte})
		}
	}
	return made
}

func TestActsOnceAfterEachPeriodWithCalls(t *testing.T) {
	timer := func(second int) bool { return second%200 == 10 }
	for name, c := range map[string]struct {
		spec                string
		calls               func(int) bool
		milliCPU, mebibytes float64
		want                []resizeAt
	}{
		"to the bounds":       {"q-resources", timer, 10, 4, []resizeAt{{70, 500, 64}, {270, 500, 32}, {470, 250, 32}, {670, 125, 32}}},
		"to other bounds":     {"q-resources:min-cpu=250m,min-memory=100Mi,every=10s", timer, 10, 4, []resizeAt{{20, 250, 128}}},
		"to the peak":         {"q-resources", timer, 110, 15, []resizeAt{{70, 500, 64}}},
		"up for a brief need": {"q-resources", timer, 400, 40, []resizeAt{{70, 1000, 128}}},
		"not with no calls":   {"q-resources", func(int) bool { return false }, 10, 4, nil},
		"not with no figures": {"q-resources", timer, 10, 0, nil},
	} {
		if diff := cmp.Diff(c.want, resizes(t, c.spec, c.calls, c.milliCPU, c.mebibytes)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestReplicasAreThoseOfOpenFaaSRPS(t *testing.T) {
	traffic := policytest.Between(10, 200, 120)
	want := policytest.Play(t, openfaasrps.Kind, "openfaas-rps:idle=5m,target=20", 900, traffic)[0]
	got := policytest.Play(t, Kind, "q-resources:idle=5m,target=20", 900, traffic)[0]
	if len(want.Steps) < 3 || !slices.Equal(got.Steps, want.Steps) {
		t.Errorf("got %v, want %v", got.Steps, want.Steps)
	}
}

func TestAModelOfFormat1ReadsAndWritesBackWhole(t *testing.T) {
	content, err := os.ReadFile("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	model, err := Decode(append([]byte("\ufeff"), content...))
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := model.Encode(); string(again) != string(content) {
		t.Error(cmp.Diff(string(content), string(again)))
	}
}

func TestABadModelIsRefusedWithItsCause(t *testing.T) {
	good, _ := shrinker().Encode()
	for _, c := range [][3]string{
		{`"format": 1`, `"format": 2`, "has format 2"},
		{`"format": 1,`, ``, "not a model"},
		{`"q-resources"`, `"q-replicas"`, `is for "q-replicas"`},
		{`"step": 2`, `"step": 1`, "step is 1"},
		{`"step": 2`, `"step": "2"`, "line 4: a model has no string there"},
		{`"step": 2,`, `"step": 2`, "line 5: not a model's JSON"},
		{`"decrease CPU"`, `"lower CPU"`, `the high table has no value for "decrease CPU" in the state "high CPU, high memory"`},
	} {
		if _, err := Decode([]byte(strings.Replace(string(good), c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: got %v, want %s", c[1], err, c[2])
		}
	}
}
