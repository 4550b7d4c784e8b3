package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

// printable puts text on one line, and spells out whatever would command a terminal or reorder the line.
func printable(text string) string {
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

// shorten fits text in width columns, ending it with an ellipsis if need be.
func shorten(text string, width int) string {
	if _, rest := cut(text, width); rest == "" {
		return text
	}
	head, _ := cut(text, width-twwidth.Width("…"))
	return head + "…"
}

// abridge fits names in width columns. It drops their middles, since a trace's names can share a long
// start or end, and numbers them if two would still look alike.
func abridge(names []string, width int) []string {
	short, whole := make([]string, len(names)), map[string]string{}
	alike := false
	for i, name := range names {
		short[i] = elide(name, width)
		other, taken := whole[short[i]]
		alike, whole[short[i]] = alike || taken && other != name, name
	}
	if alike {
		n := 0
		for i, name := range names {
			if name != "" {
				n++
				short[i] = elide(fmt.Sprintf("%d. %s", n, name), width)
			}
		}
	}
	return short
}

func elide(text string, width int) string {
	if _, rest := cut(text, width); rest == "" {
		return text
	}
	end := []rune(text)
	tail := string(end[max(0, len(end)-width/4):])
	// Joining can change the width of marks and emoji.
	if joined := shorten(text, width-twwidth.Width(tail)) + tail; twwidth.Width(joined) <= width {
		return joined
	}
	return shorten(text, width)
}

// padding is the spaces that bring text to width columns.
func padding(text string, width int) string { return strings.Repeat(" ", width-twwidth.Width(text)) }

// wrap breaks text into lines of at most width columns: at a space, else after a SPEC's punctuation,
// else anywhere.
func wrap(text string, width int) []string {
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
