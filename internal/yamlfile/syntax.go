package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strings"
)

var (
	parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	// falseSpace is a no-break space where YAML needs a space, as text copied from a web page has.
	falseSpace = regexp.MustCompile(`(?m)^[ -]*([\w.-]+:)?\x{a0}`)
)

// explain turns the parser's error into a line and a cause that a user can act on.
func explain(text []byte, stopped int, err error) (line int, cause string) {
	read := failingPrefix(text, stopped, err)
	line = 1 + bytes.Count(bytes.TrimSuffix(read, []byte("\n")), []byte("\n"))
	if at := falseSpace.FindIndex(read); at != nil {
		return 1 + bytes.Count(read[:at[0]], []byte("\n")), "a no-break space (U+00A0) stands where YAML needs an ordinary space"
	}
	cause = parserPrefix.ReplaceAllString(err.Error(), "")
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name is left out, since it may be a password that begins with a star.
		return line, "an alias names no anchor; quote text that begins with *"
	case strings.HasPrefix(cause, "exceeded max depth"):
		return line, fmt.Sprintf("values are nested more than %d deep", maxDepth)
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "Unicode character"), strings.Contains(cause, "control characters"):
		return line, cause + "; save the file as UTF-8 text"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "tab character"):
		return line, cause + "; YAML cannot be indented with tabs, and text that begins with `, @ or % needs quotes"
	default:
		return line, "not valid YAML: " + cause + "; check the indentation and the quotes"
	}
}

// failingPrefix finds the fewest lines that provoke err, going back in growing steps from where the parser stopped.
// The parser's own line number is often that of the enclosing block, and for some errors it gives none.
func failingPrefix(text []byte, stopped int, err error) []byte {
	ends := []int{0}
	for line := range bytes.Lines(text) {
		if end := ends[len(ends)-1]; end < stopped {
			ends = append(ends, end+len(line))
		}
	}
	provokes := func(lines int) bool {
		_, _, again := parse(text[:ends[lines]])
		return again != nil && again.Error() == err.Error()
	}
	enough, step := len(ends)-1, 1
	for ; step < enough && provokes(enough-step); step *= 2 {
		enough -= step
	}
	tooFew := max(0, enough-step)
	return text[:ends[min(enough, tooFew+1+sort.Search(enough-tooFew-1, func(i int) bool { return provokes(tooFew + 1 + i) }))]]
}
