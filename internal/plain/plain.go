// Package plain keeps other people's text from commanding a terminal or a spreadsheet, and fits it to a width.
package plain

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

// Printable puts text on one line, and spells out whatever would command a terminal or reorder the line.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range strings.Join(strings.Fields(text), " ") {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// cut splits text after as much as fits in width columns, which is at least one character.
func cut(text string, width int) (head, rest string) {
	// Marks and emoji make a string's width differ from the sum of its characters', so it is measured
	// whole. The bound on bytes ends a line of marks that take no room.
	fits := func(s string) bool { return len(s) <= 8*width && twwidth.Width(s) <= width }
	if fits(text) {
		return text, ""
	}
	end := 0
	for end < len(text) {
		_, size := utf8.DecodeRuneInString(text[end:])
		if end > 0 && !fits(text[:end+size]) {
			break
		}
		end += size
	}
	return text[:end], text[end:]
}

// Shorten fits text in width columns, ending it with an ellipsis if need be.
func Shorten(text string, width int) string {
	if _, rest := cut(text, width); rest == "" {
		return text
	}
	head, _ := cut(text, width-twwidth.Width("…"))
	return head + "…"
}

// Wrap breaks text into lines of at most width columns: at a space, else after a SPEC's punctuation,
// else anywhere.
func Wrap(text string, width int) []string {
	var lines []string
	for {
		head, rest := cut(text, width)
		if rest == "" {
			return append(lines, head)
		}
		end := strings.LastIndexByte(text[:len(head)+1], ' ')
		if end < len(head)/4 {
			end = strings.LastIndexAny(head, ",:") + 1
		}
		if end == 0 {
			end = len(head)
		}
		lines, text = append(lines, strings.TrimRight(text[:end], " ")), strings.TrimLeft(text[end:], " ")
	}
}

// Cell puts an apostrophe before text that a spreadsheet would take for a formula. Text that
// starts with an apostrophe gets one too, so that a reader can always undo it.
func Cell(text string) string {
	if trimmed := strings.TrimLeft(text, " "); trimmed != "" && strings.IndexByte("=+-@\t\r\n'", trimmed[0]) >= 0 {
		return "'" + text
	}
	return text
}
