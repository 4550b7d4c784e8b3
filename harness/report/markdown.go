package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/thaw/thaw/harness/report/digest"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

const markdownFunctions = 1000

// Markdown returns the long report, without its charts.
func Markdown(s results.Summary) []byte {
	var page markdown
	writeRun(&page, s, digest.Digest{}, markdownFunctions)
	return page.bytes()
}

// markdown lays a report out as GitHub's Markdown. Its methods take text as the user wrote it, and skip what is empty.
type markdown struct{ out bytes.Buffer }

var (
	// inlineMarkup also breaks up what GitHub would turn into a link.
	inlineMarkup = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`,
		"&", `\&`, "|", `\|`, "#", `\#`, "$", `\$`, "://", `\://`, "www.", `www\.`,
	)
	listMarker = regexp.MustCompile(`^(\d*)([-+]|[.)](?: |$))`)
)

func escape(text string) string { return inlineMarkup.Replace(plain.Printable(text)) }

func (m *markdown) heading(level int, text string) {
	fmt.Fprintf(&m.out, "%s %s\n\n", strings.Repeat("#", level), escape(text))
}

func (m *markdown) alert(text string) {
	if text = escape(text); text != "" {
		fmt.Fprintf(&m.out, "> **%s**\n\n", text)
	}
}

func (m *markdown) verdict(text string) { fmt.Fprintf(&m.out, "**%s**\n\n", escape(text)) }

// command is indented, since no text can end such a block as it could a fenced one.
func (m *markdown) command(line string) { fmt.Fprintf(&m.out, "    %s\n\n", plain.Printable(line)) }

// figure leaves the file whole without its neighbours.
func (*markdown) figure(figure) {}

func (m *markdown) price(price float64) { m.paragraph(priceNote(price)) }

func (m *markdown) paragraph(text string) {
	if text = escape(text); text != "" {
		fmt.Fprintf(&m.out, "%s\n\n", listMarker.ReplaceAllString(text, `$1\$2`))
	}
}

func (m *markdown) entries(list []entry) {
	for _, e := range list {
		fmt.Fprintf(&m.out, "- **%s:** %s\n", escape(e.term), escape(e.text))
	}
	if len(list) > 0 {
		m.out.WriteByte('\n')
	}
}

// table is drawn here, because tablewriter takes several times as long over a trace's thousands of rows.
func (m *markdown) table(build table) {
	g := build(inFull)
	for c := range g.header {
		g.header[c] = escape(g.header[c])
	}
	for _, row := range g.rows {
		for c := range g.names {
			row[c] = escape(row[c])
		}
	}
	widthOf := func(c int, cell string) int {
		if c < g.names {
			return twwidth.Width(cell)
		}
		return utf8.RuneCountInString(cell)
	}
	rows := append([][]string{g.header}, g.rows...)
	widths := make([]int, len(g.header))
	for _, row := range rows {
		for c, cell := range row {
			widths[c] = max(widths[c], widthOf(c, cell))
		}
	}
	for i, row := range rows {
		for c, cell := range row {
			left, right := strings.Repeat(" ", widths[c]-widthOf(c, cell)), cell
			if c < g.names {
				left, right = right, left
			}
			for _, part := range [...]string{"| ", left, right, " "} {
				m.out.WriteString(part)
			}
		}
		m.out.WriteString("|\n")
		if i == 0 {
			m.rule(widths, g.names)
		}
	}
	m.out.WriteByte('\n')
}

// rule aligns the first columns, which hold names, to the left.
func (m *markdown) rule(widths []int, names int) {
	for c, width := range widths {
		if dashes := strings.Repeat("-", width+1); c < names {
			m.out.WriteString("|:" + dashes)
		} else {
			m.out.WriteString("|" + dashes + ":")
		}
	}
	m.out.WriteString("|\n")
}

func (m *markdown) bytes() []byte { return bytes.TrimSuffix(m.out.Bytes(), []byte("\n")) }
