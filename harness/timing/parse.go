package timing

import (
	"fmt"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

// Longest is the most that a time, or a distribution's mean or deviation, may be.
const Longest = time.Hour

// Forms says what Parse reads.
func Forms(least time.Duration) string {
	return fmt.Sprintf("a duration with its unit from %s to %s, or one of exponential:mean=TIME, lognormal:mean=TIME,sd=TIME and huawei",
		durations.Format(least), durations.Format(Longest))
}

// huawei is the fit to all regions' cold starts in Joosen et al., EuroSys 2025, figure 10b.
const huawei = "lognormal:mean=3.24s,sd=7.1s"

// Parse reads one of the Forms, whose mean is at least least. The result's String reads back the same.
func Parse(text string, least time.Duration) (Distribution, error) {
	if text == "huawei" {
		text = huawei
	}
	var parsed Distribution
	if fixed, err := durations.Parse(text); err == nil {
		parsed = Fixed(fixed)
	} else if values := parameters(text, "exponential", "mean"); values != nil {
		parsed = exponential{values[0]}
	} else if values := parameters(text, "lognormal", "mean", "sd"); values != nil {
		parsed = newLogNormal(values[0], values[1])
	}
	if parsed == nil || parsed.Mean() < least || parsed.Mean() > Longest {
		return nil, fmt.Errorf("want %s", Forms(least))
	}
	return parsed, nil
}

// parameters reads "name:key=value,..." in the order of the keys, and is nil unless each is there once.
func parameters(text, name string, keys ...string) []time.Duration {
	settings, named := strings.CutPrefix(text, name+":")
	given := map[string]string{}
	for setting := range strings.SplitSeq(settings, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(setting), "=")
		given[key] = value
	}
	if !named || strings.Count(settings, ",") != len(keys)-1 {
		return nil
	}
	var values []time.Duration
	for _, key := range keys {
		value, err := durations.Parse(given[key])
		if err != nil || value <= 0 || value > Longest {
			return nil
		}
		values = append(values, value)
	}
	return values
}
