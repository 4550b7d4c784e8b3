package trace

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/trace/huawei"
	"github.com/thaw/thaw/internal/table"
)

var (
	huaweiFunctionName = regexp.MustCompile(`^\d+(\.0)?$|^\S+` + huawei.Joint + `\S+` + huawei.Joint)
	// A time series says what it measures only in the name of its folder.
	requestsMetric = regexp.MustCompile(`^requests(_minute|_second)?$`)
	otherMetric    = regexp.MustCompile(`^((function|platform)_delay|(cpu|memory)_(usage|limit)|instances|num_pods|num_cold_starts|requests_(quantile|avg|std)|requestbodysize|` +
		`(total|frontend|bus|worker|runtime|readbody|writersp|podallocation|deploycode|deploydependency|scheduling)cost)(_.*)?$`)
	// statistic is a metric only as a folder's name.
	statistic = regexp.MustCompile(`^(quantile|avg|std)(_.*)?$`)
	dayEnding = regexp.MustCompile(`[_.-]?(day_?\d+)?(\.\w+)*$`)
)

// delayMetrics are the mean execution times, with their units and steps.
var delayMetrics = []struct {
	name       string
	unit, step time.Duration
}{
	{"function_delay_minute", time.Millisecond, time.Minute},
	{"function_delay_second", time.Millisecond, time.Second},
	{"totalcost_avg", time.Second, time.Minute},
}

const (
	memoryMetric = "memory_limit_minute"
	cpuMetric    = "cpu_limit_minute"
)

func isHuaweiSeries(header table.Header) bool {
	return header.Has("day", "time") && slices.ContainsFunc(header.Names, huaweiFunctionName.MatchString)
}

// metric is empty unless the file's name tells, or that of a folder from its own up to the one that was named.
func (f *file) metric() string {
	path, _ := filepath.Abs(f.path)
	name := dayEnding.ReplaceAllString(strings.ToLower(filepath.Base(path)), "")
	for depth := range strings.Count(f.inside, "/") + 2 {
		if requestsMetric.MatchString(name) || otherMetric.MatchString(name) || depth > 0 && statistic.MatchString(name) {
			return name
		}
		path = filepath.Dir(path)
		name = strings.ToLower(filepath.Base(path))
	}
	return ""
}

func (all files) ofMetric(metric string) files {
	return all.where(func(f *file) bool { return f.kind == huaweiSeries && f.metric() == metric })
}

// metricsBeside are the folders of delays and limits next to a folder of requests, as paths from it.
func metricsBeside(folder string) []string {
	if absolute, _ := filepath.Abs(folder); !requestsMetric.MatchString(filepath.Base(absolute)) {
		return nil
	}
	wanted := []string{memoryMetric, cpuMetric}
	for _, metric := range delayMetrics {
		wanted = append(wanted, metric.name)
	}
	// A folder that cannot be listed has nothing beside it.
	entries, _ := os.ReadDir(filepath.Join(folder, ".."))
	var beside []string
	for _, entry := range entries {
		if slices.Contains(wanted, strings.ToLower(entry.Name())) {
			beside = append(beside, filepath.Join("..", entry.Name()))
		}
	}
	return beside
}

func readHuaweiSeries(b *builder, all files) error {
	var requests files
	for _, metric := range []string{"requests_minute", "requests", "requests_second", ""} {
		if requests = all.ofMetric(metric); len(requests) > 0 {
			b.trace.Step = map[string]time.Duration{"requests_minute": time.Minute, "requests_second": time.Second}[metric]
			break
		}
	}
	if len(requests) == 0 {
		other := all.of(huaweiSeries)[0]
		return fmt.Errorf("%s holds %s, not counts of requests: name the folder requests or requests_minute, or the one above it", other.path, other.metric())
	}
	if b.trace.Step == time.Minute && len(all.ofMetric("requests_second")) > 0 {
		b.note("The counts are those of requests_minute. Name the folder requests_second to read its finer ones.")
	}
	step := b.trace.Step
	err := b.readHuaweiDays(requests, func(b *builder, days files) error {
		b.countIn(time.Second)
		return b.each(days, func(f *file, rows *table.Reader) { b.readHuaweiCounts(f, rows, step) })
	})
	if err != nil {
		return err
	}
	// Rows are a second or a minute apart, and an excerpt may leave some out.
	if step == 0 {
		if b.trace.Step = time.Minute; b.spacing%time.Minute != 0 {
			b.trace.Step = time.Second
		}
	}
	if err := b.choose(); err != nil {
		return err
	}
	if err := b.readHuaweiDelays(all); err != nil {
		return err
	}
	if strings.Contains(b.trace.Functions[0].Name, huawei.Joint) {
		b.trace.Layout = "Huawei 2025 time series"
		return b.describeHuawei2025(all)
	}
	b.trace.Layout, b.trace.Credit = "Huawei 2023", huawei2023Credit
	return b.readHuaweiLimits(all)
}

