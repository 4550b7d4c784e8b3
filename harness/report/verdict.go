package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/internal/plain"
)

// verdicts say in words how each arm did against the baseline.
func verdicts(arms []arm) []entry {
	var list []entry
	for i, a := range arms {
		switch {
		case i == 0:
			if lost := a.Failed + a.Unsent; lost > 0 && a.Complete {
				list = append(list, entry{a.name, fmt.Sprintf("%s of its %s failed or went unsent.", plain.Count(lost), plain.Plural(a.Requests, "request"))})
			}
		case !a.started():
			list = append(list, entry{a.name, "Not compared: it measured nothing."})
		case !a.Complete:
			list = append(list, entry{a.name, "Not compared: it did not run to the end."})
		case !arms[0].Complete:
			list = append(list, entry{a.name, "Not compared: the baseline did not run to the end."})
		case a.Bound:
			list = append(list, entry{a.name, bound(a.Measures, arms[0].Measures) + harms(a.Measures, arms[0].Measures)})
		default:
			list = append(list, entry{a.name, trade(a.Measures, arms[0].Measures) + harms(a.Measures, arms[0].Measures)})
		}
	}
	return list
}

// bound claims no factor, since nobody can have it.
func bound(m, base measure.Measures) string {
	return fmt.Sprintf("A bound, not a choice: knowing the future, it has %s (vs %s) and %s.",
		plain.Plural(m.ColdStarts, "cold start"), plain.Count(base.ColdStarts), idleChange(m.IdleGBSeconds, base.IdleGBSeconds))
}

func trade(m, base measure.Measures) string {
	colder, warmer := m.ColdStarts > base.ColdStarts, m.ColdStarts < base.ColdStarts
	dearer, cheaper := m.IdleGBSeconds > base.IdleGBSeconds, m.IdleGBSeconds < base.IdleGBSeconds
	cold := fmt.Sprintf("%s (%s vs %s)", coldChange(m.ColdStarts, base.ColdStarts, dearer), plain.Count(m.ColdStarts), plain.Count(base.ColdStarts))
	idle := idleChange(m.IdleGBSeconds, base.IdleGBSeconds)
	switch {
	case warmer && dearer, colder && cheaper:
		return "A trade: " + cold + ", but " + idle + "."
	case colder || dearer:
		return "Worse: " + cold + " and " + idle + "."
	}
	return strings.ToUpper(cold[:1]) + cold[1:] + " and " + idle + "."
}

// coldChange claims "N× fewer" only where that did not cost more idle memory, and rounds N down.
func coldChange(cold, base int64, dearer bool) string {
	const worthAFactor = 1.1
	switch {
	case cold == base:
		return "the same cold starts"
	case cold > base && base > 0 && float64(cold)/float64(base) >= worthAFactor:
		return decimal(float64(cold)/float64(base), 1) + "× as many cold starts"
	case cold > base:
		return "more cold starts"
	case cold == 0:
		return "no cold starts"
	case !dearer && float64(base)/float64(cold) >= worthAFactor:
		return decimal(float64(base*10/cold)/10, 1) + "× fewer cold starts"
	}
	return "fewer cold starts"
}

func idleChange(idle, base float64) string {
	direction := "less"
	if idle > base {
		direction = "more"
	}
	switch percent := math.Abs(idle-base) * 100 / base; {
	case idle == base:
		return "the same idle memory"
	case idle == 0 || base == 0:
		return fmt.Sprintf("%s idle memory (%s vs %s GiB·s)", direction, number(idle), number(base))
	case percent < 1:
		return "under 1% " + direction + " idle memory"
	case idle >= 2*base:
		return decimal(idle/base, 1) + "× the idle memory"
	case idle < base:
		return fmt.Sprintf("%.0f%% less idle memory", math.Floor(percent))
	default:
		return fmt.Sprintf("%.0f%% more idle memory", percent)
	}
}

// harms names what the callers lost, which the two headline measures could hide.
func harms(m, base measure.Measures) string {
	var parts []string
	note := func(show bool, what string, own, base int64) {
		if show {
			parts = append(parts, fmt.Sprintf("%s: %s vs %s.", what, plain.Count(own), plain.Count(base)))
		}
	}
	note(m.Failed > 0, "Failed requests", m.Failed, base.Failed)
	note(m.Unsent > 0, "Unsent requests", m.Unsent, base.Unsent)
	note(m.ColdEvents > base.ColdEvents && m.ColdStarts <= base.ColdStarts, "More cold events", m.ColdEvents, base.ColdEvents)
	note(m.SLOViolations > base.SLOViolations, "More SLO misses", m.SLOViolations, base.SLOViolations)
	return strings.Join(append([]string{""}, parts...), " ")
}
