package history

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/thaw/thaw/internal/openfaas"
)

// Whatever is typed, the selector gains one matcher and nothing else, and that matcher reads back as itself.
func FuzzMatchers(f *testing.F) {
	for _, seed := range []string{`job="gateway"`, ` job != gateway `, `pod=~"a.*\\d"`, `a!~(`, `a="b",c="d"`, `a=b} or {c`, "a=`\"`", `a=b\`, `__name__=up`} {
		f.Add(seed)
	}
	oneMore := regexp.MustCompile(`^\{` + openfaas.FunctionLabel + `!="",(([a-zA-Z_]\w*)(=~|!~|!=|=)("(?:[^"\\\n]|\\.)*"))\}$`)
	f.Fuzz(func(t *testing.T, typed string) {
		selector, err := parseMatchers([]string{typed})
		if err != nil {
			return
		}
		parts := oneMore.FindStringSubmatch(selector)
		if parts == nil {
			t.Fatalf("%q gave %s", typed, selector)
		}
		matcher, label, operator, quoted := parts[1], parts[2], parts[3], parts[4]
		value, err := strconv.Unquote(quoted)
		if err == nil && strings.HasSuffix(operator, "~") {
			_, err = regexp.Compile(value)
		}
		if err != nil || label == "__name__" {
			t.Fatalf("%q gave %s: %v", typed, selector, err)
		}
		if again, err := parseMatchers([]string{matcher}); again != selector {
			t.Fatalf("%q gave %s, and that gave %s, %v", typed, selector, again, err)
		}
	})
}
