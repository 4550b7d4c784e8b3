package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

const bestRule = "The best policy is the one with the fewest cold starts, and then the least idle memory, among those that need " +
	"no more idle memory than the baseline and fail no more requests, to within 1% of all. A bound is never chosen."

// candidate is an arm, or another setting of its policy.
type candidate struct {
	results.Arm
	// from is the arm's index.
	from int
	// swept is set if only a sweep played it.
	swept bool
}

// choice is what came of bestRule.
type choice struct {
	// ranked is empty if there is no baseline to go by. It begins with the baseline unless that was beaten.
	ranked []candidate
	// rivals counts the policies and settings that were set against the baseline.
	rivals int
	beaten bool
}

func choose(arms []arm, curves []curve) choice {
	if len(arms) == 0 || !arms[0].Complete || arms[0].Bound {
		return choice{}
	}
	baseline := candidate{Arm: arms[0].Arm}
	rivals := candidates(arms, curves)[1:]
	c := choice{rivals: len(rivals)}
	c.ranked = slices.DeleteFunc(rivals, func(r candidate) bool {
		colder, dearer := compare(r.ColdStarts, baseline.ColdStarts), compare(r.IdleGBSeconds, baseline.IdleGBSeconds)
		return colder > 0 || dearer > 0 || colder+dearer == 0 || lostShare(r.Measures) > lostShare(baseline.Measures)+unlikeShare
	})
	slices.SortStableFunc(c.ranked, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.ColdStarts, b.ColdStarts), cmp.Compare(a.IdleGBSeconds, b.IdleGBSeconds))
	})
	if c.beaten = len(c.ranked) > 0; !c.beaten {
		c.ranked = []candidate{baseline}
	}
	return c
}

// candidates has the arms first, so that one wins a tie with a setting that nobody asked for.
func candidates(arms []arm, curves []curve) []candidate {
	var list []candidate
	for i, a := range arms {
		if a.comparable() && !a.Bound {
			list = append(list, candidate{Arm: a.Arm, from: i})
		}
	}
	for _, c := range curves {
		for _, p := range c.Points {
			if !c.arm.Bound && !slices.ContainsFunc(list, func(other candidate) bool { return other.Policy == p.Policy }) {
				list = append(list, candidate{Arm: results.Arm{Policy: p.Policy, Emulated: c.arm.Emulated, Measures: p.Measures}, from: c.index, swept: true})
			}
		}
	}
	return list
}

func named(a results.Arm) string {
	if a.Emulated {
		return "the emulated " + a.Policy
	}
	return a.Policy
}

// headline is the verdict on the whole run.
func headline(s results.Summary, arms []arm, best choice) string {
	switch {
	case len(arms) == 0:
		return "No verdict: nothing was measured."
	case !arms[0].Complete:
		return "No verdict: the baseline did not run to the end."
	case arms[0].Bound:
		return "No verdict: the baseline is a bound, which cannot be run."
	case best.rivals == 0 && slices.ContainsFunc(s.Arms, isUnlike):
		return "No verdict: these runs are not comparable, so their figures stand side by side without ratios."
	}
	base := arms[0].Arm
	var text, after string
	switch winner := best.ranked[0]; {
	case best.rivals == 0:
		text, after = fmt.Sprintf("%s had %s for %s GiB·s of idle memory, with no other policy to compare",
			named(base), plain.Plural(base.ColdStarts, "cold start"), number(base.IdleGBSeconds)), " "+losses(base.Measures)
	case !best.beaten:
		text, after = "no policy beat "+named(base)+": none did better on cold starts or idle memory without doing worse on the other or failing more", " "+losses(base.Measures)
	default:
		cold, idle := changes(winner.Measures, base.Measures)
		text = fmt.Sprintf("%s did best against %s, with %s and %s", named(winner.Arm), named(base), cold, idle)
		after = doubt(winner.Arm, base) + " " + unlikeNote(winner.Measures, base.Measures) + harms(winner.Measures, base.Measures)
		if winner.swept {
			text += fmt.Sprintf(", out of %d settings tried", best.rivals)
		}
	}
	return strings.Join(strings.Fields(circumstances(s)+", "+text+"."+after), " ")
}

// circumstances begin the headline, so that it cannot be quoted without them.
func circumstances(s results.Summary) string {
	text := "In a live run"
	switch {
	case s.Mode == results.Simulated:
		text = "In simulation"
	case s.Scenario.Quick:
		text = "In a quick live run"
	case len(s.Runs) > 1 || len(s.Repeats) > 1:
		text = "In live runs"
	}
	if synthetic(s) {
		text += " on a synthetic trace"
	}
	return text
}
