package trace

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/table"
)

const defaultSuffix = "." + openfaas.DefaultNamespace

// The keys that a plain trace's columns answer to, the likeliest first.
var (
	startKeys = strings.Fields(`starttimestamp starttime startedat start started arrivaltime arrival arrivedat invokedat timestamp datetime
		requesttimestamp eventtimestamp eventtime invocationtime timegenerated timelocal timeiso8601 time ts createdat
		unixtimestamp unixtime epochtime epoch unix date when offset t`)
	endKeys      = strings.Fields("endtimestamp endtime endedat finishedat completedat end")
	functionKeys = strings.Fields(`function functionname func funcname fn fnname faasname faasfunction functionid lambda lambdaname
		service servicename operationname operation name handler app application endpoint`)
	durationKeys = strings.Fields(`duration executionduration executiontime exectime exec functionduration requestduration meanduration
		averageduration avgduration dur elapsed elapsedtime timetaken took latency responsetime requesttime`)
	countKeys = strings.Fields("count requests calls invocations requestcount callcount invocationcount")
)

// plainColumns has -1 for a column that is not there.
type plainColumns struct {
	time, function, namespace, duration, count int
	// date is a column that holds the time's date apart from it.
	date int
	// If the time is a date alone, clock holds its time of day or hour, and minute and second the rest.
	clock, minute, second int
	// end gives the duration, if no column does.
	end int
	// ends is set if the time is when the call ended.
	ends bool
	// A unit is zero unless the header names one.
	timeUnit, durationUnit, endUnit time.Duration
}

func plainColumnsOf(header table.Header) plainColumns {
	c := plainColumns{function: header.Column(functionKeys...), count: header.Column(countKeys...), date: -1, clock: -1, minute: -1, second: -1, end: -1}
	if c.function < 0 {
		return c
	}
	c.namespace = header.Column("namespace", "functionnamespace")
	if c.duration, c.durationUnit = columnWithUnit(header, durationKeys); c.duration < 0 {
		// Without a unit, "runtime" is a language.
		if column, unit := columnWithUnit(header, []string{"runtime"}); unit != 0 {
			c.duration, c.durationUnit = column, unit
		}
	}
	if c.time, c.timeUnit = columnWithUnit(header, startKeys); c.time < 0 && c.duration >= 0 && c.count < 0 {
		c.time, c.timeUnit = columnWithUnit(header, endKeys)
		c.ends = true
	} else if c.duration < 0 && c.count < 0 {
		c.end, c.endUnit = columnWithUnit(header, endKeys)
	}
	if date := header.Column("date", "startdate", "day"); date != c.time {
		c.date = date
	} else if c.clock = header.Column("timeofday", "clock", "clocktime", "hour", "hourofday", "hr"); c.clock >= 0 {
		c.minute, c.second = header.Column("minute"), header.Column("second")
	}
	return c
}

// columnWithUnit finds a key that may be followed by a unit, as in duration_ms and "Duration in seconds", or by UTC.
func columnWithUnit(header table.Header, keys []string) (int, time.Duration) {
	for _, key := range keys {
		for column, has := range header.Keys {
			rest, ok := strings.CutPrefix(has, key)
			if !ok {
				continue
			}
			for _, filler := range []string{"utc", "iso", "unix", "epoch", "in"} {
				rest = strings.TrimPrefix(rest, filler)
			}
			// The s of a plural is no unit, and neither is that of "ts".
			if rest == "s" && strings.EqualFold(header.Names[column], has) {
				rest = ""
			}
			if unit := units[rest]; unit != 0 || rest == "" {
				return column, unit
			}
		}
	}
	return -1, 0
}

func isPlain(header table.Header) bool {
	columns := plainColumnsOf(header)
	return columns.function >= 0 && columns.time >= 0
}

func isPlainCounts(header table.Header) bool {
	return isPlain(header) && header.Column(countKeys...) >= 0
}

func (c plainColumns) used() []int {
	return []int{c.time, c.function, c.namespace, c.duration, c.count, c.date, c.clock, c.minute, c.second, c.end}
}

// isRival is true of a column that could have been the function or the time.
func isRival(header table.Header, column int) bool {
	alone := table.Header{Names: header.Names[column : column+1], Keys: header.Keys[column : column+1]}
	return hasTime(alone) || alone.Column(functionKeys...) >= 0
}

func hasTime(header table.Header) bool {
	column, _ := columnWithUnit(header, startKeys)
	return column >= 0
}

// qualify spells a name as an import does: with its namespace, unless that is the default.
func (c plainColumns) qualify(rows *table.Reader, name []byte) []byte {
	name, isDefault := bytes.CutSuffix(name, []byte(defaultSuffix))
	namespace := rows.Cell(c.namespace)
	if isDefault || len(name) == 0 || table.Missing(namespace) || string(namespace) == openfaas.DefaultNamespace {
		return name
	}
	suffix := append([]byte("."), namespace...)
	return slices.Concat(bytes.TrimSuffix(name, suffix), suffix)
}

// joinsDate reports whether the time is one of day, to go with a column of dates.
func (c plainColumns) joinsDate(rows *table.Reader) bool {
	if c.date < 0 {
		return false
	}
	text := rows.Cell(c.time)
	return slices.Contains(text[:min(len(text), len("09:"))], ':')
}

// timeText joins a time of day to its date.
func (c plainColumns) timeText(rows *table.Reader) []byte {
	text := rows.Cell(c.time)
	if c.joinsDate(rows) {
		return slices.Concat(rows.Cell(c.date), []byte(" "), text)
	}
	if c.clock >= 0 && !slices.Contains(text, ':') && (len(text) == len("20261201") || !isNumeric(text)) {
		if clock := rows.Cell(c.clock); !slices.Contains(clock, ':') {
			return fmt.Appendf(nil, "%s %s:%02s:%02s", text, clock, rows.Cell(c.minute), rows.Cell(c.second))
		}
		return slices.Concat(text, []byte(" "), rows.Cell(c.clock))
	}
	return text
}

func (c plainColumns) rejectTime(rows *table.Reader, why string) {
	rows.Fail("%s in column %s %s", table.Quote(string(c.timeText(rows))), table.Quote(rows.Header.Names[c.time]), why)
}
