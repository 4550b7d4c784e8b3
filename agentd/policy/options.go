package policy

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

// Options are a SPEC's values. A key with no value and no default reads as zero.
type Options struct {
	values map[string]string
	err    error
}

// Duration reads a positive value such as 15m.
func (o *Options) Duration(key string) time.Duration {
	return readOption(o, key, "a positive duration such as 15m", func(text string) (time.Duration, bool) {
		value, err := durations.Parse(text)
		return value, err == nil && value > 0
	})
}

// Delay reads a duration that may be 0s.
func (o *Options) Delay(key string) time.Duration {
	return readOption(o, key, "a duration such as 0s or 15m", func(text string) (time.Duration, bool) {
		value, err := durations.Parse(text)
		return value, err == nil && value >= 0
	})
}

// Number reads a positive value such as 50 or 0.9.
func (o *Options) Number(key string) float64 {
	return readOption(o, key, "a positive number", func(text string) (float64, bool) {
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && value > 0 && !math.IsInf(value, 0)
	})
}

// Bool reads true or false.
func (o *Options) Bool(key string) bool {
	return readOption(o, key, "true or false", func(text string) (bool, bool) {
		value, err := strconv.ParseBool(text)
		return value, err == nil
	})
}

// Require fails the SPEC unless the key's value is as wanted.
func (o *Options) Require(key string, met bool, want string) {
	if !met {
		o.err = errors.Join(o.err, fmt.Errorf("%s is %q: want %s", key, o.values[key], want))
	}
}

func readOption[T any](o *Options, key, want string, parse func(string) (T, bool)) (value T) {
	if text := o.values[key]; text != "" {
		var valid bool
		value, valid = parse(text)
		o.Require(key, valid, want)
	}
	return value
}
