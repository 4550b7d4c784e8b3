package report

import (
	"io"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/thaw/thaw/internal/plain"
)

const (
	pageWidth   = 100
	longestName = 22
	// longestTerm leaves room beside it for a name of 64 characters.
	longestTerm = pageWidth - 64 - len(gap)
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
	if text = plain.Printable(text); text != "" {
		t.blank()
		t.lines = append(t.lines, plain.Wrap(text, pageWidth)...)
	}
}

func (t *terminal) entries(list []entry) {
	if len(list) == 0 {
		return
	}
	t.blank()
	terms := make([]string, len(list))
	for i, e := range list {
		terms[i] = plain.Printable(e.term)
	}
	terms = abridge(terms, longestTerm)
	indent := widest(terms...) + len(gap)
	for i, e := range list {
		term := terms[i]
		for _, line := range plain.Wrap(plain.Printable(e.text), pageWidth-indent) {
			t.lines = append(t.lines, term+padding(term, indent)+line)
			term = ""
		}
	}
}

// policyTable draws both groups of columns as one table, or as two if one would be too wide.
func (t *terminal) policyTable(arms []arm, left, right []column) {
	both := policyTable(arms, slices.Concat(left, right))
	if _, total := both(inBrief).measure(); total <= pageWidth {
		t.table(both)
		return
	}
	t.table(policyTable(arms, left))
	t.table(policyTable(arms, right))
}

// table shortens the first column if the page needs it. Only a function's name is ever that long.
func (t *terminal) table(build table) {
	g := build(inBrief)
	first, total := g.measure()
	names := make([]string, len(g.rows))
	for i, row := range g.rows {
		names[i] = row[0]
	}
	for i, name := range abridge(names, first-max(0, total-pageWidth)) {
		g.rows[i][0] = name
	}
	t.blank()
	for line := range strings.Lines(g.render()) {
		// The last column's padding goes, from the rule too.
		t.lines = append(t.lines, strings.TrimSuffix(strings.TrimRight(line, " \n"), strings.Repeat("─", len(gap))))
	}
}

// plots gives each curve three lines, or three more each time that it reaches the edge of the page.
func (t *terminal) plots(curves []curve) {
	labels := [3]string{"", "  Cold starts", "  Idle GiB·s"}
	indent := widest(labels[:]...)
	for _, c := range curves {
		indent = max(indent, widest(plain.Printable(c.arm.label())))
	}
	t.blank()
	for _, c := range curves {
		labels[0] = plain.Printable(c.arm.label())
		used := pageWidth
		for _, cells := range c.plot() {
			cells[0] = plain.Shorten(plain.Printable(cells[0]), longestTerm)
			width := len(gap) + widest(cells[:]...)
			if used+width > pageWidth {
				for _, label := range labels {
					t.lines = append(t.lines, label+padding(label, indent))
				}
				labels[0], used = "", indent
			}
			for i, cell := range cells {
				t.lines[len(t.lines)-len(cells)+i] += padding(cell, width) + cell
			}
			used += width
		}
	}
}

// measure makes the cells printable, and returns the width of the first column and of the whole.
func (g grid) measure() (first, total int) {
	for c, header := range g.header {
		width := widest(strings.Split(header, "\n")...)
		for _, row := range g.rows {
			row[c] = plain.Printable(row[c])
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
