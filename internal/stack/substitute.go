package stack

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/drone/envsubst"

	"github.com/thaw/thaw/internal/yamlfile"
)

// maxMarks bounds the substitutions and escapes on a line, because the library copies the line for each escape.
const maxMarks = 1000

var (
	mark            = regexp.MustCompile(`\$[{$]|\\[\\/]`)
	errSubstitution = errors.New("bad substitution; write ${NAME} or ${NAME:-default} on one line, and $$ for a dollar sign")
)

// substitute replaces ${NAME} with faas-cli's own library. Going line by line lets the file's problems
// keep their line numbers when a value has several lines.
func substitute(file *yamlfile.File, source string, getenv func(line int, name string) string) []byte {
	var text []byte
	for i, line := range strings.Split(source, "\n") {
		line, err := substituteLine(line, func(name string) string {
			value := getenv(i+1, name)
			if value != "" {
				file.Redact = func(cause string) string { return redact(cause, source) }
			}
			return value
		})
		if err != nil {
			file.Failf(i+1, "%v", err)
		}
		if i > 0 {
			text = append(text, '\n')
		}
		if text = append(text, line...); len(text) > yamlfile.MaxBytes {
			file.Failf(i+1, "with its variables, the file is larger than the limit of %d MiB", yamlfile.MaxBytes>>20)
			break
		}
		for range 1 + strings.Count(line, "\n") {
			file.SourceLines = append(file.SourceLines, i+1)
		}
	}
	return text
}

func substituteLine(line string, lookup func(string) string) (text string, err error) {
	switch marks := len(mark.FindAllStringIndex(line, maxMarks+1)); {
	case marks == 0:
		return line, nil
	case marks > maxMarks:
		return "", fmt.Errorf("the line has more than the limit of %d substitutions and escapes", maxMarks)
	}
	defer func() {
		// The library panics on a negative length, as in ${NAME:1:-1}.
		if recover() != nil {
			err = errSubstitution
		}
	}()
	if text, err = envsubst.Eval(line, lookup); err != nil {
		return "", errSubstitution
	}
	return text, nil
}

// blameVariables is for a file that is not YAML once it is filled in. If it would be with a plain word for each
// variable, this names the variables of the first line that spoils it.
func (r *reader) blameVariables(source string) {
	var names map[int][]string
	spoiledBy := func(lines int) bool {
		trial := &yamlfile.File{NullIsEmpty: true}
		names = map[int][]string{}
		trial.Parse(substitute(trial, source, func(line int, name string) string {
			if names[line] = append(names[line], name); line > lines {
				return "word"
			}
			return r.getenv(name)
		}))
		return trial.Err() != nil
	}
	if !strings.Contains(source, "${") || spoiledBy(0) {
		return
	}
	lines := slices.Sorted(maps.Keys(names))
	at := sort.Search(len(lines), func(i int) bool { return spoiledBy(lines[i]) })
	if at == len(lines) {
		return
	}
	const mostNamed = 5
	suspects := slices.Compact(slices.Sorted(slices.Values(names[lines[at]])))
	suspects = suspects[:min(len(suspects), mostNamed)]
	for i, name := range suspects {
		if suspects[i] = "${" + name + "}"; r.getenv(name) == "" {
			suspects[i] += " (unset or empty)"
		}
	}
	r.file.Failf(lines[at], "the YAML breaks when this line's variables are filled in: check %s, or put quotes round the value", strings.Join(suspects, ", "))
}

var quoted = regexp.MustCompile(`(did you mean )?"(\\.|[^"\\])*"`)

// redact hides each quoted text that the file does not spell out, since a variable may have supplied it.
func redact(cause, source string) string {
	return quoted.ReplaceAllStringFunc(cause, func(match string) string {
		text, _ := strconv.Unquote(match)
		if !strings.HasPrefix(match, `"`) || strings.Contains(source, text) {
			return match
		}
		return "(set by a variable)"
	})
}
