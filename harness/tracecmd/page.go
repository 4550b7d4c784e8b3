package tracecmd

import (
	"fmt"
	"io"
	"strings"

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
	return plain.ShellWord(path)
}
