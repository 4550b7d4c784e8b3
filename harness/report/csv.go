package report

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"

	"github.com/thaw/thaw/internal/plain"
)

// spreadsheets keeps a report's tables as CSV, by the names of their files, and nothing else of it.
type spreadsheets map[string][]byte

func (spreadsheets) heading(int, string) {}
func (spreadsheets) alert(string)        {}
func (spreadsheets) verdict(string)      {}
func (spreadsheets) paragraph(string)    {}
func (spreadsheets) entries([]entry)     {}
func (spreadsheets) figure(figure)       {}
func (spreadsheets) price(float64)       {}
func (spreadsheets) command(string)      {}

func (files spreadsheets) table(build table) {
	g := build(asData)
	// Some headers lean on the one before, which a program would not know.
	for c, header := range g.header {
		switch header {
		case ratioHeader, intervalHeader:
			header = g.header[c-1] + " " + strings.ToLower(header)
		case curvesHeader:
			header += strings.TrimPrefix(g.header[c-1], "Own")
		}
		g.header[c] = plain.Cell(plain.Printable(header))
	}
	for _, row := range g.rows {
		for c, cell := range row {
			switch {
			case c < g.names:
				row[c] = plain.Cell(cell)
			case cell == noCell || cell == unknownCell:
				row[c] = ""
			}
		}
	}
	var text bytes.Buffer
	// A buffer takes every write.
	_ = csv.NewWriter(&text).WriteAll(slices.Insert(g.rows, 0, g.header))
	files[g.file] = text.Bytes()
}
