package yamlfile

import (
	"bytes"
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
func explain(text []byte, err error) (line int, cause string) {
	read := failingPrefix(text, err)
	line = 1 + bytes.Count(bytes.TrimSuffix(read, []byte("\n")), []byte("\n"))
	if at := falseSpace.FindIndex(read); at != nil {
		return 1 + bytes.Count(read[:at[0]], []byte("\n")), "a no-break space (U+00A0) stands where YAML needs an ordinary space"
	}
	cause = parserPrefix.ReplaceAllString(err.Error(), "")
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name is left out, since it may be a password that begins with a star.
		return line, "an alias names no anchor; quote text that begins with *"
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "Unicode character"), strings.Contains(cause, "control characters"):
		return line, cause + "; save the file as UTF-8 text"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "tab character"):
		return line, cause + "; YAML cannot be indented with tabs, and text that begins with `, @ or % needs quotes"
	default:
		return line, "not valid YAML: " + cause + "; check the indentation and the quotes"
	}
}

// failingPrefix finds the fewest lines that provoke err.
// The parser's own line number is often that of the enclosing block, and for some errors it gives none.
func failingPrefix(text []byte, err error) []byte {
	ends := []int{0}
	for line := range bytes.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	return text[:ends[sort.Search(len(ends)-1, func(i int) bool {
		_, again := parse(text[:ends[i]])
		return again != nil && again.Error() == err.Error()
	})]]
}
