package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
)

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

func escape(text string) string { return inlineMarkup.Replace(printable(text)) }

func (m *markdown) heading(level int, text string) {
	fmt.Fprintf(&m.out, "%s %s\n\n", strings.Repeat("#", level), escape(text))
}

func (m *markdown) alert(text string) {
	if text = escape(text); text != "" {
		fmt.Fprintf(&m.out, "> **%s**\n\n", text)
	}
}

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

func (m *markdown) table(build table) {
	g := build(whole)
	for c := range g.header {
		g.header[c] = escape(g.header[c])
	}
	for _, row := range g.rows {
		for c := range g.names {
			row[c] = escape(row[c])
		}
	}
	m.out.Write(g.render(tablewriter.WithRenderer(renderer.NewMarkdown())))
	m.out.WriteByte('\n')
}

func (m *markdown) bytes() []byte { return bytes.TrimSuffix(m.out.Bytes(), []byte("\n")) }
