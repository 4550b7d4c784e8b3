// Package yamlfile reads YAML strictly, and collects what is wrong with a file as "file:line: cause".
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth = 64
	// maxExpanded bounds a file with its aliases written out. Each value counts as its text and nodeBytes more.
	maxExpanded = 8 << 20
	nodeBytes   = 8
	maxProblems = 20
)

// File gathers the problems of one file. Set its fields, call Parse, read the values, and then check Err.
type File struct {
	Name string
	// NullIsEmpty makes a key with no value read as if it were absent. Otherwise it is a problem.
	NullIsEmpty bool
	// SourceLines gives, for text that was rewritten before parsing, the line of the file that each line came from.
	SourceLines []int
	// Redact, if set, takes out of each cause what must not be shown.
	Redact func(cause string) string

	problems []problem
	more     bool
}

type problem struct {
	line  int
	cause string
}

// Failf records a problem at a line of the file.
func (f *File) Failf(line int, format string, args ...any) {
	found := problem{line, fmt.Sprintf(format, args...)}
	if f.Redact != nil {
		found.cause = f.Redact(found.cause)
	}
	switch {
	case slices.Contains(f.problems, found): // An anchor's content is read once for each alias.
	case len(f.problems) == maxProblems:
		f.more = true
	default:
		f.problems = append(f.problems, found)
	}
}

// Err lists the problems, one a line and in the file's order. It is nil if there are none.
func (f *File) Err() error {
	slices.SortStableFunc(f.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var all []error
	for _, p := range f.problems {
		all = append(all, fmt.Errorf("%s:%d: %s", f.Name, p.line, p.cause))
	}
	if f.more {
		all = append(all, fmt.Errorf("%s: has more problems than these %d", f.Name, maxProblems))
	}
	return errors.Join(all...)
}

// Parse returns the file's one document, from text that Text gave. It is absent if the file is empty or is not YAML.
func (f *File) Parse(text []byte) Value {
	root := Value{Line: 1, file: f, name: "the file"}
	documents, err := parse(text)
	switch {
	case err != nil:
		f.Failf(f.sourceLine(failingLine(text, err)), "%s", explain(err))
	case len(documents) > 1:
		f.Failf(f.sourceLine(documents[1].Line), "a second YAML document begins here; a file holds only one")
	case len(documents) == 1:
		if budget := maxExpanded; f.withinLimits(documents[0], 0, &budget) {
			root.node, root.Line = documents[0], f.sourceLine(documents[0].Line)
		}
	}
	if root.node == nil && len(f.problems) == 0 && !f.NullIsEmpty {
		f.Failf(1, "the file is empty")
	}
	return root
}

func (f *File) sourceLine(line int) int {
	if len(f.SourceLines) == 0 {
		return line
	}
	return f.SourceLines[min(line, len(f.SourceLines))-1]
}

// parse returns the first two documents that are not empty.
func parse(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); len(documents) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			documents = append(documents, root)
		}
	}
	return documents, nil
}

// failingLine finds how many lines it takes to provoke err.
// The parser's own number is often that of the enclosing block, and for some errors it gives none.
func failingLine(text []byte, err error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, again := parse(text[:ends[i]])
		return again != nil && again.Error() == err.Error()
	})
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

func explain(err error) string {
	cause := parserPrefix.ReplaceAllString(err.Error(), "")
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name is left out, since it may be a password that begins with a star.
		return "an alias names no anchor; quote text that begins with *"
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "Unicode character"), strings.Contains(cause, "control characters"):
		return cause + "; save the file as UTF-8 text"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "tab character"):
		return cause + "; indent with spaces, not tabs, and quote text that begins with a symbol"
	default:
		return "not valid YAML: " + cause + "; check the indentation and the quotes"
	}
}

// withinLimits follows aliases, so the depth limit also stops one that contains itself.
func (f *File) withinLimits(node *yaml.Node, depth int, budget *int) bool {
	*budget -= nodeBytes + len(node.Value)
	switch {
	case depth > maxDepth:
		f.Failf(f.sourceLine(node.Line), "values are nested more than %d deep, or an alias contains itself", maxDepth)
		return false
	case *budget < 0:
		f.Failf(f.sourceLine(node.Line), "aliases expand the file past the limit of %d MiB", maxExpanded>>20)
		return false
	case node.Kind == yaml.AliasNode:
		return f.withinLimits(node.Alias, depth, budget)
	}
	for _, child := range node.Content {
		if !f.withinLimits(child, depth+1, budget) {
			return false
		}
	}
	return true
}
