package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/thaw/thaw/internal/suggest"
)

// Kind is a policy as users name it.
type Kind struct {
	Name    string
	Summary string
	// Emulated marks a rendering of someone else's autoscaler, which reports must label.
	Emulated bool
	// Bound marks one that knows the future, which only the simulator can play.
	Bound bool
	Needs Needs
	Keys  []Key
	// Sweep is the setting that trades cold starts for idle memory, if there is one.
	Sweep Sweep
	// New makes a policy that has learned nothing. Values that options could not read fail the SPEC.
	New func(options *Options) Policy
}

// Needs are what a policy cannot work without. Where one is lacking, a report gives no figures for it.
type Needs struct {
	// CPU is a measure of the replicas' CPU use.
	CPU bool
	// Resizing is a measure of their memory use, and limits that can be changed and take effect.
	Resizing bool
}

// ModelKey names the file or URL of a policy's model. The program reads it, since a policy does no I/O.
const ModelKey = "model"

// Key is a setting that a SPEC may give.
type Key struct {
	Name string
	// Default is used when the SPEC is silent. Without one the key reads as zero.
	Default string
	Help    string
}

// Sweep is a key, and the values that trace its policy's curve of cold starts against idle memory.
type Sweep struct {
	Key    string
	Values []string
}

// IdleTimes are the values for a Sweep over how long a replica is kept, or over what that is worth.
var IdleTimes = []string{"10s", "30s", "1m", "2m", "5m", "10m", "15m", "30m", "1h", "2h", "3h", "4h", "6h", "8h", "12h", "24h"}

// Spec is a valid SPEC: "name" or "name:key=value,key=value".
type Spec struct {
	Text   string
	Kind   Kind
	values map[string]string
	model  []byte
}

// New makes a fresh instance of the policy.
func (s Spec) New() Policy { return s.Kind.New(&Options{values: s.values, model: s.model}) }

// Model is the content that WithModel gave, if any.
func (s Spec) Model() []byte { return s.model }

// WithModel is the same SPEC with the content of its ModelKey, which the policy must accept.
func (s Spec) WithModel(model []byte) (Spec, error) {
	s.model = model
	options := &Options{values: s.values, model: model}
	s.Kind.New(options)
	return s, options.err
}

// CheckRunnable refuses a bound, which cannot scale real functions.
func (s Spec) CheckRunnable() error {
	if s.Kind.Bound {
		return fmt.Errorf("policy %q knows the future, so only 'thaw simulate' can play it", s.Text)
	}
	return nil
}

// Value is a key's text: as given, else its default, else empty.
func (s Spec) Value(key string) string { return s.values[key] }

// With is the same SPEC with another value for one key.
func (s Spec) With(key, value string) (Spec, error) {
	var settings []string
	for _, known := range s.Kind.Keys {
		if given := s.values[known.Name]; known.Name != key && given != known.Default {
			settings = append(settings, known.Name+"="+given)
		}
	}
	changed, err := ParseSpec(s.Kind.Name+":"+strings.Join(append(settings, key+"="+value), ","), []Kind{s.Kind})
	changed.model = s.model
	return changed, err
}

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
	if strings.Contains(name, ",") {
		return Spec{}, errors.New("want one policy, as name or name:key=value; to compare several, give each on its own")
	}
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
