package trace

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/table"
)

const (
	plainLayout  = "plain CSV"
	countsLayout = "counts"
)

// plainReader reads a user's own table: a row a call, or a row for a function's calls in a step.
type plainReader struct {
	*builder
	files files
	times timestamps
	// declared is the first file that began with a heading, and bare the first that did not.
	declared, bare *file
	// unitless is set if any time's header names no unit, and fine if any time is not on a whole minute.
	unitless, fine bool
	calls, untimed int
	ignored        []string
	jitter         jitter
	// Of the durations with no unit anywhere, some are whole numbers, and some long.
	unnamed struct{ all, whole, long int }
}

func newPlainReader(b *builder, all files) *plainReader {
	p := &plainReader{builder: b, files: all}
	p.times.order, p.times.search = dateOrders[b.selection.DateOrder], p.searchOrder
	b.trace.Layout = plainLayout
	if all[0].kind == plainCounts {
		b.trace.Layout = countsLayout
		b.countIn(time.Second)
	}
	return p
}

func readPlain(b *builder, all files) error {
	if err := b.selectDays(func(scout *builder) error { return scout.each(all, newPlainReader(scout, all).read) }); err != nil {
		return err
	}
	p := newPlainReader(b, all)
	if err := b.each(all, p.read); err != nil {
		return err
	}
	if err := cmp.Or(p.checkSerialDates(), p.checkClock(), p.settleUnit(), p.settleStep()); err != nil {
		return err
	}
	switch {
	case len(p.ignored) > 0:
		b.note("No column is named as a duration. Not read: %s.", table.Quote(strings.Join(p.ignored, ", ")))
	case p.untimed > 0 && p.untimed < p.calls:
		b.note("There is no duration in %d of %s.", p.untimed, plain.Plural(p.calls, "row"))
	}
	if !p.fine && !b.store.counted && p.calls > 1 {
		b.note("Every time is on a whole minute, so a minute's calls arrive together. With a count column they would be spread over it.")
	}
	return b.choose()
}

func (p *plainReader) read(f *file, rows *table.Reader) {
	columns := p.columnsOf(rows)
	heading := p.readHeading(f, rows)
	var seen *stretch
	for rows.Next() {
		e := entry{at: p.times.read(rows, columns), count: 1}
		p.dated = p.dated || p.times.dated
		ran, timed := p.duration(rows, columns, e.at)
		if e.exec = execOf(ran, timed); columns.ends {
			e.at -= ran
		}
		if columns.count >= 0 {
			e.at, e.count = floor(e.at, time.Second), rows.Count(columns.count, mostCount)
			if len(rows.Cell(columns.count)) == 0 {
				rows.Whole()
			}
		}
		if rows.Err() != nil {
			return
		}
		name := rows.Cell(columns.function)
		if heading == nil {
			if seen = p.see(seen, f, rows, e.at); p.store.counted {
				p.jitter.see(e.at-p.anchor, seen, rows.Line())
			}
		} else {
			heading.check(rows, columns.time, e.at)
			name = bytes.TrimPrefix(name, []byte("'"))
		}
		p.fine = p.fine || e.at%time.Minute != 0
		if c := p.find(rows, columns.qualify(rows, name)); c != nil && e.count > 0 && p.window.holds(e.at) {
			if p.calls++; !timed {
				p.untimed++
			}
			p.add(c, e)
		}
	}
}

// duration is false if the row does not tell how long its call ran.
func (p *plainReader) duration(rows *table.Reader, columns plainColumns, start time.Duration) (time.Duration, bool) {
	if !table.Missing(rows.Cell(columns.end)) {
		columns.time, columns.timeUnit = columns.end, cmp.Or(columns.endUnit, columns.timeUnit)
		ran := p.times.read(rows, columns) - start
		if ran < -day/2 && columns.joinsDate(rows) {
			// It ended after midnight.
			ran += day
		}
		if ran < 0 || ran > longestExec {
			rows.Reject(columns.end, "is not from 0 to %s after the call's start", durations.Format(longestExec))
		}
		return ran, true
	}
	ran, timed := duration(rows, columns.duration, cmp.Or(columns.durationUnit, time.Second))
	if timed && columns.durationUnit == 0 && isNumeric(rows.Cell(columns.duration)) {
		if p.unnamed.all++; !bytes.ContainsAny(rows.Cell(columns.duration), ".") && ran%time.Second == 0 {
			p.unnamed.whole++
		}
		if ran >= doubtfulExec {
			p.unnamed.long++
		}
	}
	return ran, timed
}

// doubtfulExec is long for a function in seconds, and usual in milliseconds.
const doubtfulExec = 30 * time.Second

func (p *plainReader) settleUnit() error {
	switch n := p.unnamed; {
	case n.all == 0:
	case n.all >= enoughRows && n.whole == n.all && 2*n.long >= n.all:
		return fmt.Errorf("%s: the durations have no unit, and as whole numbers with a median of %.0f or more they could be milliseconds: "+
			"name the column duration_ms or duration_s", p.files[0].path, doubtfulExec.Seconds())
	default:
		p.note("Durations with no unit are taken as seconds. If they are not, name the unit, as in duration_ms.")
	}
	return nil
}

