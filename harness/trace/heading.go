package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/plain"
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

// A spreadsheet takes the heading's commas for delimiters, so it may save them as others, and move the parts with their columns.
var (
	headingPart = regexp.MustCompile(`(?i)(?:^|[\s,;|])(format|step|from|to)\s+([^\s,;|]+)`)
	headingMark = regexp.MustCompile(`(?i)#\s*thaw trace\b`)
	headingNote = regexp.MustCompile(`(?i)^#\s*note:\s*(.+)`)
)

// headingIn is nil if the titles have none.
func headingIn(titles []string) (*heading, error) {
	first := slices.IndexFunc(titles, headingMark.MatchString)
	if first < 0 {
		return nil, nil
	}
	parts := map[string]string{}
	for _, part := range headingPart.FindAllStringSubmatch(headingMark.ReplaceAllString(titles[first], " format"), -1) {
		parts[strings.ToLower(part[1])] = part[2]
	}
	if parts["format"] != countsFormat {
		return nil, fmt.Errorf("the trace says that it is in format %s, and this Thaw reads format %s", table.Quote(parts["format"]), countsFormat)
	}
	step, err := durations.Parse(strings.ToLower(parts["step"]))
	if err != nil || parts["from"] == "" || parts["to"] == "" {
		return nil, fmt.Errorf("%s is not like %q", table.Quote(titles[first]), exampleHeading)
	}
	from, fromErr := headingTime(parts["from"])
	until, untilErr := headingTime(parts["to"])
	if err := cmp.Or(checkStep(step), fromErr, untilErr); err != nil {
		return nil, err
	}
	if until <= from {
		return nil, fmt.Errorf("the trace's end, %s, is not after its beginning", parts["to"])
	}
	h := &heading{period: period{from, until}, step: step}
	for _, title := range titles[first+1:] {
		if note := headingNote.FindStringSubmatch(title); note != nil {
			h.notes = append(h.notes, plain.Printable(note[1]))
		}
	}
	return h, nil
}

func headingTime(text string) (time.Duration, error) {
	parsed, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil || parsed.Nanosecond() != 0 || parsed.Before(date(0)) || parsed.After(date(latestTime)) {
		return 0, fmt.Errorf("%s is not a whole second from 1970 to 2200, such as 2026-12-01T00:00:00Z", table.Quote(text))
	}
	return time.Duration(parsed.UnixNano()), nil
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
