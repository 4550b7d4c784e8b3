package dataset

import (
	"bytes"
	"strings"

	"github.com/thaw/thaw/internal/table"
)

const (
	// longestLatency is a day, in seconds.
	longestLatency = 86_400
	mostBytes      = 1 << 50
	mostCount      = 1_000_000_000_000
)

// amount is false for a missing cell.
func amount(rows *table.Reader, column int, most float64, unit string) (float64, bool) {
	value, known := rows.Number(column)
	if value < 0 || value > most {
		rows.Reject(column, "is not from 0 to %.0f %s", most, unit)
		return 0, false
	}
	return value, known
}

// share reads a fraction or a percentage, and is false for a missing cell.
func share(rows *table.Reader, column int) (float64, bool) {
	cell := rows.Cell(column)
	if table.Missing(cell) {
		return 0, false
	}
	whole := 1.0
	if cell[len(cell)-1] == '%' {
		cell, whole = bytes.TrimSpace(cell[:len(cell)-1]), 100
	}
	value, known := rows.NumberIn(column, cell)
	if value < 0 || value > whole {
		rows.Reject(column, "is not a share from 0 to 1, or from 0%% to 100%%")
		return 0, false
	}
	return value / whole, known
}

// flag is false for a missing cell.
func flag(rows *table.Reader, column int) bool {
	cell := rows.Cell(column)
	is := func(word string) bool { return strings.EqualFold(string(cell), word) }
	switch {
	case string(cell) == "0" || table.Missing(cell):
		return false
	case string(cell) == "1" || is("true") || is("yes"):
		return true
	case is("false") || is("no"):
		return false
	}
	return rows.Count(column, 1) == 1
}
