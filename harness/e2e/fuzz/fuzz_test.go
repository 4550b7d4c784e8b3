// Package fuzz holds the fuzz targets for the small languages and stored forms that policies and platforms read.
package fuzz

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/openfaas"
)

func newScaler(p policy.Policy) policy.Scaler {
	scaling, _ := openfaas.Settings{}.Scaling() // With no labels there is nothing to refuse.
	return p.NewScaler(policy.Function{Name: "f", Slots: 10, Scaling: scaling, Limits: policy.Limits{MilliCPU: 500, MemoryBytes: 128 << 20}})
}

const start policy.Time = 1_700_000_000

// play shows a scaler some calls, minutes apart. It must ask for a number of replicas that could exist.
func play(t testing.TB, scaler policy.Scaler, from policy.Time) {
	t.Helper()
	for i := range policy.Time(6) {
		seen := policy.Observation{Reading: policy.Reading{Now: from + 100*i, Span: 1, Desired: 1, Ready: 1, Usage: &policy.Usage{MilliCPU: 100, MemoryBytes: 1 << 24}}}
		if i%2 == 0 {
			seen.Load, seen.Concurrency = policy.Load{Started: 3, Finished: 3, Busy: 0.3}, 0.3
		}
		if decision := scaler.Decide(seen); decision.Replicas < 0 {
			t.Fatalf("got %+v, because it %s", decision, scaler.Reason())
		}
	}
}

// FuzzSpec checks that a SPEC that is taken can be played, and keeps its other values when one is swept.
func FuzzSpec(f *testing.F) {
	kinds := catalog.With()
	for _, kind := range kinds {
		f.Add(kind.Name)
		for _, key := range kind.Keys {
			f.Add(kind.Name + ":" + key.Name + "=" + key.Default)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := policy.ParseSpec(text, kinds)
		if err != nil {
			return
		}
		if !spec.Kind.Bound {
			play(t, newScaler(spec.New()), start)
		}
		swept := spec.Kind.Sweep.Key
		if spec.Value(swept) == "" {
			return
		}
		again, err := spec.With(swept, spec.Value(swept))
		for _, key := range spec.Kind.Keys {
			if err != nil || again.Value(key.Name) != spec.Value(key.Name) {
				t.Fatalf("%q became %q: %v", text, again.Text, err)
			}
		}
	})
}

// FuzzModel checks that a model file that is taken can be played.
func FuzzModel(f *testing.F) {
	var specs []policy.Spec
	for _, kind := range catalog.With() {
		spec, _ := policy.ParseSpec(kind.Name, []policy.Kind{kind})
		model, err := os.ReadFile("../../../agentd/policy/" + strings.ReplaceAll(kind.Name, "-", "") + "/builtin.json")
		if learner, learns := spec.New().(policy.Learner); learns {
			model, err = learner.Model()
		}
		if err == nil {
			f.Add(uint8(len(specs)), model)
			specs = append(specs, spec)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, model []byte) {
		if spec, err := specs[int(which)%len(specs)].WithModel(model); err == nil {
			play(t, newScaler(spec.New()), start)
		}
	})
}

// FuzzState checks that a saved state that is taken can be played, saved and restored.
func FuzzState(f *testing.F) {
	var policies []policy.Policy
	for _, kind := range catalog.With() {
		if kind.Bound {
			continue
		}
		spec, _ := policy.ParseSpec(kind.Name, []policy.Kind{kind})
		scaler := newScaler(spec.New())
		if stateful, ok := scaler.(policy.Stateful); ok {
			play(f, scaler, start)
			state, err := stateful.MarshalBinary()
			if err != nil {
				f.Fatal(err)
			}
			f.Add(uint8(len(policies)), state)
			policies = append(policies, spec.New())
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, state []byte) {
		p := policies[int(which)%len(policies)]
		scaler := newScaler(p)
		if scaler.(policy.Stateful).UnmarshalBinary(state) != nil {
			return
		}
		saved, err := scaler.(policy.Stateful).MarshalBinary()
		if err == nil {
			err = newScaler(p).(policy.Stateful).UnmarshalBinary(saved)
		}
		if err != nil {
			t.Fatal(err)
		}
		play(t, scaler, start+3600)
	})
}

// FuzzDistribution checks that a distribution reads back from its text, and draws no negative time.
func FuzzDistribution(f *testing.F) {
	for _, text := range []string{"1s", "huawei", "exponential:mean=1ms", "lognormal:sd=1h, mean=1ns"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := timing.Parse(text, 0)
		if err != nil {
			return
		}
		if again, err := timing.Parse(fmt.Sprint(parsed), 0); err != nil || again != parsed {
			t.Fatalf("%q reads back from %q as %v: %v", text, parsed, again, err)
		}
		if drawn := parsed.Quantile(0.999999); drawn < 0 {
			t.Fatalf("%q drew %v", text, drawn)
		}
	})
}

// FuzzQuantities checks that limits that are taken are set, and read back from how they are written.
func FuzzQuantities(f *testing.F) {
	f.Add("128Mi", "500m")
	f.Add("1.5e9", ".5")
	f.Fuzz(func(t *testing.T, memory, cpu string) {
		limits, err := (&openfaas.Resources{Memory: memory, CPU: cpu}).Parse()
		if err != nil {
			return
		}
		if again, err := limits.Resources().Parse(); err != nil || again != limits || (memory != "") != (limits.MemoryBytes > 0) || (cpu != "") != (limits.MilliCPU > 0) {
			t.Fatalf("%q and %q are %+v, and then %+v: %v", memory, cpu, limits, again, err)
		}
	})
}

// FuzzLabels checks that labels that are taken leave a range of replicas, and a target that can be divided by.
func FuzzLabels(f *testing.F) {
	f.Add("1", "5", "0.9", "15m", "0", "3")
	f.Fuzz(func(t *testing.T, least, most, proportion, idle, ownLeast, ownMost string) {
		labels := map[string]string{}
		for key, text := range map[string]string{
			openfaas.ScaleLabelPrefix + "min": least, openfaas.ScaleLabelPrefix + "max": most, openfaas.MinLabel: ownLeast, openfaas.MaxLabel: ownMost,
			openfaas.ScaleLabelPrefix + "target-proportion": proportion, openfaas.ScaleLabelPrefix + "zero-duration": idle,
		} {
			if text != "" {
				labels[key] = text
			}
		}
		s, err := openfaas.Settings{Labels: labels}.Scaling()
		if sound := s.Min >= 1 && s.Min <= s.Max && s.Max <= openfaas.MaxReplicas && s.Proportion > 0 && s.ZeroAfter >= 0; err == nil && !sound {
			t.Fatalf("%v gave %+v", labels, s)
		}
	})
}
