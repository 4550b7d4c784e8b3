package tracecmd

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thaw/thaw/internal/plain"
)

const (
	pageWidth = 100
	termWidth = 16
)

// page is text for a terminal. Its methods take names as a trace gives them.
type page struct{ strings.Builder }

func (p *page) paragraph(text string) { p.hanging("", text) }

// entry skips what is empty.
func (p *page) entry(term, text string) {
	if text != "" {
		p.hanging(fmt.Sprintf("%-*s", termWidth, term), text)
	}
}

func (p *page) hanging(lead, text string) {
	for _, line := range plain.Wrap(plain.Printable(text), pageWidth-len(lead)) {
		p.WriteString(lead + line + "\n")
		lead = strings.Repeat(" ", len(lead))
	}
}

func (p *page) notes(notes []string) {
	if len(notes) > 0 {
		p.WriteString("\nNotes:\n")
	}
	for _, note := range notes {
		p.hanging("- ", note)
	}
}

// command is never broken, so that it can be copied.
func (p *page) command(purpose, line string) { fmt.Fprintf(p, "\n%s\n  %s\n", purpose, line) }

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// pathArgument is a file's path as a word that no shell, and no thaw command, takes for anything else.
func pathArgument(path string) string {
	if path == SyntheticPath || strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellWord(path)
}

var bareWord = regexp.MustCompile(`^[\w./][\w./,:@+-]*$`)

func shellWord(text string) string {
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
