package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/thaw/thaw/harness/report/chart"
	"github.com/thaw/thaw/internal/plain"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

const (
	// More rows or panels than these are folded away at first.
	openRows, openPanels, openEntries = 24, 3, 12
	// longestText is far above any real name or error, and bounds the page's size whatever a run holds.
	longestText, longestCell = 2000, 160
)

// webPage lays a report out as one HTML file that needs no other.
type webPage struct {
	Title    string
	Blocks   []block
	Contents []block
	figures  []figure
}

// block is a part of the page. Kind names its template.
type block struct {
	Kind, Text, ID string
	Content        any
}

func shown(text string, longest int) string { return plain.Shorten(plain.Printable(text), longest) }

func (p *webPage) text(kind, text string) {
	if text != "" {
		p.Blocks = append(p.Blocks, block{Kind: kind, Text: shown(text, longestText)})
	}
}

func (p *webPage) alert(text string)     { p.text("alert", text) }
func (p *webPage) verdict(text string)   { p.text("verdict", text) }
func (p *webPage) paragraph(text string) { p.text("paragraph", text) }

func (p *webPage) command(line string) {
	p.Blocks = append(p.Blocks, block{Kind: "command", Text: plain.Printable(line)})
}

func (p *webPage) price(price float64) {
	field := block{Kind: "price"}
	if price > 0 {
		field.Text = strconv.FormatFloat(price, 'f', -1, 64)
	}
	p.Blocks = append(p.Blocks, field)
}

func (p *webPage) heading(level int, text string) {
	heading := block{Kind: fmt.Sprint("h", level), Text: shown(text, longestText), ID: fmt.Sprint("part-", len(p.Contents)+1)}
	p.Blocks = append(p.Blocks, heading)
	switch level {
	case 1:
		p.Title = heading.Text
	case 2:
		// The warnings that end a heading would only lengthen the list.
		heading.Text, _, _ = strings.Cut(heading.Text, " (")
		p.Contents = append(p.Contents, heading)
	}
}

type pageEntries struct{ Open, Folded [][2]string }

func (p *webPage) entries(list []entry) {
	var pairs [][2]string
	for _, e := range list {
		pairs = append(pairs, [2]string{shown(e.term, longestCell), shown(e.text, longestText)})
	}
	if pairs != nil {
		content := pageEntries{Open: pairs}
		if len(pairs) > 2*openEntries {
			content = pageEntries{pairs[:openEntries], pairs[openEntries:]}
		}
		p.Blocks = append(p.Blocks, block{Kind: "entries", Content: content})
	}
}

type pageTable struct {
	Names, Figures []string
	Rows           []pageRow
	Folded         bool
}

type pageRow struct {
	// Continues is set if the row belongs with the one above.
	Continues      bool
	Names, Figures []string
	Money          []pageMoney
}

type pageMoney struct{ Text, PerPrice string }

func (p *webPage) table(build table) {
	g := build(inFull)
	texts := func(cells []string) []string {
		for i, cell := range cells {
			cells[i] = shown(cell, longestCell)
		}
		return cells
	}
	content := pageTable{Names: texts(g.header[:g.names]), Figures: texts(g.header[g.names:]), Folded: len(g.rows) > openRows}
	for i, cells := range g.rows {
		row := pageRow{Continues: cells[0] == "", Names: texts(cells[:g.names]), Figures: cells[g.names:]}
		if g.perPrice != nil {
			first := len(row.Figures) - len(g.perPrice[i])
			for j, amount := range g.perPrice[i] {
				money := pageMoney{Text: row.Figures[first+j]}
				if !math.IsNaN(amount) {
					money.PerPrice = exact(amount, false)
				}
				row.Money = append(row.Money, money)
			}
			row.Figures = row.Figures[:first]
		}
		content.Rows = append(content.Rows, row)
	}
	p.Blocks = append(p.Blocks, block{Kind: "table", Content: content})
}

// pageFigure has either one panel, drawn for each size of screen, or many small ones.
type pageFigure struct {
	Title, Caption, Note string
	Legend               []pageKey
	Wide, Narrow         template.HTML
	Open, Folded         []template.HTML
}

type pageKey struct {
	Swatch template.HTML
	Label  string
}

// figure trusts what package chart returns, since that escapes all text itself.
func (p *webPage) figure(f figure) {
	if len(f.Panels) == 0 {
		return
	}
	content := pageFigure{Title: f.Title, Note: shown(f.Note, longestText), Caption: shown(strings.TrimPrefix(plain.Printable(f.Caption), p.Title+". "), longestText)}
	for _, key := range f.Legend {
		content.Legend = append(content.Legend, pageKey{template.HTML(chart.Swatch(key.Look)), shown(key.Label, longestCell)})
	}
	var panels []template.HTML
	for i := range f.Panels {
		panels = append(panels, template.HTML(f.Inline(i, chart.Narrow)))
	}
	if len(panels) == 1 {
		content.Wide, content.Narrow = template.HTML(f.Inline(0, chart.Wide)), panels[0]
	} else {
		open := min(len(panels), openPanels)
		content.Open, content.Folded = panels[:open], panels[open:]
	}
	p.Blocks, p.figures = append(p.Blocks, block{Kind: "figure", Content: content}), append(p.figures, f)
}

// bytes gives the page a policy under which it can fetch nothing, and run no script but its own.
func (p *webPage) bytes() ([]byte, error) {
	layout, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	// The list of contents follows the first part, so that the comparison comes straight after the verdict.
	if len(p.Contents) > 2 {
		second := slices.IndexFunc(p.Blocks, func(b block) bool { return b.Kind == "h2" && b.ID == p.Contents[1].ID })
		p.Blocks = slices.Insert(p.Blocks, second, block{Kind: "contents", Content: p.Contents[1:]})
	}
	hash := sha256.Sum256([]byte(pageScript))
	var out bytes.Buffer
	err = layout.Execute(&out, map[string]any{
		"Page": p, "Style": template.CSS(pageStyle + chart.DarkStyle()), "Script": template.JS(pageScript),
		"Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'",
	})
	return out.Bytes(), err
}
