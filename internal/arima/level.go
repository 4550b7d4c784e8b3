package arima

import "math"

// kpssCritical is the KPSS statistic's 5% point, for a series that is stationary about a level.
const kpssCritical = 0.463

// isLevel reports whether the KPSS test finds no need to difference a series. Any two values would fail it.
func isLevel(series []float64) bool { return len(series) <= 2 || kpss(series) <= kpssCritical }

// kpss is the statistic of Kwiatkowski, Phillips, Schmidt and Shin, with their shorter choice of lags.
func kpss(series []float64) float64 {
	n, level := float64(len(series)), mean(series)
	deviations := make([]float64, 0, shortSeries)
	var sum, squaredSums float64
	for i, value := range series {
		deviations = append(deviations, value-level)
		sum += deviations[i]
		squaredSums += sum * sum
	}
	variance := dot(deviations, deviations)
	if variance <= exactFit*dot(series, series) {
		return 0
	}
	lags := min(int(4*math.Pow(n/100, 0.25)), len(series)-1)
	for lag := 1; lag <= lags; lag++ {
		variance += 2 * (1 - float64(lag)/float64(lags+1)) * dot(deviations[lag:], deviations)
	}
	return squaredSums / (n * variance)
}

// difference overwrites a series with its steps, which are one fewer.
func difference(series []float64) []float64 {
	for i := range len(series) - 1 {
		series[i] = series[i+1] - series[i]
	}
	return series[:len(series)-1]
}

func mean(series []float64) float64 {
	sum := 0.0
	for _, value := range series {
		sum += value
	}
	return sum / float64(len(series))
}

// dot is over the length of a.
func dot(a, b []float64) float64 {
	sum := 0.0
	for i, value := range a {
		sum += value * b[i]
	}
	return sum
}
