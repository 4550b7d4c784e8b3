package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

const (
	// unlikeShare of the requests is the most by which two arms' failures may differ and still compare.
	unlikeShare = 0.01
	// A count is a harm past materialRatio to the baseline's.
	materialRatio = 1.01
	// Total wait is one at muchLongerRatio, if that adds muchLongerSeconds.
	muchLongerRatio, muchLongerSeconds = 1.5, 1
)

// verdicts say in words how each arm did against the baseline.
func verdicts(arms []arm) []entry {
	var list []entry
	for i, a := range arms {
		switch {
		case i == 0:
			if text := losses(a.Measures); text != "" && a.Complete {
				list = append(list, entry{a.name, text})
			}
		case a.Unlike != nil:
			list = append(list, entry{a.name, fmt.Sprintf("Not compared: it is from run %d.", a.Run)})
		case !a.started():
			list = append(list, entry{a.name, "Not compared: it measured nothing."})
		case !a.Complete:
			list = append(list, entry{a.name, "Not compared: it did not run to the end."})
		case !arms[0].Complete:
			list = append(list, entry{a.name, "Not compared: the baseline did not run to the end."})
		case a.Bound:
			list = append(list, entry{a.name, unlikeNote(a.Measures, arms[0].Measures) + bound(a.Measures, arms[0].Measures) + harms(a.Measures, arms[0].Measures)})
		default:
			list = append(list, entry{a.name, trade(a.Measures, arms[0].Measures) + doubt(a.Arm, arms[0].Arm) + harms(a.Measures, arms[0].Measures)})
		}
	}
	return list
}

func losses(m measure.Measures) string {
	if m.Failed+m.Unsent == 0 {
		return ""
	}
	return fmt.Sprintf("%s of its %s failed or went unsent.", plain.Count(m.Failed+m.Unsent), plain.Plural(m.Requests, "request"))
}

func lostShare(m measure.Measures) float64 {
	return float64(m.Failed+m.Unsent) / float64(max(m.Requests, 1))
}

// doubt is empty unless a difference that the verdict names could be chance. One run can tell that only of its counts.
func doubt(a, base results.Arm) string {
	wavers := func(c column) bool {
		ratio, repeated := a.Ratios[c.measure]
		return repeated && !ratio.Differs
	}
	var unsure []string
	if compare(a.ColdStarts, base.ColdStarts) != 0 && (wavers(coldStarts) || !results.EnoughColdStarts(a.Measures, base.Measures)) {
		unsure = append(unsure, "cold starts")
	}
	if compare(a.IdleGBSeconds, base.IdleGBSeconds) != 0 && wavers(idleMemory) {
		unsure = append(unsure, "idle memory")
	}
	if unsure == nil {
		return ""
	}
	return " The difference in " + strings.Join(unsure, " and in ") + " is too small to trust."
}

// bound claims no factor, since nobody can have it.
func bound(m, base measure.Measures) string {
	return fmt.Sprintf("A bound, not a choice: knowing the future, it has %s (vs %s) and %s.",
		plain.Plural(m.ColdStarts, "cold start"), plain.Count(base.ColdStarts), idleChange(m.IdleGBSeconds, base.IdleGBSeconds))
}

// unlikeNote is empty unless the two arms served such different shares of their requests that their costs
// do not compare: a request that fails may need neither a start nor memory.
func unlikeNote(m, base measure.Measures) string {
	if math.Abs(lostShare(m)-lostShare(base)) <= unlikeShare {
		return ""
	}
	return fmt.Sprintf("Not like for like: %s%% of its requests failed or went unsent, and %s%% of the baseline's. ",
		number(100*lostShare(m)), number(100*lostShare(base)))
}

// compare is zero for figures whose ratio a table shows as 1.00×.
func compare[N int64 | float64](own, base N) int {
	if own > 0 && base > 0 && ratio(float64(own)/float64(base)) == ratio(1) {
		return 0
	}
	return cmp.Compare(own, base)
}

// changes are the two halves of a verdict.
func changes(m, base measure.Measures) (cold, idle string) {
	mayClaim := unlikeNote(m, base) == "" && m.IdleGBSeconds <= base.IdleGBSeconds
	cold = fmt.Sprintf("%s (%s vs %s)", coldChange(m.ColdStarts, base.ColdStarts, mayClaim), plain.Count(m.ColdStarts), plain.Count(base.ColdStarts))
	return cold, idleChange(m.IdleGBSeconds, base.IdleGBSeconds)
}

func trade(m, base measure.Measures) string {
	caveat := unlikeNote(m, base)
	cold, idle := changes(m, base)
	switch colder, dearer := compare(m.ColdStarts, base.ColdStarts), compare(m.IdleGBSeconds, base.IdleGBSeconds); {
	case caveat != "":
		return caveat + "It has " + cold + " and " + idle + "."
	case colder*dearer < 0:
		return "A trade: " + cold + ", but " + idle + "."
	case colder > 0 || dearer > 0:
		return "Worse: " + cold + " and " + idle + "."
	}
	return strings.ToUpper(cold[:1]) + cold[1:] + " and " + idle + "."
}

// coldChange rounds the N of "N× fewer" down.
func coldChange(cold, base int64, mayClaim bool) string {
	const worthAFactor = 1.1
	switch {
	case cold == base:
		return "the same cold starts"
	case compare(cold, base) == 0:
		return "about the same cold starts"
	case cold > base && base > 0 && float64(cold)/float64(base) >= worthAFactor:
		return decimal(float64(cold)/float64(base), 1) + "× as many cold starts"
	case cold > base:
		return "more cold starts"
	case cold == 0:
		return "no cold starts"
	case mayClaim && float64(base)/float64(cold) >= worthAFactor:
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
	case compare(idle, base) == 0:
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
	more := func(own, base int64) bool { return float64(own) > materialRatio*float64(base) }
	note(m.Failed > 0, "Failed requests", m.Failed, base.Failed)
	note(m.Unsent > 0, "Unsent requests", m.Unsent, base.Unsent)
	note(more(m.ColdEvents, base.ColdEvents) && compare(m.ColdStarts, base.ColdStarts) <= 0, "More cold events", m.ColdEvents, base.ColdEvents)
	note(more(m.SLOViolations, base.SLOViolations), "More SLO misses", m.SLOViolations, base.SLOViolations)
	if m.WaitSeconds >= max(muchLongerRatio*base.WaitSeconds, base.WaitSeconds+muchLongerSeconds) {
		parts = append(parts, fmt.Sprintf("Much longer total wait: %s vs %s seconds.", number(m.WaitSeconds), number(base.WaitSeconds)))
	}
	return strings.Join(append([]string{""}, parts...), " ")
}