func functionColumns(header table.Header) []int {
	var columns []int
	for column, name := range header.Names {
		if huaweiFunctionName.MatchString(name) {
			columns = append(columns, column)
		}
	}
	return columns
}

// columnName undoes what a data frame does to a header of numbers.
func columnName(rows *table.Reader, column int) []byte {
	return []byte(strings.TrimSuffix(rows.Header.Names[column], ".0"))
}

// readHuaweiCounts is given the step if the folder's name tells it.
func (b *builder) readHuaweiCounts(f *file, rows *table.Reader, step time.Duration) {
	var columns []int
	var candidates []*candidate
	named := functionColumns(rows.Header)
	for column, key := range rows.Header.Keys {
		if _, is := slices.BinarySearch(named, column); !is && key != "day" && key != "time" && key != "" {
			b.note("The column %s is not named like a function, and is left out.", table.Quote(rows.Header.Names[column]))
			break
		}
	}
	for _, column := range named {
		if c := b.find(rows, columnName(rows, column)); c != nil {
			columns, candidates = append(columns, column), append(candidates, c)
		}
	}
	timeColumn, step := rows.Column("time"), cmp.Or(step, time.Second)
	// Each day is a stretch of its own, so that one missing from the middle of a file is noticed.
	days := map[time.Duration]*stretch{}
	for rows.Next() && rows.Whole() && b.problem() == nil {
		at := requiredSeconds(rows, timeColumn, longestSourceSpan)
		if at%step != 0 {
			rows.Reject(timeColumn, "is not a multiple of %.0f seconds", step.Seconds())
		}
		seen := b.see(days[at/day], f, rows, at)
		days[at/day], seen.complete = seen, true
		if !b.window.holds(at) {
			continue
		}
		for i, column := range columns {
			if count := rows.Count(column, mostCount); count > 0 {
				b.add(candidates[i], entry{at: at, count: count})
			}
		}
	}
}

// eachValue visits the chosen functions' values of a metric on the selected days, if they are from 0 to most.
func (b *builder) eachValue(metric files, most float64, visit func(f *Function, at time.Duration, value float64)) error {
	return b.each(metric.where(b.mayHold), func(_ *file, rows *table.Reader) {
		functions := make([]*Function, len(rows.Header.Names))
		for _, column := range functionColumns(rows.Header) {
			functions[column] = b.roster.chosen(columnName(rows, column))
		}
		timeColumn := rows.Column("time")
		for rows.Next() && rows.Whole() && b.problem() == nil {
			at := requiredSeconds(rows, timeColumn, longestSourceSpan)
			for column, function := range functions {
				if function == nil || !b.window.holds(at) {
					continue
				}
				if value, known := rows.Number(column); known && value >= 0 && value <= most {
					visit(function, at, value)
				}
			}
		}
	})
}

// readHuaweiDelays gives each step's calls that step's mean, where the steps agree, and the other calls a sample of the means.
func (b *builder) readHuaweiDelays(all files) error {
	var best files
	var unit, step time.Duration
	for _, metric := range delayMetrics {
		if found := all.ofMetric(metric.name); len(found) > 0 && step != b.trace.Step {
			best, unit, step = found, metric.unit, metric.step
		}
	}
	delays := samples{}
	err := b.eachValue(best, float64(longestExec)/float64(unit), func(f *Function, at time.Duration, value float64) {
		exec := execOf(scaled(value, unit), true)
		delays.add(f, exec)
		if step == b.trace.Step && at%step == 0 {
			b.store.add(&f.series, entry{at: at, exec: exec})
			f.series.disordered = true
		}
	})
	for _, function := range b.trace.Functions {
		function.Profile.Exec = delays.of(function)
	}
	if unit == time.Millisecond {
		b.note("The publisher gives no unit for function_delay. It is read as milliseconds.")
	}
	b.noteLacking("execution time", lacksExec)
	return err
}

// readHuaweiLimits takes each function's smallest limits, which are nearest to one pod's if the values are sums over pods.
func (b *builder) readHuaweiLimits(all files) error {
	lower := func(limit *int64, value int64) {
		if value > 0 && (*limit == 0 || value < *limit) {
			*limit = value
		}
	}
	memory, cpu := all.ofMetric(memoryMetric), all.ofMetric(cpuMetric)
	if len(memory)+len(cpu) > 0 {
		b.note("Each function's smallest limits are read as one pod's, in MB and cores.")
	}
	err := b.eachValue(memory, mostMegabytes, func(f *Function, _ time.Duration, size float64) {
		lower(&f.Limits.MemoryBytes, megabytes(size))
	})
	if err != nil {
		return err
	}
	b.noteLacking("memory size", lacksMemory)
	return b.eachValue(cpu, mostCores, func(f *Function, _ time.Duration, cores float64) {
		lower(&f.Limits.MilliCPU, int64(math.Round(1000*cores)))
	})
}
