package histogram

import (
	"slices"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/arima"
)

const (
	// The series holds the latest idle times. When it is full, the oldest refitEvery of them go.
	seriesLength = 64
	refitEvery   = 16
)

// forecaster predicts the next idle time by ARIMA. Its forecast depends on nothing but its series.
type forecaster struct {
	series []float64
	model  arima.Model
	// fitted is how many of the series the model was fitted to, or zero.
	fitted int
}

func (f *forecaster) record(idle policy.Seconds) {
	if len(f.series) == seriesLength {
		f.series, f.fitted = slices.Delete(f.series, 0, refitEvery), 0
	}
	f.series = append(f.series, float64(idle))
}

// next needs at least one idle time.
func (f *forecaster) next() float64 {
	// One more value changes a long series' model little, and the forecast still starts from the newest.
	fit := len(f.series)
	if fit > refitEvery {
		fit -= (fit - 1) % refitEvery
	}
	if fit != f.fitted {
		f.model, f.fitted = arima.Fit(f.series[:fit]), fit
	}
	// A linear model can forecast a negative time.
	return max(f.model.Forecast(f.series), slices.Min(f.series))
}
