package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thaw/thaw/internal/table"
)

// layout is a sort of table, known by its header.
type layout struct {
	name string
	// A header with any of the signs is meant to be this layout's, and needs the columns too.
	signs, columns []string
}

var (
	requestsLayout    = &layout{"Huawei 2025 requests", []string{"totalcostfrontend"}, []string{"funcName", "userID", "podID", "cpu_usage", "memory_usage"}}
	startsLayout      = &layout{"Huawei 2025 cold starts", []string{"totalcostcoldstart"}, []string{"funcName", "userID", "podID", "requestID"}}
	invocationsLayout = &layout{"invocations", latencyKeys, []string{"cpu_usage", "memory_usage"}}

	layouts = []*layout{requestsLayout, startsLayout, invocationsLayout}
)

// layoutOf is nil for a header with no sign of one.
func layoutOf(header table.Header) *layout {
	if i := slices.IndexFunc(layouts, func(l *layout) bool { return header.Column(l.signs...) >= 0 }); i >= 0 {
		return layouts[i]
	}
	return nil
}

func (l *layout) lacking(header table.Header) []string {
	return slices.DeleteFunc(slices.Clone(l.columns), func(name string) bool { return header.Has(table.Key(name)) })
}

func isKnown(header table.Header) bool {
	l := layoutOf(header)
	return l != nil && len(l.lacking(header)) == 0
}

// lacksColumn is nil unless a file has some of a layout's columns, and not all.
func (r *reader) lacksColumn(path string) error {
	rows, err := table.Open(r.ctx, path, func(header table.Header) bool {
		l := layoutOf(header)
		return l != nil && len(l.lacking(header)) < len(l.columns)
	})
	if err != nil {
		return r.ctx.Err()
	}
	rows.Close()
	l := layoutOf(rows.Header)
	return fmt.Errorf("%s:%d: this table of %s has no column %s, which training needs", path, rows.Line(), l.name, strings.Join(l.lacking(rows.Header), " or "))
}
