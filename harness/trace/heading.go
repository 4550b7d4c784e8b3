package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/table"
)

const (
	countsFormat   = "1"
	exampleHeading = "# thaw trace 1, step 60s, from 2026-12-01T00:00:00Z, to 2026-12-08T00:00:00Z"
)

// heading is what a file of counts says of itself above its header.
type heading struct {
	period
	step  time.Duration
	notes []string
}

// A spreadsheet takes the heading's commas for delimiters, and may save them as others.
var (
	headingStart = regexp.MustCompile(`(?i)^#\s*thaw trace\s+([^\s,;|]+)`)
	headingRest  = regexp.MustCompile(`(?i)^[\s,;|]+step\s+([^\s,;|]+)[\s,;|]+from\s+([^\s,;|]+)[\s,;|]+to\s+([^\s,;|]+)[\s,;|]*$`)
	headingNote  = regexp.MustCompile(`(?i)^#\s*note:\s*(.+)`)
)

// parseHeading is nil if the titles have none.
func parseHeading(titles []string) (*heading, error) {
	var h *heading
	for _, title := range titles {
		if note := headingNote.FindStringSubmatch(title); note != nil && h != nil {
			h.notes = append(h.notes, printable(note[1]))
		}
		start := headingStart.FindStringSubmatch(title)
		if start == nil {
			continue
		}
		if start[1] != countsFormat {
			return nil, fmt.Errorf("the trace says that it is in format %s, and this Thaw reads format %s", table.Quote(start[1]), countsFormat)
		}
		parts := headingRest.FindStringSubmatch(title[len(start[0]):])
		if parts == nil {
			return nil, fmt.Errorf("%s is not like %q", table.Quote(title), exampleHeading)
		}
		step, stepErr := durations.Parse(parts[1])
		from, fromErr := headingTime(parts[2])
		until, untilErr := headingTime(parts[3])
		if err := cmp.Or(stepErr, checkStep(step), fromErr, untilErr); err != nil {
			return nil, err
		}
		if until <= from {
			return nil, fmt.Errorf("the trace's end, %s, is not after its beginning", parts[3])
		}
		h = &heading{period: period{from, until}, step: step}
	}
	return h, nil
}

func headingTime(text string) (time.Duration, error) {
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil || parsed.Nanosecond() != 0 || parsed.Before(date(0)) || parsed.After(date(latestTime)) {
		return 0, fmt.Errorf("%s is not a whole second from 1970 to 2200, such as 2026-12-01T00:00:00Z", table.Quote(text))
	}
	return time.Duration(parsed.UnixNano()), nil
}

func printable(text string) string {
	return strings.Map(func(letter rune) rune {
		if unicode.IsControl(letter) {
			return ' '
		}
		return letter
	}, text)
}

// check fails a row whose time is not the beginning of one of the steps.
func (h *heading) check(rows *table.Reader, column int, at time.Duration) {
	switch {
	case !h.holds(at):
		rows.Reject(column, "is outside the period that the first line gives")
	case (at-h.from)%h.step != 0:
		rows.Reject(column, "is not the beginning of one of the steps of %s that the first line gives", durations.Format(h.step))
	}
}
