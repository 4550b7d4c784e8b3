package policy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/suggest"
)

// Kind is a policy as users name it.
type Kind struct {
	Name    string
	Summary string
	// Emulated marks a rendering of someone else's autoscaler, which reports must label.
	Emulated bool
	Keys     []Key
	// New makes a policy that has learned nothing. Values that options could not read fail the SPEC.
	New func(options *Options) Policy
}

// Key is a setting that a SPEC may give.
type Key struct {
	Name string
	// Default is used when the SPEC is silent. Without one the key reads as zero.
	Default string
	Help    string
}

// Spec is a valid SPEC: "name" or "name:key=value,key=value".
type Spec struct {
	Text   string
	Kind   Kind
	values map[string]string
}

// New makes a fresh instance of the policy.
func (s Spec) New() Policy { return s.Kind.New(&Options{values: s.values}) }

// ParseSpec reads a SPEC that names one of the kinds.
func ParseSpec(text string, kinds []Kind) (Spec, error) {
	spec, err := parseSpec(text, kinds)
	if err != nil {
		return Spec{}, fmt.Errorf("policy %q: %w", text, err)
	}
	return spec, nil
}

func parseSpec(text string, kinds []Kind) (Spec, error) {
	name, settings, hasSettings := strings.Cut(text, ":")
	kind, err := find("policy", name, kinds, func(k Kind) string { return k.Name })
	if err != nil {
		return Spec{}, err
	}
	values := map[string]string{}
	if hasSettings {
		if values, err = parseSettings(settings, kind.Keys); err != nil {
			return Spec{}, err
		}
	}
	for _, key := range kind.Keys {
		if values[key.Name] == "" {
			values[key.Name] = key.Default
		}
	}
	options := &Options{values: values}
	kind.New(options)
	return Spec{Text: text, Kind: kind, values: values}, options.err
}

func parseSettings(settings string, keys []Key) (map[string]string, error) {
	values := map[string]string{}
	for setting := range strings.SplitSeq(settings, ",") {
		name, value, _ := strings.Cut(setting, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if value == "" {
			return nil, fmt.Errorf("want key=value, got %q", setting)
		}
		if _, err := find("key", name, keys, func(k Key) string { return k.Name }); err != nil {
			return nil, err
		}
		if values[name] != "" {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		values[name] = value
	}
	return values, nil
}

func find[T any](what, name string, items []T, nameOf func(T) string) (T, error) {
	var names []string
	for _, item := range items {
		names = append(names, nameOf(item))
	}
	if at := slices.Index(names, name); at >= 0 {
		return items[at], nil
	}
	hint := "it takes none"
	if len(names) > 0 {
		hint = suggest.Hint(name, names)
	}
	var none T
	return none, fmt.Errorf("unknown %s %q; %s", what, name, hint)
}

// Options are a SPEC's values. Every value must be positive, so zero means that none was given.
type Options struct {
	values map[string]string
	err    error
}

// Duration reads a value such as 15m.
func (o *Options) Duration(key string) time.Duration {
	return readOption(o, key, "a positive duration such as 15m", time.ParseDuration)
}

// Number reads a value such as 50 or 0.9.
func (o *Options) Number(key string) float64 {
	return readOption(o, key, "a positive number", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func readOption[T time.Duration | float64](o *Options, key, want string, parse func(string) (T, error)) T {
	text := o.values[key]
	if text == "" {
		return 0
	}
	value, err := parse(text)
	if err != nil || value <= 0 || math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
		o.err = errors.Join(o.err, fmt.Errorf("%s is %q: want %s", key, text, want))
	}
	return value
}
