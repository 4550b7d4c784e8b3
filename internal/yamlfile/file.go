// Package yamlfile reads YAML strictly, and collects what is wrong with a file as "file:line: cause".
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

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
	line         int
	cause, shown string
}

// Failf records a problem at a line of the file.
func (f *File) Failf(line int, format string, args ...any) {
	cause := fmt.Sprintf(format, args...)
	switch {
	// An anchor's content is read once for each alias, and so repeats its problems.
	case f.more || slices.ContainsFunc(f.problems, func(p problem) bool { return p.line == line && p.cause == cause }):
	case len(f.problems) == maxProblems:
		f.more = true
	case f.Redact != nil:
		f.problems = append(f.problems, problem{line, cause, f.Redact(cause)})
	default:
		f.problems = append(f.problems, problem{line, cause, cause})
	}
}

// Err lists the problems, one a line and in the file's order. It is nil if there are none.
func (f *File) Err() error {
	slices.SortStableFunc(f.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var all []error
	for _, p := range f.problems {
		all = append(all, fmt.Errorf("%s:%d: %s", f.Name, p.line, p.shown))
	}
	if f.more {
		all = append(all, fmt.Errorf("%s: has more problems than these %d", f.Name, maxProblems))
	}
	return errors.Join(all...)
}

// Parse returns the file's one document, from text that Text gave. It is absent if the file is empty or is not YAML.
func (f *File) Parse(text []byte) Value {
	root := Value{Line: 1, file: f, name: "the file"}
	documents, stopped, err := parse(text)
	switch {
	case err != nil:
		line, cause := explain(text, stopped, err)
		f.Failf(f.sourceLine(line), "%s", cause)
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

// parse returns the first two documents that are not empty, or else how many bytes it had read when it failed.
func parse(text []byte) (documents []*yaml.Node, stopped int, err error) {
	unread := bytes.NewReader(text)
	for decoder := yaml.NewDecoder(unread); len(documents) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, len(text) - unread.Len(), err
		}
		if root := document.Content[0]; !isNull(root) {
			documents = append(documents, root)
		}
	}
	return documents, 0, nil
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
