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
	longestName = 22
	gap         = "  "
)

// terminal lays a report out as plain text. Its methods take text as the user wrote it, and skip what is empty.
type terminal struct {
	lines []string
	// headed keeps a heading next to what follows it.
	headed bool
}

func (t *terminal) blank() {
	if len(t.lines) > 0 && !t.headed {
		t.lines = append(t.lines, "")
	}
	t.headed = false
}

func (t *terminal) title(text string) {
	t.paragraph(text)
	t.lines = append(t.lines, strings.Repeat("=", widest(t.lines...)))
}

func (t *terminal) heading(text string) {
	t.headed = false
	t.paragraph(text)
	t.headed = true
}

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

// policyTable draws both groups of columns as one table, or as two if one would be too wide.
func (t *terminal) policyTable(arms []arm, left, right []column) {
	both := policyTable(arms, slices.Concat(left, right))
	if _, total := both(abbreviated).measure(); total <= pageWidth {
		t.table(both)
		return
	}
	t.table(policyTable(arms, left))
	t.table(policyTable(arms, right))
}

// table shortens the first column if the page needs it. Only a function's name is ever that long.
func (t *terminal) table(build table) {
	g := build(abbreviated)
	first, total := g.measure()
	for _, row := range g.rows {
		row[0] = shorten(row[0], first-max(0, total-pageWidth))
	}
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
		// The last column's padding goes, from the rule too.
		t.lines = append(t.lines, strings.TrimSuffix(strings.TrimRight(line, " \n"), strings.Repeat("─", len(gap))))
	}
}

// measure makes the cells printable, and returns the width of the first column and of the whole.
func (g grid) measure() (first, total int) {
	for c, header := range g.header {
		width := widest(strings.Split(header, "\n")...)
		for _, row := range g.rows {
			row[c] = printable(row[c])
			width = max(width, widest(row[c]))
		}
		if c == 0 {
			first = width
		}
		total += width + len(gap)
	}
	return first, total - len(gap)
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
