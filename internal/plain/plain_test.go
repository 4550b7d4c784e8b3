package plain

import (
	"strings"
	"testing"
	"unicode"
)

// FuzzWrap checks that any text comes out fit for a terminal, with nothing lost but spaces.
func FuzzWrap(f *testing.F) {
	f.Add("a\x1b[2J b\nthaw:cold-cost=1h,x=2 日本語 \u202e\xff", uint8(7))
	f.Fuzz(func(t *testing.T, text string, width uint8) {
		text = Printable(text)
		if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Fatalf("%q is not printable", text)
		}
		lines := Wrap(text, int(width)+2)
		if strings.ReplaceAll(strings.Join(lines, ""), " ", "") != strings.ReplaceAll(text, " ", "") {
			t.Fatalf("%q became %q", text, lines)
		}
	})
}
