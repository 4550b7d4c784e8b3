// Package durations reads and writes lengths of time as users give them, days included.
package durations

import (
	"regexp"
	"strconv"
	"time"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// mostDays is what leadingDays takes. More weeks could overflow.
const mostDays = 9999

var leadingDays = regexp.MustCompile(`^(\d{1,4}(?:\.\d+)?)([dw])(\d.*)?$`)

// Parse reads Go's durations, with days or weeks allowed at the front.
func Parse(text string) (time.Duration, error) {
	if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		hours, err := time.ParseDuration(parts[1] + "h")
		if err != nil {
			return 0, err
		}
		if parts[2] == "w" {
			hours *= 7
		}
		text = (24 * hours).String() + parts[3]
	}
	return time.ParseDuration(text)
}

var zeroUnits = regexp.MustCompile(`(h)0m0s$|(m)0s$`)

// Format writes what Parse reads, with no trailing zero units.
func Format(d time.Duration) string {
	if d > Day && d%Day == 0 && d <= mostDays*Day {
		return strconv.Itoa(int(d/Day)) + "d"
	}
	return zeroUnits.ReplaceAllString(d.String(), "$1$2")
}
