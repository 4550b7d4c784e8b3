package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

var outcomeNames = map[results.Outcome]string{results.Missed: "MISSED", results.Unchecked: "unchecked", results.Met: "met"}

func tally(checks []results.Check) string {
	counts := map[results.Outcome]int{}
	for _, c := range checks {
		counts[c.Outcome]++
	}
	var parts []string
	for _, outcome := range []results.Outcome{results.Missed, results.Unchecked, results.Met} {
		if counts[outcome] > 0 {
			parts = append(parts, plain.Count(counts[outcome])+" "+outcomeNames[outcome])
		}
	}
	return strings.Join(parts, ", ")
}

// checkEntries lists the checks that had the given outcomes, in that order.
func checkEntries(arms []arm, checks []results.Check, outcomes ...results.Outcome) []entry {
	var list []entry
	for _, outcome := range outcomes {
		for _, c := range checks {
			if c.Outcome == outcome {
				list = append(list, entry{outcomeNames[outcome], describeCheck(arms, c)})
			}
		}
	}
	return list
}

func describeCheck(arms []arm, c results.Check) string {
	name, beside := cmp.Or(c.Policy, "any policy"), ""
	if i := c.Arm - 1; i >= 0 && i < len(arms) {
		name = arms[i].name
		if slices.Contains([]string{"cold_starts", "cold_events", "first_calls"}, c.Measure) {
			beside = " at " + number(arms[i].IdleGBSeconds) + " idle GiB·s"
		}
	}
	if c.Outcome == results.Unchecked {
		return fmt.Sprintf("%s: %s, because %s", name, c.Measure, c.Reason)
	}
	value, limit := distinguish(c.Value, c.Limit, c.Outcome == results.Missed)
	text := fmt.Sprintf("%s: %s is %s%s; the limit is %s", name, c.Measure, value, beside, limit)
	if c.MaxRatio != nil {
		text += fmt.Sprintf(" (%s× the baseline)", strconv.FormatFloat(*c.MaxRatio, 'f', -1, 64))
	}
	return text
}

// distinguish writes two numbers briefly, but never alike if they differ.
func distinguish(a, b float64, differ bool) (string, string) {
	for digits := 3; ; digits++ {
		if x, y := significant(a, digits), significant(b, digits); x != y || !differ || digits == 17 {
			return x, y
		}
	}
}