// checkClock refuses single calls that would all arrive at midnight.
func (p *plainReader) checkClock() error {
	if p.store.counted || p.times.clocked || !p.times.clockless {
		return nil
	}
	return fmt.Errorf("%s: the dates have no time of day: add it to them or in a column named time, or give each day's calls in a column named count", p.files[0].path)
}

func (p *plainReader) columnsOf(rows *table.Reader) plainColumns {
	columns := plainColumnsOf(rows.Header)
	p.unitless = p.unitless || columns.timeUnit == 0
	var ignored, rivals []string
	names := rows.Header.Names
	for column, key := range rows.Header.Keys {
		if slices.Contains(columns.used(), column) {
			rows.Column(key)
			continue
		}
		if key != "" && columns.duration < 0 && columns.end < 0 {
			ignored = append(ignored, names[column])
		}
		if isRival(rows.Header, column) {
			rivals = append(rivals, names[column])
		}
	}
	if len(rivals) > 0 {
		p.note("The function is read from column %s and the time from %s, not from %s. To use another, name it function or start_time.",
			table.Quote(names[columns.function]), table.Quote(names[columns.time]), table.Quote(strings.Join(rivals, ", ")))
	}
	if p.ignored == nil {
		p.ignored = ignored
	}
	return columns
}

// readHeading is nil for a file that has none.
func (p *plainReader) readHeading(f *file, rows *table.Reader) *heading {
	h, err := headingIn(rows.Titles)
	switch {
	case err != nil:
		rows.Fail("above the header, %w", err)
		return nil
	case h == nil:
		p.bare = cmp.Or(p.bare, f)
		return nil
	case f.kind != plainCounts:
		rows.Fail("the first line gives a step, but no column is named count")
	case p.declared != nil && h.step != p.trace.Step:
		rows.Fail("the step is %s, but %s in %s: a trace has one step", durations.Format(h.step), durations.Format(p.trace.Step), p.declared.path)
	case p.declared != nil && (h.from-p.coverage.stretches[0].first)%h.step != 0:
		rows.Fail("the steps do not line up with those of %s", p.declared.path)
	}
	p.declared, p.trace.Step, p.dated = cmp.Or(p.declared, f), h.step, true
	p.cover(f, h.from, h.from+floor(h.until-1-h.from, h.step))
	for _, note := range h.notes {
		p.note("%s", note)
	}
	return h
}

// settleStep takes the step of counts from their timestamps, unless a heading gave it.
func (p *plainReader) settleStep() error {
	switch {
	case !p.store.counted || p.bare == nil:
		return nil
	case p.declared != nil:
		return fmt.Errorf("%s begins with a line that gives its step, and %s does not: give it one", p.declared.path, p.bare.path)
	case p.spacing == 0:
		p.trace.Step = time.Minute
		p.note("The counts all have one timestamp, so their step is assumed to be 1m.")
	case p.spacing > longestStep:
		return fmt.Errorf("%s: the timestamps are %s apart, too far to be the step: give it in a first line such as %q",
			p.bare.path, durations.Format(p.spacing), exampleHeading)
	default:
		p.trace.Step = p.spacing
		p.note("The step of %s is taken from the timestamps, since no first line gives it.", durations.Format(p.spacing))
		earliest, latest := p.coverage.bounds()
		return p.jitter.check(latest.last-earliest.first, p.spacing)
	}
	return nil
}

// searchOrder finds the first date that can be read in only one way, or that a heading's period allows only one reading of.
func (p *plainReader) searchOrder() order {
	found := unambiguous
	err := p.each(p.files, func(_ *file, rows *table.Reader) {
		columns := plainColumnsOf(rows.Header)
		// A bad heading is reported when the file is read.
		h, _ := headingIn(rows.Titles)
		inPeriod := func(t time.Time) bool { return h != nil && h.holds(time.Duration(t.UnixNano())) }
		for found == unambiguous && rows.Next() {
			text := columns.timeText(rows)
			if isNumeric(text) {
				continue
			}
			parsed, order, ok := p.times.calendar.parse(string(text))
			switch swapped := swapDayAndMonth(parsed); {
			case !ok:
				columns.rejectTime(rows, notATime)
			case order == unambiguous:
			case parsed.Day() > 12 || inPeriod(parsed) && !inPeriod(swapped):
				found = order
			case inPeriod(swapped) && !inPeriod(parsed):
				found = order.other()
			}
		}
	})
	p.err = cmp.Or(p.err, err)
	return found
}

// checkSerialDates refuses the days since 1900 that a spreadsheet keeps for dates from 2009 to 2050, which would pass for seconds.
func (p *plainReader) checkSerialDates() error {
	if p.dated || !p.unitless || len(p.coverage.stretches) == 0 {
		return nil
	}
	earliest, latest := p.coverage.bounds()
	if earliest.first < 40_000*time.Second || latest.last > 55_000*time.Second || latest.last-earliest.first > 366*time.Second {
		return nil
	}
	return fmt.Errorf("%s: %.0f could be seconds or a spreadsheet's number for a date: format the column as dates, or name it timestamp_seconds",
		earliest.place(earliest.firstLine), earliest.first.Truncate(time.Second).Seconds())
}
