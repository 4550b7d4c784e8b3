package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/plain"
)

// decimal writes a value that is not negative, with commas.
func decimal(value float64, places int) string {
	return plain.Grouped(strconv.FormatFloat(value, 'f', places, 64))
}

// placesFor is how many decimal places show at least so many significant digits.
func placesFor(value float64, digits int) int {
	if value == 0 {
		return 0
	}
	return max(0, digits-1-int(math.Floor(math.Log10(value))))
}

// significant writes at least so many significant digits, less any zeros after the last.
func significant(value float64, digits int) string {
	text := decimal(value, placesFor(value, digits))
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// number writes an amount to three digits or two places, and nothing above zero as zero.
func number(value float64) string {
	if value > 0 && value < 0.01 {
		return "<0.01"
	}
	return decimal(value, min(2, placesFor(value, 3)))
}

// whole is the style that abbreviates nothing.
func whole(value float64, isCount bool) string {
	if isCount {
		return decimal(value, 0)
	}
	return number(value)
}

// exact is the style for a program, which drops only the error of a value's binary form.
func exact(value float64, isCount bool) string {
	if isCount || value == 0 {
		return strconv.FormatInt(int64(value), 10)
	}
	return strconv.FormatFloat(value, 'g', 12, 64)
}

// firstAbbreviated is the least that rounds to six digits.
const firstAbbreviated = 99_999.5

// abbreviated is the style that takes at most six columns.
func abbreviated(value float64, isCount bool) string {
	if value < firstAbbreviated {
		return whole(value, isCount)
	}
	suffixes := "kMGTPE"
	for value /= 1000; value >= 999.5 && len(suffixes) > 1; value /= 1000 {
		suffixes = suffixes[1:]
	}
	return number(value) + suffixes[:1]
}

func ratio(r float64) string {
	switch {
	case r < 0.0001:
		return "<0.0001×"
	case r < 0.1:
		return significant(r, 2) + "×"
	}
	return abbreviated(r, false) + "×"
}

// span writes a length of time in its two largest units, such as "2h 30m".
func span(seconds float64) string {
	d := time.Duration(math.Round(seconds * float64(time.Second)))
	large, small, names := time.Minute, time.Second, "ms"
	switch {
	case d < time.Minute:
		return d.Round(time.Microsecond).String()
	case d >= 48*time.Hour:
		large, small, names = 24*time.Hour, time.Hour, "dh"
	case d >= time.Hour:
		large, small, names = time.Hour, time.Minute, "hm"
	}
	d = d.Round(small)
	text := fmt.Sprintf("%d%c", d/large, names[0])
	if rest := d % large / small; rest > 0 {
		text += fmt.Sprintf(" %d%c", int64(rest), names[1])
	}
	return text
}
