package experiment

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/results"
)

const randomCalls = "history: 1h\narrivals: {pattern: poisson, mean_gap: 10m, duration: 6h}\n"

var threePolicies = []string{"keepalive:idle=5m", "keepalive:idle=20m", "openfaas-ce"}

func repeatedPlan(t *testing.T, seed uint64, repeats int, policies ...string) *Plan {
	p := plan(t, randomCalls, oneFunction, seed, policies...)
	p.Repeats = repeats
	return p
}

func TestEachRepeatIsTheRunOfItsSeedInAShuffledOrder(t *testing.T) {
	got, err := simulate(t, repeatedPlan(t, 7, 6, threePolicies...), Simulated{})
	again, _ := simulate(t, repeatedPlan(t, 7, 6, threePolicies...), Simulated{})
	if diff := cmp.Diff(got.Repeats, again.Repeats); err != nil || diff != "" || len(got.Repeats) != 6 || got.Seed != 7 {
		t.Fatalf("%v, %+v: %s", err, got.Repeats, diff)
	}
	orders, totals := map[string]bool{}, make([]int64, len(threePolicies))
	for number, repeat := range got.Repeats {
		orders[strings.Join(repeat.Order, " ")] = true
		alone, _ := simulate(t, repeatedPlan(t, repeat.Seed, 1, threePolicies...), Simulated{})
		for i, arm := range got.Arms {
			if diff := cmp.Diff(alone.Arms[i].Measures, arm.Turns[number].Measures); diff != "" || arm.Policy != threePolicies[i] || !slices.Contains(repeat.Order, arm.Policy) {
				t.Errorf("%s in repeat %d: %s", arm.Policy, number+1, diff)
			}
			totals[i] += arm.Turns[number].ColdStarts
		}
	}
	baseline, longer := got.Arms[0], got.Arms[1]
	if len(orders) < 3 || baseline.Turns[0].IdleGBSeconds == baseline.Turns[1].IdleGBSeconds || baseline.Turns[0].TimelineFolder == baseline.Turns[1].TimelineFolder {
		t.Errorf("the repeats are alike: %v, %+v", orders, baseline.Turns)
	}
	ratio := longer.Ratios["cold_starts"]
	if longer.ColdStarts != totals[1] || longer.Functions[0].ColdStarts != totals[1] || *ratio.Value != float64(totals[1])/6/(float64(totals[0])/6) || *ratio.High >= 1 {
		t.Errorf("%d cold starts of %v, and a ratio of %+v", longer.ColdStarts, totals, ratio)
	}
}

// stopAt fails a turn of a simulation, which it counts from 0.
func stopAt(t *testing.T, p *Plan, last int) results.Summary {
	s, summary := &Simulation{Plan: p, Simulated: Simulated{Progress: func(int, int, string) {}}}, p.newSummary(results.Simulated)
	folder := newFolder(t)
	err := p.runArms(t.Context(), folder, &summary, func(ctx context.Context, turn int, spec policy.Spec, fresh policy.Policy) (outcome, error) {
		measured, err := s.runArm(ctx, turn, spec, fresh)
		if turn == last {
			err = errors.New("stopped")
		}
		return measured, err
	})
	if summary, _ = p.conclude(t.Context(), folder, summary, err); summary.Complete {
		t.Fatal("the run is complete")
	}
	return summary
}

func TestARepeatThatWasCutShortIsLeftOut(t *testing.T) {
	got := stopAt(t, repeatedPlan(t, 1, 5, threePolicies...), 7)
	want, _ := simulate(t, repeatedPlan(t, 1, 2, threePolicies...), Simulated{})
	for i := range want.Arms {
		want.Arms[i].WallSeconds = got.Arms[i].WallSeconds
	}
	if diff := cmp.Diff(want.Arms, got.Arms); diff != "" {
		t.Error(diff)
	}
}

func TestNoOtherArmPassesForABaselineThatHadNoTurn(t *testing.T) {
	unplayed := 0
	for seed := range uint64(6) {
		arms := stopAt(t, repeatedPlan(t, seed, 2, threePolicies...), 0).Arms
		if arms[0].Policy != threePolicies[0] || arms[0].Complete {
			t.Errorf("the baseline is %+v", arms[0])
		}
		unplayed += len(arms) - 1
	}
	if unplayed == 0 {
		t.Error("the baseline always played first")
	}
}

func TestEveryRepeatBeginsWithTheSameModel(t *testing.T) {
	file := filepath.Join(t.TempDir(), "count")
	p := plan(t, twoCalls, oneFunction, 1, "counting:model="+file)
	p.Repeats = 3
	if err := errors.Join(os.WriteFile(file, []byte("10"), 0o600), p.LoadModels(t.Context())); err != nil {
		t.Fatal(err)
	}
	if _, err := simulate(t, p, Simulated{}); err != nil {
		t.Fatal(err)
	}
	wantContent(t, file, "12")
}
