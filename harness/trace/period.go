package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

const day = durations.Day

// period runs from one time on the source's clock up to another.
type period struct{ from, until time.Duration }

var always = period{math.MinInt64, math.MaxInt64}

func (p period) holds(at time.Duration) bool { return at >= p.from && at < p.until }

// overlap is the time in both periods. It is not positive if there is none.
func (p period) overlap(q period) time.Duration { return min(p.until, q.until) - max(p.from, q.from) }

// floor rounds down, before zero too.
func floor(at, unit time.Duration) time.Duration { return at - (at%unit+unit)%unit }

// days is the selected part of a source whose first time is given.
func (s Selection) days(first time.Duration) period {
	begin := floor(first, time.Minute)
	selected := period{begin + time.Duration(max(s.FirstDay-1, 0))*day, always.until}
	if s.LastDay > 0 {
		selected.until = begin + time.Duration(s.LastDay)*day
	}
	return selected
}

// stretch is a time that one file has records of.
type stretch struct {
	file *file
	// first and last are the earliest and the latest call, or beginning of a step. Their lines are zero if no row gave them.
	first, last         time.Duration
	firstLine, lastLine int
	// complete is set if the file also records when nothing happened.
	complete bool
}

func (s *stretch) widen(at time.Duration, line int) {
	if at < s.first {
		s.first, s.firstLine = at, line
	}
	if at > s.last {
		s.last, s.lastLine = at, line
	}
}

func (s *stretch) place(line int) string {
	if line == 0 {
		return s.file.path
	}
	return fmt.Sprintf("%s:%d", s.file.path, line)
}

// coverage is all the time that a source has records of.
type coverage struct {
	stretches []*stretch
	// namedDays are those that some file is named for, even a file with no rows.
	namedDays map[int]bool
}

// bounds are the stretches that begin first and end last. There must be one.
func (c *coverage) bounds() (earliest, latest *stretch) {
	return slices.MinFunc(c.stretches, byFirst), slices.MaxFunc(c.stretches, func(a, b *stretch) int { return cmp.Compare(a.last, b.last) })
}

func byFirst(a, b *stretch) int { return cmp.Compare(a.first, b.first) }

// gaps finds the days that are missing between files, and adds up the shorter times that complete files leave out.
func (c *coverage) gaps(step time.Duration, within period) (missing []period, brief time.Duration, err error) {
	slices.SortStableFunc(c.stretches, byFirst)
	before := c.stretches[0]
	for _, after := range c.stretches[1:] {
		gap := period{before.last + step, after.first}
		switch complete := before.complete && after.complete; {
		case complete && gap.until < gap.from:
			return nil, 0, fmt.Errorf("%s and %s cover the same time, which would count its calls twice: keep one", before.file.path, after.file.path)
		case gap.until-gap.from >= day && (complete || c.lacksFile(before, after)):
			missing = append(missing, gap)
		case complete:
			brief += max(gap.overlap(within), 0)
		}
		if after.last > before.last {
			before = after
		}
	}
	return missing, brief, nil
}

// lacksFile tells a missing day from a quiet one, between files that record only calls.
func (c *coverage) lacksFile(before, after *stretch) bool {
	if before.file.day == noDay || after.file.day <= before.file.day {
		return floor(after.first, day)-floor(before.last, day) > day
	}
	for named := before.file.day + 1; named < after.file.day; named++ {
		if !c.namedDays[named] {
			return true
		}
	}
	return false
}

// avoid keeps a period out of the missing days, by moving an end that reaches less than a day into them.
func avoid(missing []period, selected, whole period) (period, error) {
	for _, gap := range missing {
		switch overlap := gap.overlap(selected); {
		case overlap <= 0:
		case overlap < day && overlap < selected.until-selected.from && gap.until >= selected.until:
			selected.until = floor(gap.from+time.Second-1, time.Second)
		case overlap < day && overlap < selected.until-selected.from && gap.from <= selected.from:
			selected.from = floor(gap.until, time.Minute)
		default:
			return period{}, fmt.Errorf("days are missing between the files, and would pass for idle time: add them, or select an unbroken run with %s",
				unbrokenRuns(missing, whole))
		}
	}
	return selected, nil
}

func unbrokenRuns(missing []period, whole period) string {
	const mostListed = 12
	var runs []string
	from := whole.from
	for _, gap := range append(slices.Clone(missing), period{from: whole.until}) {
		runs = append(runs, fmt.Sprintf("--days %d-%d", (from-whole.from)/day+1, (gap.from-1-whole.from)/day+1))
		from = gap.until
	}
	return strings.Join(runs[:min(len(runs), mostListed)], " or ")
}
