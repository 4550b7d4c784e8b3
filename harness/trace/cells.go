package trace

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/table"
)

const (
	// latestTime on any source's clock is in the year 2200 if it counts from 1970.
	latestTime    = 231 * 365 * day
	mostMegabytes = 1 << 24
	mostCores     = 1 << 12
)

// seconds is false for a missing cell.
func seconds(rows *table.Reader, column int, longest time.Duration) (time.Duration, bool) {
	value, known := rows.Number(column)
	if value < 0 || value > longest.Seconds() {
		rows.Reject(column, "is not from 0 to %.0f seconds", longest.Seconds())
		return 0, false
	}
	return scaled(value, time.Second), known
}

func requiredSeconds(rows *table.Reader, column int, longest time.Duration) time.Duration {
	value, known := seconds(rows, column, longest)
	if !known {
		rows.Reject(column, "is not a number of seconds")
	}
	return value
}

func scaled(value float64, unit time.Duration) time.Duration {
	return time.Duration(math.Round(value * float64(unit)))
}

func megabytes(size float64) int64 { return int64(math.Ceil(size * (1 << 20))) }

func lacksExec(f *Function) bool   { return f.Profile.Exec == nil }
func lacksMemory(f *Function) bool { return f.Limits.MemoryBytes == 0 }

// setTrigger keeps the first that a function is given, if it is fit to print.
func setTrigger(f *Function, cell []byte) {
	if f.Trigger == "" && checkName(string(cell), 0) == nil {
		f.Trigger = string(cell)
	}
}

// units are as they end a header's key or a cell.
var units = func() map[string]time.Duration {
	units := map[string]time.Duration{}
	for unit, words := range map[time.Duration]string{
		time.Nanosecond:  "ns nsec nano nanos nanosecond nanoseconds",
		time.Microsecond: "us µs μs usec micro micros microsecond microseconds",
		time.Millisecond: "ms msec msecs milli millis millisecond milliseconds",
		time.Second:      "s sec secs second seconds",
		time.Minute:      "m min mins minute minutes",
		time.Hour:        "h hour hours",
	} {
		for word := range strings.FieldsSeq(words) {
			units[word] = unit
		}
	}
	return units
}()

// A stopwatch's time may follow days, as pandas writes it: 0 days 00:01:30.250000.
var (
	stopwatch = regexp.MustCompile(`\b(\d+):(\d\d):(\d\d)(?:[.,](\d+))?$`)
	squeeze   = strings.NewReplacer("days", "d", " ", "")
)

// duration reads a time that a call took, in the unit that the cell names or else the one given. A missing one is false.
func duration(rows *table.Reader, column int, unit time.Duration) (time.Duration, bool) {
	cell := rows.Cell(column)
	if table.Missing(cell) {
		return 0, false
	}
	number := bytes.TrimRightFunc(cell, unicode.IsLetter)
	if len(number) < len(cell) {
		unit = units[strings.ToLower(string(cell[len(number):]))]
	}
	var value float64
	if unit == 0 || isCompound(number) {
		text := stopwatch.ReplaceAllString(string(cell), "${1}h${2}m${3}.${4}s")
		parsed, err := durations.Parse(squeeze.Replace(text))
		if err != nil {
			rows.Reject(column, "is not a duration: want a number, with or without a unit such as ms or s")
		}
		value, unit = float64(parsed), time.Nanosecond
	} else {
		value, _ = rows.NumberIn(column, bytes.TrimSpace(number))
	}
	switch {
	case value < 0:
		rows.Reject(column, "is negative: leave the cell empty if the duration is unknown")
	case value*float64(unit) > float64(longestExec):
		rows.Reject(column, "is over %s: if the unit is wrong, name it in the header, as in duration_ms", durations.Format(longestExec))
	default:
		return scaled(value, unit), true
	}
	return 0, false
}

// isCompound is true of what comes before the last unit in 1m30s, and of 0:01:30.
func isCompound(number []byte) bool {
	for _, b := range number {
		if b == ':' || b == 'd' || b == 'h' || b == 'm' {
			return true
		}
	}
	return false
}

// execOf is what a call is given for a duration that may be missing or zero.
func execOf(ran time.Duration, known bool) time.Duration {
	if !known {
		return 0
	}
	return cmp.Or(ran, shortestExec)
}
