package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	shellToken   = regexp.MustCompile(`#.*|\d?[<>]+&?|[|&;\n]+|(?:'[^']*'|"[^"]*"|[^\s'"|&;<>])+`)
	quotation    = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	substitution = regexp.MustCompile(`\$\([^)]*\)`)
	// prefix is what may come before a program's name.
	prefix = regexp.MustCompile(`^(\w+=|(\$|sudo|time|nice|exec|do|then)$)`)
)

// commandsIn gives the words of each simple command of a script, without its redirections. Nothing is expanded.
func commandsIn(script string) [][]string {
	commands, redirected := [][]string{nil}, false
	for _, token := range shellToken.FindAllString(substitution.ReplaceAllString(strings.ReplaceAll(script, "\\\n", " "), "$$OUTPUT"), -1) {
		last := &commands[len(commands)-1]
		switch {
		case strings.ContainsAny(token[:1], "|&;\n"):
			commands = append(commands, nil)
		case redirected:
			redirected = false
		case strings.ContainsAny(strings.TrimLeft(token+" ", "12")[:1], "<>"):
			redirected = true
		case token[0] != '#' && (*last != nil || !prefix.MatchString(token)):
			*last = append(*last, quotation.ReplaceAllString(token, "$1$2"))
		}
	}
	return slices.DeleteFunc(commands, func(words []string) bool { return words == nil })
}

func TestScriptsAreSplitAsAShellWould(t *testing.T) {
	got := commandsIn("$ A=1 thaw a \\\n --b='c d' 12 > out 2>&1 && make x # y\nagentd \"#\" | less")
	if diff := cmp.Diff([][]string{{"thaw", "a", "--b=c d", "12"}, {"make", "x"}, {"agentd", "#"}, {"less"}}, got); diff != "" {
		t.Error(diff)
	}
}
