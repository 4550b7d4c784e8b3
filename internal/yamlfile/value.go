package yamlfile

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value is a place in a file, which may be absent. Reading it as the wrong type records a problem and gives nothing.
// No problem that this package records shows a value, because it may be a secret.
type Value struct {
	// Key is empty unless the value is in a mapping.
	Key string
	// Line is its key's or, if it is absent, its parent's.
	Line int

	file *File
	node *yaml.Node
	name string
}

// String names the value in messages.
func (v Value) String() string {
	if v.name != "" {
		return v.name
	}
	return Quote(v.Key)
}

// Given reports whether the value is present.
func (v Value) Given() bool { return v.node != nil }

// IsMapping reports whether the value holds keys.
func (v Value) IsMapping() bool { return v.Given() && v.node.Kind == yaml.MappingNode }

// Failf records a problem at the value's line.
func (v Value) Failf(format string, args ...any) { v.file.Failf(v.Line, format, args...) }

// Text returns a scalar as it was written, whether or not it looks like a number.
func (v Value) Text() (string, bool) { return decode[string](v, "text") }

// Bool returns false for a value that is absent.
func (v Value) Bool() bool {
	value, _ := decode[bool](v, "true or false")
	return value
}

func decode[T any](v Value, want string) (value T, ok bool) {
	if !v.is(yaml.ScalarNode) {
		return value, false
	}
	if v.node.Decode(&value) != nil {
		v.Failf("%s must be %s", v, want)
		return value, false
	}
	return value, true
}

// Items returns a list's values.
func (v Value) Items() []Value {
	if !v.is(yaml.SequenceNode) {
		return nil
	}
	items := make([]Value, len(v.node.Content))
	name := "an item of " + v.String()
	for i, node := range v.node.Content {
		items[i] = v.child(node, node.Line)
		items[i].name = name
	}
	return items
}

func (v Value) child(node *yaml.Node, line int) Value {
	if node = resolve(node); v.file.NullIsEmpty && isNull(node) {
		node = nil
	}
	return Value{Line: v.file.sourceLine(line), file: v.file, node: node}
}

var kindNames = map[yaml.Kind]string{
	yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping (key: value)",
}

func (v Value) is(kind yaml.Kind) bool {
	switch {
	case !v.Given():
	case !strings.HasPrefix(v.node.ShortTag(), "!!"):
		v.Failf("%s has a YAML tag, which is not supported; quote text that begins with !", v)
	case isNull(v.node):
		v.Failf("%s has no value", v)
	case v.node.Kind == kind:
		return true
	case kind == yaml.ScalarNode && v.node.Style&yaml.FlowStyle != 0:
		v.Failf("%s must be %s, not %s; quote text that begins with a bracket", v, kindNames[kind], kindNames[v.node.Kind])
	default:
		v.Failf("%s must be %s, not %s", v, kindNames[kind], kindNames[v.node.Kind])
	}
	return false
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// Quote makes text from a file safe and short enough for a message.
func Quote(text string) string { return fmt.Sprintf("%.80q", text) }
