package mlp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOddsWorkedByHand(t *testing.T) {
	// The hidden units come to 4, 0 (from −1), 0.5 and 3.
	net := Net{{{1, 1, 1}, {1, -1, 0}, {0, 0, 0.5}, {-1, 2, 0}}, {{1, 10, 2, -1, 0.25}}}
	if got := net.Odds([]float32{1, 2}); got != 2.25 || !net.Fits(2) || net.Fits(3) || net[:1].Fits(2) {
		t.Errorf("got %v", got)
	}
}

func TestFitFindsChancesThatNoLineCould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	chances := map[[2]float32]float64{{100, 0}: 0.1, {100, 1}: 0.8, {200, 0}: 0.7, {200, 1}: 0.02}
	var examples Examples
	for _, inputs := range [][2]float32{{100, 0}, {100, 1}, {200, 0}, {200, 1}} {
		// Weights stand in for counts. The last input never varies.
		examples.Add(append(inputs[:], 7), true, float32(chances[inputs]))
		examples.Add(append(inputs[:], 7), false, float32(1-chances[inputs]))
	}
	net, err := Fit(t.Context(), &examples, []int{8, 4}, 3000, random)
	if err != nil {
		t.Fatal(err)
	}
	for inputs, want := range chances {
		if got := Chance(net.Odds(append(inputs[:], 1000))); math.Abs(got-want) > 0.02 {
			t.Errorf("%v: got %.3f, want %v", inputs, got, want)
		}
	}
	// The mean of the four entropies: 0.469, 0.722, 0.881 and 0.141.
	if loss := net.Loss(&examples); math.Abs(loss-0.553) > 0.003 {
		t.Errorf("the loss is %v", loss)
	}
}

func TestTheGradientIsTheLossesSlope(t *testing.T) {
	random, sizes := rand.New(rand.NewPCG(3, 4)), []int{3, 4, 4, 1}
	f := newFitter(sizes, random)
	var example Examples
	example.Add([]float32{0.5, -1, 2}, true, 1)
	copy(f.outputs[0], example.inputs(0))
	f.accumulate(true, 1)
	slopes, moved := slices.Concat(f.gradient...), 0
	for unit, row := range slices.Concat(f.net...) {
		for i, weight := range row {
			const nudge = 1e-3
			row[i] = weight + nudge
			above := f.net.Loss(&example)
			row[i] = weight - nudge
			want := (above - f.net.Loss(&example)) * math.Ln2 / (2 * nudge)
			if row[i] = weight; math.Abs(float64(slopes[unit][i])-want) > 1e-3 {
				t.Errorf("unit %d, weight %d: got %v, want %v", unit, i, slopes[unit][i], want)
			}
			if want != 0 {
				moved++
			}
		}
	}
	if moved < 10 {
		t.Errorf("only %d weights had a slope", moved)
	}
}
