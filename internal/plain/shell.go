package plain

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var bareWord = regexp.MustCompile(`^[\w./][\w./,:@+-]*$`)

// ShellWord quotes text, if need be, so that a shell takes it for one word and changes nothing.
func ShellWord(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	// Only this form of quoting can spell out a control character.
	var word strings.Builder
	for _, b := range []byte(text) {
		if bareWord.Match([]byte{b}) {
			word.WriteByte(b)
		} else {
			fmt.Fprintf(&word, `\%03o`, b)
		}
	}
	return "$'" + word.String() + "'"
}
