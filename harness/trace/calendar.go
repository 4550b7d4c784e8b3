package trace

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// order is which comes first in a date such as 01/02/2024.
type order int

const (
	unambiguous order = iota
	dayFirst
	monthFirst
)

var dateOrders = map[string]order{"dmy": dayFirst, "mdy": monthFirst}

func (o order) other() order { return dayFirst + monthFirst - o }

type spelling struct {
	layout string
	order  order
}

// spellings are for text in upper case with single spaces, no commas but a decimal one, and no weekday.
var spellings = sync.OnceValue(func() []spelling {
	dates := map[order][]string{
		unambiguous: {
			"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "2. 1. 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
			"2/Jan/2006", "Jan 2 2006", "January 2 2006", "2006-Jan-2", "20060102",
		},
		dayFirst:   {"2/1/2006", "2/1/06", "2-1-2006"},
		monthFirst: {"1/2/2006", "1/2/06", "1-2-2006"},
	}
	var all []spelling
	for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC", " GMT", " -0700 MST", " GMT-0700", " UTC-07:00"} {
		for _, layout := range []string{"20060102T150405", "20060102T1504", "Jan 2 15:04:05 2006"} {
			all = append(all, spelling{layout: layout + zone})
		}
		all = append(all, spelling{layout: "Jan 2 15:04:05" + zone + " 2006"})
		for _, clock := range []string{" 15:04:05", "T15:04:05", ":15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM", " 3:04:05PM", " 3:04PM", ""} {
			for order := range monthFirst + 1 {
				for _, date := range dates[order] {
					all = append(all, spelling{date + clock + zone, order})
				}
			}
		}
	}
	return all
})

// calendar reads dates. A file keeps to a few spellings, so those that have worked are tried first.
type calendar struct {
	used []spelling
}

func (c *calendar) parse(text string) (time.Time, order, bool) {
	if parsed, err := time.Parse(time.RFC3339, text); err == nil {
		return parsed, unambiguous, true
	}
	text = tidyDate(text)
	for pass, list := range [...][]spelling{c.used, spellings()} {
		for i, s := range list {
			parsed, err := time.ParseInLocation(s.layout, text, time.UTC)
			if err != nil {
				continue
			}
			if pass == 0 {
				list[0], list[i] = s, list[0]
			} else {
				c.used = append(c.used, s)
			}
			if parsed.Day() == int(parsed.Month()) {
				return parsed, unambiguous, true
			}
			return parsed, s.order, true
		}
	}
	return time.Time{}, unambiguous, false
}

var weekdays = strings.Fields("MON TUE WED THU FRI SAT SUN MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY")

func tidyDate(text string) string {
	words := strings.Fields(strings.ToUpper(strings.Trim(text, "[]")))
	for i, word := range words {
		words[i] = strings.TrimSuffix(word, ",")
	}
	if len(words) > 0 && slices.Contains(weekdays, words[0]) {
		words = words[1:]
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "@" || word == "AT" }), " ")
}
