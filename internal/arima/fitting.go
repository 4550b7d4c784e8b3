package arima

const (
	maxUnknowns = maxTerms + 1
	maxSteps    = 20
	maxHalvings = 6
	// settled is the share by which a step must lower the squared errors for another to be tried.
	settled = 1e-4
	// ridge keeps the equations solvable where two coefficients say the same.
	ridge = 1e-12
)

// vector holds something for each unknown: the AR coefficients, then the MA ones, then the constant.
type vector [maxUnknowns]float64

// fitting is the fit of one ARMA model to the values of w from an index on. Earlier errors count as zero.
type fitting struct {
	w          []float64
	from, p, q int
	constant   bool
}

func (f *fitting) unknowns() int {
	if f.constant {
		return f.p + f.q + 1
	}
	return f.p + f.q
}

// solve minimises the sum of squared errors by Gauss-Newton steps, halving any that does not lower it.
func (f *fitting) solve() (Model, float64) {
	model := Model{P: f.p, Q: f.q}
	if f.constant {
		model.Constant = mean(f.w)
	}
	squares := f.squares(&model)
	for range maxSteps {
		before, step := squares, f.step(&model)
		for halvings := range maxHalvings {
			if tried := f.moved(model, step, 1/float64(int(1)<<halvings)); tried.invertible() {
				if lower := f.squares(&tried); lower < squares {
					model, squares = tried, lower
					break
				}
			}
		}
		// Without MA terms the problem is linear, and one step solves it.
		if f.q == 0 || squares >= before*(1-settled) {
			break
		}
	}
	return model, squares
}

func (f *fitting) moved(model Model, step vector, share float64) Model {
	for i := range f.p {
		model.AR[i] += share * step[i]
	}
	for i := range f.q {
		model.MA[i] += share * step[f.p+i]
	}
	if f.constant {
		model.Constant += share * step[f.p+f.q]
	}
	return model
}

func (f *fitting) start() (past recent) {
	for _, value := range f.w[:f.from] {
		past.push(value, 0)
	}
	return past
}

func (f *fitting) squares(model *Model) float64 {
	past, sum := f.start(), 0.0
	for _, value := range f.w[f.from:] {
		err := value - model.expect(&past)
		sum += err * err
		past.push(value, err)
	}
	return sum
}

// step regresses the errors on the forecasts' slopes in each unknown.
func (f *fitting) step(model *Model) vector {
	var (
		normal         [maxUnknowns]vector
		right          vector
		slopes, older  vector
		past, unknowns = f.start(), f.unknowns()
	)
	for _, value := range f.w[f.from:] {
		err := value - model.expect(&past)
		for i := range unknowns {
			direct := 1.0
			if i < f.p {
				direct = past.values[i]
			} else if i < f.p+f.q {
				direct = past.errors[i-f.p]
			}
			// An unknown also moves this forecast through the errors of the last two.
			slopes[i], older[i] = direct-model.MA[0]*slopes[i]-model.MA[1]*older[i], slopes[i]
			right[i] += slopes[i] * err
			for j := range i + 1 {
				normal[j][i] += slopes[i] * slopes[j]
			}
		}
		past.push(value, err)
	}
	return solveSymmetric(&normal, right, unknowns)
}

// solveSymmetric solves n positive semi-definite equations, given by their upper triangle, by elimination.
func solveSymmetric(a *[maxUnknowns]vector, b vector, n int) (x vector) {
	for i := range n {
		a[i][i] += ridge
		for row := i + 1; row < n; row++ {
			factor := a[i][row] / a[i][i]
			for column := row; column < n; column++ {
				a[row][column] -= factor * a[i][column]
			}
			b[row] -= factor * b[i]
		}
	}
	for i := n - 1; i >= 0; i-- {
		x[i] = (b[i] - dot(a[i][i+1:n], x[i+1:])) / a[i][i]
	}
	return x
}
