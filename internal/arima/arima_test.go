package arima

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// draw returns a series from a model with unit errors, and the best forecast of its next value.
func draw(m Model, length int, seed uint64) (series []float64, next float64) {
	const settling = 100
	random := rand.New(rand.NewPCG(seed, 0))
	w, e := make([]float64, maxP), make([]float64, maxP)
	level := 0.0
	for t := maxP; ; t++ {
		expected := m.Constant + m.AR[0]*w[t-1] + m.AR[1]*w[t-2] + m.MA[0]*e[t-1] + m.MA[1]*e[t-2]
		if len(series) == settling+length {
			return series[settling:], level + expected
		}
		e = append(e, random.NormFloat64())
		w = append(w, expected+e[t])
		series = append(series, level+w[t])
		if m.D == 1 {
			level += w[t]
		}
	}
}

func generate(length int, value func(t float64) float64) []float64 {
	series := make([]float64, length)
	for t := range series {
		series[t] = value(float64(t))
	}
	return series
}

func TestContinuesExactPatterns(t *testing.T) {
	for name, c := range map[string]struct {
		series []float64
		want   float64
	}{
		"one value":        {[]float64{18000}, 18000},
		"two values":       {[]float64{10, 20}, 15},
		"zeros":            {make([]float64, 20), 0},
		"a constant":       {slices.Repeat([]float64{0.1}, 30), 0.1},
		"a line":           {generate(30, func(t float64) float64 { return 500 + 7*t }), 710},
		"a parabola":       {generate(30, func(t float64) float64 { return t * t }), 900},
		"a cycle of two":   {slices.Repeat([]float64{28800, 57600}, 4), 28800},
		"a cycle of three": {slices.Repeat([]float64{18000, 21600, 46800}, 5), 18000},
		"a cycle of four":  {slices.Repeat([]float64{5, 9, 2, 30}, 6), 5},
	} {
		model := Fit(c.series)
		if got := model.Forecast(c.series); !(math.Abs(got-c.want) <= 1e-6*c.want) {
			t.Errorf("%s: got %v from %+v, want %v", name, got, model, c.want)
		}
	}
}

var processes = map[string]Model{
	"noise":          {Constant: 50},
	"AR(1)":          {P: 1, Constant: 80, AR: [maxP]float64{-0.7}},
	"AR(2)":          {P: 2, Constant: 30, AR: [maxP]float64{0.9, -0.6}},
	"MA(1)":          {Q: 1, Constant: 50, MA: [maxQ]float64{0.8}},
	"MA(2)":          {Q: 2, Constant: 50, MA: [maxQ]float64{-0.9, 0.6}},
	"ARMA(1,1)":      {P: 1, Q: 1, Constant: 25, AR: [maxP]float64{0.5}, MA: [maxQ]float64{0.6}},
	"ARIMA(0,1,1)":   {D: 1, Q: 1, Constant: 1, MA: [maxQ]float64{0.7}},
	"a drifting sum": {D: 1, Constant: 2},
}

func TestRecoversCoefficients(t *testing.T) {
	for name, want := range processes {
		w, _ := draw(want, 5000, 1)
		if want.D == 1 {
			w = difference(w)
		}
		got, _ := (&fitting{w: w, from: maxP, p: want.P, q: want.Q, constant: true}).solve()
		near := func(a, b float64) bool { return math.Abs(a-b) < 0.04 }
		if !slices.EqualFunc(got.AR[:], want.AR[:], near) || !slices.EqualFunc(got.MA[:], want.MA[:], near) || !near(got.Constant/want.Constant, 1) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

// Not knowing the process adds to the error that even its true model makes, whose variance is 1.
func TestForecastsNearlyAsWellAsTheTrueModel(t *testing.T) {
	const draws = 100
	for name, process := range processes {
		added, rightD := 0.0, 0
		for seed := range uint64(draws) {
			series, best := draw(process, 64, seed)
			model := Fit(series)
			added += math.Pow(model.Forecast(series)-best, 2) / draws
			if model.D == process.D {
				rightD++
			}
		}
		if added > 0.15 || rightD < 0.8*draws {
			t.Errorf("%s: adds %.3f to the variance, and differences rightly %d times in %d", name, added, rightD, draws)
		}
	}
}

// The figures are those of statsmodels 0.13.5: kpss(nlags=2) and AutoReg(lags=2, hold_back=3).
func TestAgreesWithStatsmodels(t *testing.T) {
	series := []float64{44, 47, 46, 51, 55, 52, 48, 45, 47, 53, 58, 57, 51, 46, 44, 49, 54, 59, 56, 50, 47, 45, 50, 56}
	model, _ := (&fitting{w: series, from: 3, p: 2, constant: true}).solve()
	got := []float64{kpss(series), model.Constant, model.AR[0], model.AR[1], model.Forecast(series)}
	want := []float64{0.12075679, 43.97667596, 1.07445342, -0.93646621, 57.32275708}
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-7 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRootsWithin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The roots are one that is real and a conjugate pair.
		single, size := float64(rapid.IntRange(-15, 15).Draw(t, "single"))/10, float64(rapid.IntRange(0, 15).Draw(t, "size"))/10
		sum, product := 2*size*math.Cos(rapid.Float64Range(0, math.Pi).Draw(t, "angle")), size*size
		c := [maxP]float64{sum + single, -product - sum*single, product * single}
		if want := max(math.Abs(single), size) < 1.05; rootsWithin(1.05, c) != want {
			t.Fatalf("%v: want %v", c, want)
		}
	})
}

func TestAnySeriesHasAFiniteForecastAndIsLeftAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var series []float64
		for _, value := range rapid.SliceOfN(rapid.Int64Range(0, 1<<40), 1, 64).Draw(t, "series") {
			series = append(series, float64(value))
		}
		given := slices.Clone(series)
		if got := Fit(given).Forecast(given); math.IsNaN(got) || math.IsInf(got, 0) || !slices.Equal(given, series) {
			t.Fatalf("got %v, and the series is now %v", got, given)
		}
	})
}

func BenchmarkFit(b *testing.B) {
	series, _ := draw(processes["ARMA(1,1)"], 64, 1)
	b.ReportAllocs()
	for b.Loop() {
		Fit(series)
	}
}
