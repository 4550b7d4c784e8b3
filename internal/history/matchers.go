package history

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/thaw/thaw/internal/openfaas"
)

var matcherForm = regexp.MustCompile(`^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*(.*?)\s*$`)

// parseMatchers gives the part of a selector in braces. Each value is quoted afresh, so it stays a value.
func parseMatchers(matchers []string) (string, error) {
	parts := []string{openfaas.FunctionLabel + `!=""`}
	for _, matcher := range matchers {
		bad := fmt.Errorf(`cannot match %q: want one label and its value, such as job="gateway", with =, !=, =~ or !~`, matcher)
		form := matcherForm.FindStringSubmatch(matcher)
		if form == nil || form[1] == model.MetricNameLabel {
			return "", bad
		}
		label, operator, value := form[1], form[2], form[3]
		// A shell may have eaten the quotes.
		if strings.ContainsAny(value, `"',=`) {
			var err error
			if value, err = strconv.Unquote(value); err != nil {
				return "", bad
			}
		}
		if strings.HasSuffix(operator, "~") {
			if _, err := regexp.Compile(value); err != nil {
				return "", fmt.Errorf("cannot match %q: %w", matcher, err)
			}
		}
		parts = append(parts, label+operator+strconv.Quote(value))
	}
	return "{" + strings.Join(parts, ",") + "}", nil
}
