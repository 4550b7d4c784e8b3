package trace

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/thaw/thaw/internal/table"
)

// timestamps reads the times of a plain trace's rows.
type timestamps struct {
	calendar calendar
	// order is unambiguous until a row settles it. search looks through every row for one that does.
	order  order
	search func() order
	// dated is set by a date, or a number that counts from 1970.
	dated bool
	// numbered is set by a number, clocked by a date with a time of day, and clockless by one without.
	numbered, clocked, clockless bool
}

const notATime = "is not a time: want a date and time such as 2026-12-01T09:30:00Z, with any zone as an offset, or a number of seconds"

// minutesOnly is how a spreadsheet shows, and so saves, a time that has a fraction of a second.
var minutesOnly = regexp.MustCompile(`^\d\d:\d\d[.,]\d$`)

// earliestEpoch, in 1973, parts seconds since 1970 from seconds since a trace's start.
const earliestEpoch = 1e8

func (t *timestamps) read(rows *table.Reader, columns plainColumns) time.Duration {
	text := columns.timeText(rows)
	if t.isCompactDate(text, columns) {
		text = bytes.TrimSuffix(slices.Concat(text[:8], []byte("T"), text[8:]), []byte("T"))
	} else if isNumeric(text) {
		t.numbered = true
		return t.readNumber(rows, columns)
	}
	parsed, order, ok := t.calendar.parse(string(text))
	if !ok {
		if minutesOnly.Match(text) {
			columns.rejectTime(rows, "has lost its date and hour, as it does in a spreadsheet: format the column as yyyy-mm-dd hh:mm:ss.000, and save it again")
		}
		columns.rejectTime(rows, notATime)
		return 0
	}
	if order != unambiguous {
		parsed = t.reorder(rows, columns, parsed, order)
	}
	if parsed.Before(date(-day)) || parsed.After(date(latestTime)) {
		columns.rejectTime(rows, "is not from 1970 to 2200")
		return 0
	}
	at := time.Duration(parsed.UnixNano())
	clocked := at%day != 0 || bytes.ContainsRune(text, ':') || bytes.Contains(text, []byte("T0000"))
	t.dated, t.clocked, t.clockless = true, t.clocked || clocked, t.clockless || !clocked
	return at
}

// reorder makes a date that was read in one order follow that of the whole trace.
func (t *timestamps) reorder(rows *table.Reader, columns plainColumns, parsed time.Time, read order) time.Time {
	certain := parsed.Day() > 12
	if t.order == unambiguous {
		if t.order = read; !certain {
			t.order = t.search()
		}
	}
	switch {
	case t.order == unambiguous:
		columns.rejectTime(rows, "could have the day or the month first, and no row settles which: give --date-order dmy or mdy")
	case t.order != read && certain:
		columns.rejectTime(rows, "has the day and the month in the other order than --date-order or another row: write dates as 2026-12-01")
	case t.order != read:
		return swapDayAndMonth(parsed)
	}
	return parsed
}

func swapDayAndMonth(t time.Time) time.Time {
	hour, minute, second := t.Clock()
	return time.Date(t.Year(), time.Month(t.Day()), int(t.Month()), hour, minute, second, t.Nanosecond(), t.Location())
}

func (t *timestamps) readNumber(rows *table.Reader, columns plainColumns) time.Duration {
	cell := rows.Cell(columns.time)
	value, known := rows.Number(columns.time)
	if !known {
		columns.rejectTime(rows, notATime)
	}
	unit := columns.timeUnit
	if unit == 0 {
		for unit = time.Second; unit > 1 && value*unit.Seconds() >= 1000*earliestEpoch; {
			unit /= 1000
		}
	}
	since := value * unit.Seconds()
	if since < -earliestEpoch || since > latestTime.Seconds() {
		rows.Reject(columns.time, "is not a time from 1970 to 2200, nor seconds from a start")
		return 0
	}
	if since < earliestEpoch {
		// A short number there only counts the days.
		if len(rows.Cell(columns.date)) > len("366") {
			rows.Reject(columns.time, "is no time of day, such as 09:30:00, to go with column %s: if it is how long the call ran, "+
				"name it duration_ms or duration_s, and if it counts from the trace's start, remove the other", table.Quote(rows.Header.Names[columns.date]))
		}
		return scaled(value, unit)
	}
	t.dated = true
	if whole, err := strconv.ParseInt(string(cell), 10, 64); err == nil {
		return time.Duration(whole) * unit
	}
	if exponent := bytes.IndexAny(cell, "eE"); exponent >= 0 && exponent <= len("1.23456") {
		rows.Reject(columns.time, "has lost its last digits, as it does in a spreadsheet: export it again, with the column as text or as a whole number")
	}
	// A float holds a time since 1970 to a quarter of a microsecond.
	return time.Duration(math.Round(value*(float64(unit)/1000))) * time.Microsecond
}

// isNumeric tells a number, even 1.234.567, from a date, even 1.12.2026.
func isNumeric(text []byte) bool {
	for i, b := range text {
		switch {
		case b == '-' || b == '+':
			if i > 0 && text[i-1]|0x20 != 'e' {
				return false
			}
		case b == ':' || b == '/' || b > '9' && b < 0x80 && b|0x20 != 'e':
			return false
		}
	}
	points := bytes.Count(text, []byte("."))
	return len(text) > 0 && (points != 2 || len(text)-bytes.LastIndexByte(text, '.') == len(".000") || bytes.Contains(text, []byte(",")))
}

// isCompactDate is true of 20261201093000, which as milliseconds would be centuries away. 20261201 and 202612010930
// are dates too, unless the header names a unit or other rows are plain numbers.
func (t *timestamps) isCompactDate(text []byte, columns plainColumns) bool {
	if !bytes.HasPrefix(text, []byte("20")) || len(bytes.Trim(text, "0123456789")) > 0 {
		return false
	}
	if (len(text) == 8 || len(text) == 12) && !t.numbered && columns.timeUnit == 0 {
		_, err := time.Parse("200601021504"[:len(text)], string(text))
		return err == nil
	}
	return len(text) == 14
}
