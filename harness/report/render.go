package report

import (
	"bytes"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/tw"
)

// render draws a grid whose cells are already escaped, names to the left and figures to the right.
func (g grid) render(options ...tablewriter.Option) []byte {
	var alignment tw.CellAlignment
	for i := range g.header {
		if i < g.names {
			alignment.PerColumn = append(alignment.PerColumn, tw.AlignLeft)
		} else {
			alignment.PerColumn = append(alignment.PerColumn, tw.AlignRight)
		}
	}
	var out bytes.Buffer
	t := tablewriter.NewTable(&out, append(options,
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithHeaderAlignmentConfig(alignment), tablewriter.WithRowAlignmentConfig(alignment),
	)...)
	t.Header(g.header)
	// Strings need no conversion and a buffer takes every write, so neither call can fail.
	_ = t.Bulk(g.rows)
	_ = t.Render()
	return out.Bytes()
}
