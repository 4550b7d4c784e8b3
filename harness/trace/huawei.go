package trace

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/harness/trace/huawei"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/table"
)

const huawei2023Credit = `Huawei 2023 (CC BY 4.0): Joosen et al., "How Does It Function? Characterizing Long-term Trends in Production Serverless Workloads", SoCC 2023`

func checkRegions(all files) error {
	var first *file
	var region string
	for _, f := range all {
		named := huawei.Region(f.inside)
		switch {
		case named == "" || !slices.Contains([]*kind{huaweiRequests, huaweiStarts, huaweiSeries}, f.kind):
		case first == nil:
			first, region = f, named
		case named != region:
			return fmt.Errorf("%s and %s are of different regions, whose functions are unrelated: name one region's folder", first.path, f.path)
		}
	}
	return nil
}

// readHuaweiDays reads only the files that may hold the selected days, if the first file shows that their names tell.
func (b *builder) readHuaweiDays(all files, read func(*builder, files) error) error {
	first := slices.MinFunc(all, func(a, b *file) int { return a.day - b.day }).day
	err := b.selectDays(func(scout *builder) error {
		if err := read(scout, all.where(func(f *file) bool { return f.day == first })); err != nil {
			return err
		}
		if len(scout.coverage.stretches) > 0 {
			earliest, latest := scout.coverage.bounds()
			b.namesTell = int(earliest.first/day) == first && int(latest.last/day) == first
		}
		if b.namesTell {
			return nil
		}
		return read(scout, all.where(func(f *file) bool { return f.day != first }))
	})
	if err != nil {
		return err
	}
	for _, f := range all {
		if begin := time.Duration(f.day) * day; !b.mayHold(f) {
			b.coverage.stretches = append(b.coverage.stretches, &stretch{file: f, first: begin, last: begin + day - time.Minute})
		}
	}
	return read(b, all.where(b.mayHold))
}

// mayHold is false for a file whose name puts it outside the selected days.
func (b *builder) mayHold(f *file) bool {
	begin := time.Duration(f.day) * day
	return !b.namesTell || f.day == noDay || b.window.overlap(period{begin, begin + day}) > 0
}

func readHuaweiRequests(b *builder, all files) error {
	b.trace.Layout = "Huawei 2025 requests"
	untimed := 0
	read := func(b *builder) error {
		untimed = 0
		return b.each(all.of(huaweiRequests), func(f *file, rows *table.Reader) {
			name := huawei.Namer(rows)
			frontendEnd, frontendCost := rows.Column("timefrontend"), rows.Column("totalcostfrontend")
			workerEnd, workerCost := rows.Column("timeworker"), rows.Column("totalcostworker")
			var seen *stretch
			for rows.Next() && rows.Whole() {
				ran, timed := seconds(rows, workerCost, longestExec)
				end, ended := seconds(rows, frontendEnd, latestTime)
				took, known := seconds(rows, frontendCost, longestExec)
				if !ended || !known {
					took = ran
					if end, ended = seconds(rows, workerEnd, latestTime); !ended {
						untimed++
						continue
					}
				}
				seen = b.see(seen, f, rows, end-took)
				b.add(b.find(rows, name()), entry{at: end - took, count: 1, exec: execOf(ran, timed)})
			}
		})
	}
	if err := b.readDays(read); err != nil {
		return err
	}
	if untimed > 0 {
		b.note("Left out for having no time: %s.", plain.Plural(untimed, "row"))
	}
	return b.describeHuawei2025(all)
}

// mostPendingStarts bounds the requests among which a repeat is looked for. It is above a region's busiest day.
const mostPendingStarts = 1 << 20

func readHuaweiStarts(b *builder, all files) error {
	b.trace.Layout = "Huawei 2025 cold starts"
	if err := b.readHuaweiDays(all.of(huaweiStarts), func(b *builder, days files) error { return b.each(days, b.readColdRequests) }); err != nil {
		return err
	}
	b.note("The cold-start table has only the requests that started a pod. Warm calls are missing, so this is not the functions' whole traffic.")
	if err := b.choose(); err != nil {
		return err
	}
	return b.describeHuawei2025(all)
}

// readColdRequests makes one call of a request, at the first of the starts that it caused.
func (b *builder) readColdRequests(f *file, rows *table.Reader) {
	type call struct {
		of *candidate
		at time.Duration
	}
	var pending []call
	requests, hash := map[[2]uint64]int32{}, maphash.MakeSeed()
	flush := func() {
		for _, c := range pending {
			b.add(c.of, entry{at: c.at, count: 1})
		}
		pending = pending[:0]
		clear(requests)
	}
	namer, timeColumn, requestColumn := huawei.Namer(rows), rows.Column("time"), rows.Column("requestid")
	var seen *stretch
	for rows.Next() && rows.Whole() {
		at, name, request := requiredSeconds(rows, timeColumn, latestTime), namer(), rows.Cell(requestColumn)
		seen = b.see(seen, f, rows, at)
		c := b.find(rows, name)
		if c == nil {
			continue
		}
		key := [2]uint64{maphash.Bytes(hash, name), maphash.Bytes(hash, request)}
		if i, repeated := requests[key]; repeated && !table.Missing(request) {
			pending[i].at = min(pending[i].at, at)
			continue
		}
		requests[key] = int32(len(pending))
		if pending = append(pending, call{c, at}); len(pending) == mostPendingStarts {
			flush()
		}
	}
	flush()
}

// describeHuawei2025 adds what the pools' names, and the tables beside the calls, tell of the chosen functions.
func (b *builder) describeHuawei2025(all files) error {
	b.trace.Credit = huawei.Credit
	starts := samples{}
	err := b.each(all.of(huaweiStarts), func(_ *file, rows *table.Reader) {
		name, cost := huawei.Namer(rows), rows.Column("totalcostcoldstart")
		for rows.Next() && rows.Whole() {
			if function := b.roster.chosen(name()); function != nil {
				if took, known := seconds(rows, cost, longestExec); known {
					starts.add(function, cmp.Or(took, shortestExec))
				}
			}
		}
	})
	if err != nil {
		return err
	}
	for _, function := range b.trace.Functions {
		function.Profile.ColdStart = starts.of(function)
		if limits, known := huawei.Limits(function.Name); known {
			function.Limits = limits
		}
	}
	b.noteLacking("start-up time", func(f *Function) bool { return f.Profile.ColdStart == nil })
	b.noteLacking("memory size", lacksMemory)
	return b.each(all.of(huaweiFunctions), func(_ *file, rows *table.Reader) {
		name, trigger := rows.Column("funcid"), rows.Column("triggertypeinvocationtype")
		for rows.Next() {
			if function := b.roster.chosen(rows.Cell(name)); function != nil {
				setTrigger(function, rows.Cell(trigger))
			}
		}
	})
}

// sampleSize is how many of a function's measured times are kept.
const sampleSize = 1000

// samples keeps an even sample of each function's times, which does not depend on the other functions.
type samples map[*Function]*reservoir

type reservoir struct {
	kept   []time.Duration
	seen   uint64
	source rand.PCG
}

func (s samples) add(function *Function, took time.Duration) {
	r := s[function]
	if r == nil {
		r = &reservoir{}
		s[function] = r
	}
	if r.seen++; r.seen <= sampleSize {
		r.kept = append(r.kept, took)
	} else if place := r.source.Uint64() % r.seen; place < sampleSize {
		r.kept[place] = took
	}
}

func (s samples) of(function *Function) timing.Distribution {
	if r := s[function]; r != nil {
		return timing.Measured(r.kept)
	}
	return nil
}
