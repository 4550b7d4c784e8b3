package policy

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/openfaas"
)

// Options are a SPEC's values. A key with no value and no default reads as zero.
type Options struct {
	values map[string]string
	model  []byte
	err    error
}

// Model is the content of ModelKey. It is nil if there is none, and while a SPEC is only being checked.
func (o *Options) Model() []byte { return o.model }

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

// Share reads a value from 0 to 1.
func (o *Options) Share(key string) float64 {
	return readOption(o, key, "a number from 0 to 1", func(text string) (float64, bool) {
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && value >= 0 && value <= 1
	})
}

// Count reads a whole number from 1 to most.
func (o *Options) Count(key string, most int) int {
	return readOption(o, key, fmt.Sprintf("a whole number from 1 to %d", most), func(text string) (int, bool) {
		value, err := strconv.Atoi(text)
		return value, err == nil && value >= 1 && value <= most
	})
}

// Limits reads two quantities, such as 500m and 128Mi.
func (o *Options) Limits(cpuKey, memoryKey string) Limits {
	cpu, badCPU := (&openfaas.Resources{CPU: o.values[cpuKey]}).Parse()
	memory, badMemory := (&openfaas.Resources{Memory: o.values[memoryKey]}).Parse()
	o.Require(cpuKey, badCPU == nil, "a CPU quantity such as 500m or 2")
	o.Require(memoryKey, badMemory == nil, "a memory quantity of at least 6Mi, such as 128Mi")
	return Limits{MilliCPU: cpu.MilliCPU, MemoryBytes: memory.MemoryBytes}
}

// Text is a value as it was given.
func (o *Options) Text(key string) string { return o.values[key] }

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
		o.Fail(fmt.Errorf("%s is %q: want %s", key, o.values[key], want))
	}
}

// Fail fails the SPEC, unless err is nil.
func (o *Options) Fail(err error) { o.err = errors.Join(o.err, err) }

func readOption[T any](o *Options, key, want string, parse func(string) (T, bool)) (value T) {
	if text := o.values[key]; text != "" {
		var valid bool
		value, valid = parse(text)
		o.Require(key, valid, want)
	}
	return value
}
