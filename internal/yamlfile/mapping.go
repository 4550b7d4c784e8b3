package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thaw/thaw/internal/suggest"
)

// Entries returns a mapping's values in the file's order, and then those that a merge key adds.
func (v Value) Entries() []Value {
	if !v.is(yaml.MappingNode) {
		return nil
	}
	var entries, merged []Value
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key, entry := resolve(pair[0]), v.child(pair[1], pair[0].Line)
		entry.Key = key.Value
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			entry.Failf("a key must be text; quote a value that begins with a bracket")
			continue
		case repeated:
			entry.Failf("key %s is repeated; it is first on line %d", entry, first)
			continue
		case key.ShortTag() == "!!merge":
			merged = entry.merged()
		default:
			entries = append(entries, entry)
		}
		lines[key.Value] = entry.Line
	}
	for _, entry := range merged {
		if _, overridden := lines[entry.Key]; !overridden {
			lines[entry.Key] = entry.Line
			entries = append(entries, entry)
		}
	}
	return entries
}

func (v Value) merged() []Value {
	if !v.Given() || v.node.Kind != yaml.SequenceNode {
		return v.Entries()
	}
	var entries []Value
	for _, source := range v.Items() {
		entries = append(entries, source.Entries()...)
	}
	return entries
}

// Extensions admits any key that begins with it, when it is among the keys given to Fields.
const Extensions = "x-"

// Fields is a mapping whose keys are known.
type Fields struct {
	parent Value
	values map[string]Value
	// meant holds the keys that a problem already accounts for, as the likely meaning of an unknown one.
	meant map[string]bool
}

// Fields reads a mapping and refuses each key that is not known.
func (v Value) Fields(known ...string) Fields {
	fields := Fields{parent: v, values: map[string]Value{}, meant: map[string]bool{}}
	extensible := slices.Contains(known, Extensions)
	known = slices.DeleteFunc(slices.Clone(known), func(key string) bool { return key == Extensions })
	for _, entry := range v.Entries() {
		if slices.Contains(known, entry.Key) {
			fields.values[entry.Key] = entry
		} else if !extensible || !strings.HasPrefix(entry.Key, Extensions) {
			// In NAME=value, which YAML may take for a key, the value could be a secret.
			key, _, _ := strings.Cut(entry.Key, "=")
			hint := suggest.Hint(key, known)
			if v.node.Style&yaml.FlowStyle != 0 && key != "" && key[0] >= '0' && key[0] <= '9' {
				hint = "inside { } a comma ends a value, so write numbers as 0.5 and 1000"
			}
			entry.Failf("unknown key %s; %s", Quote(key), hint)
			fields.meant[suggest.Closest(key, known)] = true
		}
	}
	return fields
}

// Get returns a key's value, which may be absent.
func (f Fields) Get(key string) Value {
	if value, given := f.values[key]; given {
		return value
	}
	return Value{Key: key, Line: f.parent.Line, file: f.parent.file}
}

// Need is Get, for a key whose absence is a problem.
func (f Fields) Need(key string) Value {
	value := f.Get(key)
	if !value.Given() && f.parent.IsMapping() && !f.meant[key] {
		value.Failf("%s needs the key %s", f.parent, key)
	}
	return value
}
