package trace

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/table"
)

const (
	azure2019Credit = `Azure Functions 2019 (CC BY 4.0): Shahrad et al., "Serverless in the Wild", USENIX ATC 2020`
	azure2021Credit = `Azure Functions 2021 (CC BY 4.0): Zhang et al., "Faster and Cheaper Serverless Computing on Harvested Resources", SOSP 2021`
)

// azureID is all that tells one function from another. A table may lack the owner and the app.
type azureID struct{ owner, app, function string }

type azureColumns struct{ owner, app, function int }

func azureColumnsOf(rows *table.Reader) azureColumns {
	return azureColumns{rows.Column("hashowner"), rows.Column("hashapp", "app"), rows.Column("hashfunction", "func")}
}

func (c azureColumns) id(rows *table.Reader) azureID {
	return azureID{string(rows.Cell(c.owner)), string(rows.Cell(c.app)), string(rows.Cell(c.function))}
}

// key is the id in a form that can be looked up without a copy.
func (c azureColumns) key(buffer []byte, rows *table.Reader) []byte {
	buffer = append(append(buffer[:0], rows.Cell(c.function)...), 0)
	return append(append(append(buffer, rows.Cell(c.app)...), 0), rows.Cell(c.owner)...)
}

type azureFunction struct {
	azureID
	name []byte
}

// azureCensus names every function, whatever is selected. It takes a reading of its own, because a function's
// name depends on whether any other app has one with the same id.
func (b *builder) azureCensus(all files) (map[string]*azureFunction, error) {
	census, sharing := map[string]*azureFunction{}, map[azureID]int{}
	var key []byte
	err := b.each(all, func(_ *file, rows *table.Reader) {
		columns := azureColumnsOf(rows)
		rows.Skim(max(columns.owner, columns.app, columns.function) + 1)
		for rows.Next() {
			if key = columns.key(key, rows); census[string(key)] != nil {
				continue
			}
			id := columns.id(rows)
			if table.IsTotal(id.function) {
				rows.FailAsTotal(id.function)
			}
			if err := cmp.Or(checkName(id.function, len(census)), checkName(id.function+id.app+id.owner, 0)); err != nil {
				rows.Fail("%w", err)
			}
			census[string(key)] = &azureFunction{azureID: id}
			sharing[azureID{function: id.function}]++
			if id.app != "" {
				sharing[azureID{app: id.app, function: id.function}]++
			}
		}
	})
	for _, f := range census {
		parts := []string{f.function}
		if sharing[azureID{function: f.function}] > 1 {
			parts = append(parts, f.app)
			if sharing[azureID{app: f.app, function: f.function}] > 1 || f.app == "" {
				parts = append(parts, f.owner)
			}
		}
		f.name = bytes.TrimRight([]byte(strings.Join(parts, "@")), "@")
	}
	return census, err
}

// azureFinder finds each row's function.
func (b *builder) azureFinder(census map[string]*azureFunction, rows *table.Reader) func() *candidate {
	columns := azureColumnsOf(rows)
	var key []byte
	return func() *candidate {
		key = columns.key(key, rows)
		f := census[string(key)]
		if f == nil {
			rows.Fail("the file changed while it was being read")
			return nil
		}
		return b.find(rows, f.name)
	}
}

func readAzure2021(b *builder, all files) error {
	b.trace.Layout, b.trace.Credit = "Azure Functions 2021", azure2021Credit
	census, err := b.azureCensus(all)
	if err != nil {
		return err
	}
	return b.readDays(func(b *builder) error {
		return b.each(all, func(f *file, rows *table.Reader) {
			find, end, duration := b.azureFinder(census, rows), rows.Column("endtimestamp"), rows.Column("duration")
			var seen *stretch
			for rows.Next() && rows.Whole() {
				ran := requiredSeconds(rows, duration, longestExec)
				at := requiredSeconds(rows, end, latestTime) - ran
				seen = b.see(seen, f, rows, at)
				b.add(find(), entry{at: at, count: 1, exec: cmp.Or(ran, shortestExec)})
			}
		})
	})
}

