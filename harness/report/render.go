package report

import (
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

// render draws a grid for the terminal, whose cells are already printable, names to the left and figures to the right.
func (g grid) render() string {
	var alignment tw.CellAlignment
	for i := range g.header {
		if i < g.names {
			alignment.PerColumn = append(alignment.PerColumn, tw.AlignLeft)
		} else {
			alignment.PerColumn = append(alignment.PerColumn, tw.AlignRight)
		}
	}
	var out strings.Builder
	t := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Symbols:  tw.NewSymbols(tw.StyleLight),
			Settings: tw.Settings{Separators: tw.Separators{BetweenColumns: tw.Off}},
		})),
		tablewriter.WithPadding(tw.Padding{Right: gap, Overwrite: true}),
		tablewriter.WithTrimSpace(tw.Off), tablewriter.WithTrimLine(tw.Off),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithHeaderAlignmentConfig(alignment), tablewriter.WithRowAlignmentConfig(alignment),
	)
	t.Header(g.header)
	// Strings need no conversion and a buffer takes every write, so neither call can fail.
	_ = t.Bulk(g.rows)
	_ = t.Render()
	return out.String()
}
