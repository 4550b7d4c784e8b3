// Package arima chooses and fits a small ARIMA model to a short series, and forecasts one step ahead.
//
// The choice is Hyndman and Khandakar's: difference until the KPSS test finds the series level, then take
// the orders with the lowest AICc. Coefficients are fitted by conditional least squares.
package arima

import "math"

const (
	maxD, maxP, maxQ = 2, 3, 2
	// maxTerms bounds p + q, since a short series supports few coefficients.
	maxTerms = 3
	// shortSeries is the longest that is fitted with no allocation.
	shortSeries = 64
	// exactFit is the variance, as a share of the series' own, below which fits count as equally perfect.
	exactFit = 1e-12
)

// Model is ARIMA(P, D, Q). With w the series differenced D times and e the errors of its forecasts,
//
//	w[t] = Constant + AR[0]·w[t-1] + … + MA[0]·e[t-1] + … + e[t]
type Model struct {
	P, D, Q  int
	Constant float64
	AR       [maxP]float64
	MA       [maxQ]float64
}

// Fit chooses a model for a series, which must not be empty. One too short for any other gets its mean.
func Fit(series []float64) Model {
	w, d := append(make([]float64, 0, shortSeries), series...), 0
	for ; d < maxD && !isLevel(w); d++ {
		w = difference(w)
	}
	// Fitting in units of the series' size keeps the equations well scaled.
	scale := math.Sqrt(dot(w, w) / float64(len(w)))
	if scale == 0 {
		return Model{D: d}
	}
	for i := range w {
		w[i] /= scale
	}
	best := search(w, d)
	best.D, best.Constant = d, best.Constant*scale
	return best
}

// search returns the ARMA model with the lowest AICc.
func search(w []float64, d int) Model {
	// Every model is scored on the same values: those after the longest lag, which a short series cuts.
	lags := min(maxP, len(w)/4)
	n := float64(len(w) - lags)
	best, lowest := Model{Constant: mean(w)}, math.Inf(1)
	for _, constant := range constantChoices[d] {
		for p := 0; p <= lags; p++ {
			for q := 0; q <= min(maxQ, maxTerms-p); q++ {
				f := fitting{w: w, from: lags, p: p, q: q, constant: constant}
				k := float64(f.unknowns() + 1)
				if n-k-1 <= 0 {
					continue
				}
				model, squares := f.solve()
				aicc := n*math.Log(max(squares/n, exactFit)) + 2*k*n/(n-k-1)
				if aicc < lowest && !model.explodes() {
					best, lowest = model, aicc
				}
			}
		}
	}
	return best
}

// constantChoices says, for each d, whether to fit a constant: always a mean, perhaps a drift, never a curve.
var constantChoices = [maxD + 1][]bool{{true}, {false, true}, {false}}

// Forecast is the value expected after a series: the one that was fitted, or that with later values added.
func (m Model) Forecast(series []float64) float64 {
	var past recent
	// last holds the newest value of the series and of each of its differences.
	var last [maxD]float64
	for t, value := range series {
		for d := range m.D {
			value, last[d] = value-last[d], value
		}
		if t < m.D+m.P {
			past.push(value, 0)
		} else {
			past.push(value, value-m.expect(&past))
		}
	}
	return m.expect(&past) + last[0] + last[1]
}

// recent is the latest values and forecast errors, newest first.
type recent struct {
	values [maxP]float64
	errors [maxQ]float64
}

func (r *recent) push(value, err float64) {
	r.values = [maxP]float64{value, r.values[0], r.values[1]}
	r.errors = [maxQ]float64{err, r.errors[0]}
}

func (m *Model) expect(past *recent) float64 {
	return m.Constant + dot(m.AR[:], past.values[:]) + dot(m.MA[:], past.errors[:])
}

// invertible reports whether old errors fade. The bound is well below 1, near which conditional least
// squares finds fits that owe more to the errors taken as zero than to the series.
func (m *Model) invertible() bool { return rootsWithin(0.9, [maxP]float64{-m.MA[0], -m.MA[1]}) }

// explodes reports whether the model's swings grow. It allows a cycle that never fades, as a schedule's is.
func (m *Model) explodes() bool { return !rootsWithin(1.05, m.AR) }

// rootsWithin reports whether every solution of x[t] = c[0]·x[t-1] + … grows by less than radius a step.
// It is the Schur-Cohn test.
func rootsWithin(radius float64, c [maxP]float64) bool {
	power := 1.0
	for i := range c {
		power *= radius
		c[i] /= power
	}
	for last := len(c) - 1; last >= 0; last-- {
		before, reflection := c, c[last]
		if math.IsNaN(reflection) || math.Abs(reflection) >= 1 {
			return false
		}
		for i := range last {
			c[i] = (before[i] + reflection*before[last-1-i]) / (1 - reflection*reflection)
		}
	}
	return true
}
