package scenario

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/thaw/thaw/internal/yamlfile"
)

const (
	maxPathBytes   = 8 << 10
	maxHeaderBytes = 32 << 10
)

var (
	methods = []string{
		http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions,
	}
	urlText = regexp.MustCompile(`^([-\w.~!$&'()*+,;=:@/?\[\]]|%[0-9a-fA-F]{2})*$`)
	// escapesFunction matches what a proxy could resolve to another path: dot segments, empty segments,
	// backslashes, control characters, and anything that a second round of decoding or parsing would change.
	escapesFunction = regexp.MustCompile(`/\.\.?(/|;|$)|//|[\\%?#[:cntrl:]]`)
	// reservedHeader matches, in lower case, those that frame or route a request, and the harness's own.
	reservedHeader = regexp.MustCompile(
		`^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|(proxy|x-vegeta|x-thaw)-.*)$`)
)

// readPath never shows the path, since a query may hold a token.
func readPath(v yamlfile.Value) string {
	text, _ := v.Text()
	path, _, _ := strings.Cut(text, "?")
	decoded, err := url.PathUnescape(path)
	switch {
	case len(text) > maxPathBytes:
		v.Failf("path is longer than the limit of %d KiB", maxPathBytes>>10)
	case path != "" && path[0] != '/':
		v.Failf("path follows /function/NAME, so it must begin with / or ?")
	case err != nil || !urlText.MatchString(text):
		v.Failf("path has a character that must be percent-encoded, such as a space as %%20")
	case escapesFunction.MatchString(decoded):
		v.Failf(`path must stay under /function/NAME: no . or .. segment, no //, and no encoded \, %%, ?, # or control character`)
	}
	return text
}

// readHeaders never shows a value, since it may be a token.
func readHeaders(v yamlfile.Value) map[string]string {
	if !v.Given() {
		return nil
	}
	headers := map[string]string{}
	size := 0
	for _, entry := range v.Entries() {
		name := http.CanonicalHeaderKey(entry.Key)
		if !httpguts.ValidHeaderFieldName(name) {
			entry.Failf("a header's name may hold letters, digits and hyphens, but no space, colon or line break")
			continue
		}
		value, _ := entry.Text()
		// A folded YAML scalar ends with a line break, and HTTP drops the space around a value.
		value = strings.TrimSpace(value)
		switch _, repeated := headers[name]; {
		case reservedHeader.MatchString(strings.ToLower(name)):
			entry.Failf("header %s cannot be set: the load generator controls it", entry)
		case repeated:
			entry.Failf("header %s is repeated; names are compared without case", entry)
		case !httpguts.ValidHeaderFieldValue(value):
			entry.Failf("header %s has a line break or another control character in its value", entry)
		}
		headers[name] = value
		size += len(name) + len(value)
	}
	if size > maxHeaderBytes {
		v.Failf("headers are larger than the limit of %d KiB", maxHeaderBytes>>10)
	}
	return headers
}
