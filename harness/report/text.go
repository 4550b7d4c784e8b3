package report

import (
	"fmt"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/thaw/thaw/internal/plain"
)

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
	if plain.Shorten(text, width) == text {
		return text
	}
	end := []rune(text)
	tail := string(end[max(0, len(end)-width/4):])
	// Joining can change the width of marks and emoji.
	if joined := plain.Shorten(text, width-twwidth.Width(tail)) + tail; twwidth.Width(joined) <= width {
		return joined
	}
	return plain.Shorten(text, width)
}

// padding is the spaces that bring text to width columns.
func padding(text string, width int) string { return strings.Repeat(" ", width-twwidth.Width(text)) }
