package scenario

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/suggest"
	"github.com/thaw/thaw/internal/yamlfile"
)

// scalar gives otherwise for a value that is absent or that parse refuses.
func scalar[T any](v yamlfile.Value, otherwise T, want string, parse func(string) (T, bool)) T {
	text, ok := v.Text()
	if !ok {
		return otherwise
	}
	value, ok := parse(text)
	if !ok {
		v.Failf("%s must be %s, not %s", v.Key, want, yamlfile.Quote(text))
		return otherwise
	}
	return value
}

// oneOf gives "" for a value that is absent or not known.
func oneOf(v yamlfile.Value, known []string) string {
	text, ok := v.Text()
	if ok && !slices.Contains(known, text) {
		v.Failf("%s cannot be %s; %s", v.Key, yamlfile.Quote(text), suggest.Hint(text, known))
		return ""
	}
	return text
}

// items reads a list that must not be empty.
func items(v yamlfile.Value, most int) []yamlfile.Value {
	all := v.Items()
	if all != nil && (len(all) == 0 || len(all) > most) {
		v.Failf("%s must have from 1 to %d items, not %d", v.Key, most, len(all))
		return nil
	}
	return all
}

// count reads decimal only, where YAML would take 010 for eight.
func count(v yamlfile.Value, otherwise, most int) int {
	return scalar(v, otherwise, "a whole number from 1 to "+strconv.Itoa(most), func(text string) (int, bool) {
		value, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
		return value, err == nil && value >= 1 && value <= most
	})
}

func number(v yamlfile.Value, least, most float64) float64 {
	want := "a number from " + strconv.FormatFloat(least, 'g', -1, 64) + " to " + strconv.FormatFloat(most, 'g', -1, 64)
	return scalar(v, least, want, func(text string) (float64, bool) {
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && value >= least && value <= most
	})
}

func duration(v yamlfile.Value, otherwise, least, most time.Duration) time.Duration {
	want := "a duration with its unit (ms, s, m, h or d) from " + durations.Format(least) + " to " + durations.Format(most)
	return scalar(v, otherwise, want, func(text string) (time.Duration, bool) {
		value, err := durations.Parse(text)
		return value, err == nil && value >= least && value <= most
	})
}

// wholeSeconds gives 0 for a value that is absent.
func wholeSeconds(v yamlfile.Value, least, most time.Duration) time.Duration {
	value := duration(v, 0, least, most)
	if value%time.Second != 0 {
		v.Failf("%s must be a whole number of seconds, not %s", v.Key, value)
	}
	return value
}
func distribution(v yamlfile.Value, otherwise, least time.Duration) timing.Distribution {
	return scalar[timing.Distribution](v, timing.Fixed(otherwise), timing.Forms(least), func(text string) (timing.Distribution, bool) {
		value, err := timing.Parse(text, least)
		return value, err == nil
	})
}
