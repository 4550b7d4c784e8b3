// Package suggest finds what a mistyped word was probably meant to be.
package suggest

import (
	"fmt"
	"strings"
)

// Closest returns the known word nearest to word, the first of equals, or "" if none is near.
// Near means within one slip for every three letters, or else that one word of four letters or more starts or ends the other.
func Closest(word string, known []string) string {
	typed := []rune(strings.ToLower(word))
	best, fewest := "", max(1, len(typed)/3)+1
	for _, candidate := range known {
		letters := []rune(strings.ToLower(candidate))
		// The lengths bound the distance, which keeps a very long word cheap.
		if max(len(typed)-len(letters), len(letters)-len(typed)) >= fewest {
			continue
		}
		if slips := distance(typed, letters); slips < min(fewest, len(typed)) {
			best, fewest = candidate, slips
		}
	}
	if best != "" {
		return best
	}
	for _, candidate := range known {
		if abbreviates(string(typed), strings.ToLower(candidate)) {
			return candidate
		}
	}
	return ""
}

// Hint completes a message about an unknown word: it names the closest known word, or else lists them.
func Hint(word string, known []string) string {
	if closest := Closest(word, known); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	const mostListed = 20
	return "choose from " + List(known, mostListed)
}

// List joins the names, and only counts those past the most that are to be shown.
func List(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func abbreviates(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return len(a) >= 4 && (strings.HasPrefix(b, a) || strings.HasSuffix(b, a))
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	twoAbove, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		twoAbove, above, row = above, row, twoAbove
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := 1
			if a[i-1] == b[j-1] {
				change = 0
			}
			row[j] = min(above[j]+1, row[j-1]+1, above[j-1]+change)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], twoAbove[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