var minuteName = regexp.MustCompile(`(?i)^(?:minute|min|m|x)?[ _-]?(\d{1,7})(?:\.0+)?[ _-]?(?:minute|min|m)?$`)

// damagedMinute has a digit, or is what a spreadsheet leaves of a number. Pandas names its index "Unnamed: 0".
var damagedMinute = regexp.MustCompile(`(?i)^(?:[^:]*\pN[^:]*|#.*|nan|n/a|inf)$`)

func isAzureCounts(header table.Header) bool {
	return header.Has("hashfunction") && slices.ContainsFunc(header.Names, minuteName.MatchString)
}

// azureMinutes gives the columns of one minute after another, and when the first begins on the source's clock.
func azureMinutes(f *file, rows *table.Reader) (columns []int, begin time.Duration) {
	numbers := make([]int, len(rows.Header.Keys))
	for column, name := range rows.Header.Names {
		if parts := minuteName.FindStringSubmatch(name); parts != nil {
			numbers[column], _ = strconv.Atoi(parts[1])
			columns = append(columns, column)
		}
	}
	slices.SortFunc(columns, func(a, b int) int { return numbers[a] - numbers[b] })
	first := numbers[columns[0]]
	for i, column := range columns {
		if numbers[column] != first+i {
			rows.Fail("minute %d follows minute %d: want a column for every minute, once", numbers[column], first+i-1)
		}
	}
	// A damaged first or last heading would otherwise pass for a shorter window, and lose that minute's calls.
	for _, beside := range []int{slices.Min(columns) - 1, slices.Max(columns) + 1} {
		if beside >= 0 && beside < len(numbers) && damagedMinute.MatchString(rows.Header.Names[beside]) {
			rows.Fail("the column %s is beside the minutes, but is not the number of one", table.Quote(rows.Header.Names[beside]))
		}
	}
	if f.day != noDay {
		begin = time.Duration(f.day-1) * day
	}
	return columns, begin + time.Duration(max(first-1, 0))*time.Minute
}

func readAzure2019(b *builder, all files) error {
	b.trace.Layout, b.trace.Credit, b.trace.Step = "Azure Functions 2019", azure2019Credit, time.Minute
	b.countIn(time.Minute)
	days := all.of(azureCounts)
	if unnamed := days.where(func(f *file) bool { return f.day == noDay }); len(unnamed) > 0 && len(days) > 1 {
		return fmt.Errorf("%s is one of several files of invocations, and its name gives no day: name one file, or end each name as in .d01.csv", unnamed[0].path)
	}
	slices.SortStableFunc(days, func(a, b *file) int { return a.day - b.day })
	covered := map[*file]period{}
	err := b.each(days, func(f *file, rows *table.Reader) {
		columns, begin := azureMinutes(f, rows)
		covered[f] = period{begin, begin + time.Duration(len(columns))*time.Minute}
		b.cover(f, begin, covered[f].until-time.Minute)
		if !rows.Next() {
			rows.Fail("there are no rows under the header: is the file cut short?")
		}
	})
	if err != nil {
		return err
	}
	earliest, _ := b.coverage.bounds()
	b.window = b.selection.days(earliest.first)
	// The headers are enough to find missing days, before the long read.
	if _, _, err := b.selectedPeriod(); err != nil {
		return err
	}
	census, err := b.azureCensus(days)
	if err != nil {
		return err
	}
	err = b.each(days.where(func(f *file) bool { return covered[f].overlap(b.window) > 0 }), func(f *file, rows *table.Reader) {
		find, trigger := b.azureFinder(census, rows), rows.Column("trigger")
		columns, begin := azureMinutes(f, rows)
		for rows.Next() && rows.Whole() {
			c := find()
			if c == nil {
				continue
			}
			setTrigger(c.function, rows.Cell(trigger))
			for minute, column := range columns {
				if count := rows.Count(column, mostCount); count > 0 {
					b.add(c, entry{at: begin + time.Duration(minute)*time.Minute, count: count})
				}
			}
		}
	})
	if err != nil {
		return err
	}
	if err := b.choose(); err != nil {
		return err
	}
	return b.readAzureProfiles(all, census)
}
