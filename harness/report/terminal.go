package report

import (
	"io"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

const (
	pageWidth   = 100
	longestName = 26
	gap         = "  "
)

// terminal lays a report out as plain text. Its methods take text as the user wrote it, and skip what is empty.
type terminal struct{ lines []string }

func (t *terminal) blank() {
	if len(t.lines) > 0 {
		t.lines = append(t.lines, "")
	}
}

func (t *terminal) title(text string) {
	t.paragraph(text)
	t.lines = append(t.lines, strings.Repeat("=", widest(t.lines...)))
}

func (t *terminal) heading(text string) { t.paragraph(text) }

func (t *terminal) paragraph(text string) {
	if text = printable(text); text != "" {
		t.blank()
		t.lines = append(t.lines, wrap(text, pageWidth)...)
	}
}

func (t *terminal) entries(list []entry) {
	if len(list) == 0 {
		return
	}
	t.blank()
	indent := 0
	for _, e := range list {
		indent = max(indent, twwidth.Width(printable(e.term)+gap))
	}
	for _, e := range list {
		term := printable(e.term)
		for _, line := range wrap(printable(e.text), pageWidth-indent) {
			t.lines = append(t.lines, term+strings.Repeat(" ", indent-twwidth.Width(term))+line)
			term = ""
		}
	}
}

func (t *terminal) table(build table) {
	g := build(abbreviated)
	g.fit()
	drawn := g.render(
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Symbols:  tw.NewSymbols(tw.StyleLight),
			Settings: tw.Settings{Separators: tw.Separators{BetweenColumns: tw.Off}},
		})),
		tablewriter.WithPadding(tw.Padding{Right: gap, Overwrite: true}),
		tablewriter.WithTrimSpace(tw.Off), tablewriter.WithTrimLine(tw.Off),
	)
	t.blank()
	for line := range strings.Lines(string(drawn)) {
		t.lines = append(t.lines, strings.TrimRight(line, " \n"))
	}
}

// fit makes the names printable, and narrows the widest column of them until the grid fits the page.
// Policies wrap, to keep their marks; functions, which come before them, are shortened.
func (g grid) fit() {
	widths := make([]int, len(g.header))
	total := 0
	for c := range widths {
		widths[c] = widest(strings.Split(g.header[c], "\n")...)
		for _, row := range g.rows {
			row[c] = printable(row[c])
			widths[c] = max(widths[c], widest(row[c]))
		}
		widths[c] = min(widths[c], pageWidth)
		total += widths[c] + len(gap)
	}
	names := widths[:g.names]
	for ; total > pageWidth; total-- {
		names[slices.Index(names, slices.Max(names))]--
	}
	policy := g.names - 1
	for _, row := range g.rows {
		for c := range policy {
			row[c] = shorten(row[c], names[c])
		}
		row[policy] = strings.Join(wrap(row[policy], names[policy]), "\n")
	}
}

func widest(lines ...string) int {
	width := 0
	for _, line := range lines {
		width = max(width, twwidth.Width(line))
	}
	return width
}

func (t *terminal) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.Join(t.lines, "\n")+"\n")
	return err
}
