package qlearn

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

func TestUpdatesWorkedByHand(t *testing.T) {
	for _, c := range []struct {
		rates                      Rates
		before, reward, next, want float64
	}{
		{Rates{0.7, 0.95}, 0, 0.5, 0, 0.35},
		// 2 + 0.7 × (0.4 + 0.95 × 3 − 2)
		{Rates{0.7, 0.95}, 2, 0.4, 3, 2.875},
		// 0.6 × 1 + 0.4 × (−0.5 + 0.3 × 2)
		{Rates{0.4, 0.3}, 1, -0.5, 2, 0.64},
	} {
		row := Row{9, c.before}
		if row.Update(c.rates, 1, c.reward, c.next); math.Abs(row[1]-c.want) > 1e-12 || row[0] != 9 {
			t.Errorf("%+v gave %v", c, row)
		}
	}
}

func TestBestIsTheFirstHighestOfThoseAllowed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row := Row(rapid.SliceOfN(rapid.SampledFrom([]float64{-1, 0, 2}), 64, 64).Draw(t, "row"))
		allowed := Actions(rapid.Uint64Min(1).Draw(t, "allowed"))
		best := row.Best(allowed)
		for action, value := range row {
			if !allowed.Has(best) || allowed.Has(action) && (value > row[best] || value == row[best] && action < best) {
				t.Fatalf("chose %d over %d", best, action)
			}
		}
	})
}

func TestChooseExploresEvenlyWithTheChanceGiven(t *testing.T) {
	const draws = 100_000
	row, random := Row{9, 1, 2, 1, 9}, rand.New(rand.NewPCG(1, 1))
	var chosen [5]float64
	for range draws {
		chosen[row.Choose(Between(1, 3), 0.3, random)] += 1.0 / draws
	}
	for action, want := range [5]float64{0, 0.1, 0.8, 0.1, 0} {
		if math.Abs(chosen[action]-want) > want/20 {
			t.Errorf("action %d has a share of %v, want %v", action, chosen[action], want)
		}
	}
	if Between(0, 63) != math.MaxUint64 {
		t.Error("the widest set lacks actions")
	}
}
