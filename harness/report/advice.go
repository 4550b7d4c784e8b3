package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/agentd/policy/passive"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

// writeAdvice ends a report with the command that runs the best policy.
func writeAdvice(page document, s results.Summary, best choice) {
	if len(best.ranked) == 0 || best.rivals == 0 && len(s.Arms) > 1 {
		return
	}
	winner := best.ranked[0]
	page.heading(2, "Run the best policy")
	page.paragraph(bestRule)
	if kindName(winner.Policy) == passive.Kind.Name {
		page.paragraph("That is the installation's own autoscaler, so this run gives no reason to hand scaling to agentd.")
		return
	}
	page.paragraph(strings.Join(reservations(s, best), " "))
	writeCommand(page, winner.Policy)
}

func kindName(spec string) string {
	name, _, _ := strings.Cut(spec, ":")
	return name
}

func reservations(s results.Summary, best choice) []string {
	winner := best.ranked[0]
	var list []string
	switch {
	case best.rivals == 0:
		list = append(list, "Only "+winner.Policy+" was run.")
	case !best.beaten:
		list = append(list, "That is the baseline, "+winner.Policy+".")
	default:
		list = append(list, "That is "+winner.Policy+"."+doubt(winner.Arm, s.Arms[0]))
	}
	if i := slices.IndexFunc(best.ranked, func(c candidate) bool { return c.from != winner.from }); i > 0 {
		if next := best.ranked[i]; !results.EnoughColdStarts(winner.Measures, next.Measures) {
			list = append(list, fmt.Sprintf("On cold starts, %s is too close to tell from it (%s vs %s).",
				next.Policy, plain.Count(next.ColdStarts), plain.Count(winner.ColdStarts)))
		}
	}
	if winner.swept {
		list = append(list, fmt.Sprintf("It was picked from %d settings on this same traffic, so expect less of it on other days.", best.rivals))
	}
	if winner.Emulated {
		list = append(list, "agentd would run Thaw's emulation, not the original.")
	}
	if s.Mode == results.Simulated {
		list = append(list, confirmation(s.Arms[0].Policy, winner.Policy))
	} else if len(s.Repeats) < 2 {
		list = append(list, "This is one run of each policy; --repeat gives the ratios confidence intervals.")
	}
	return list
}

// confirmation names the policies, since a scenario's own need not include the setting that won.
func confirmation(baseline, winner string) string {
	flags := "--policy " + quoted(baseline)
	if winner != baseline {
		flags += " --policy " + quoted(winner)
	}
	return "Confirm it live by giving 'thaw eval' " + flags + "."
}

func writeCommand(page document, spec string) {
	line := "agentd --gateway http://127.0.0.1:8080 --metrics http://127.0.0.1:8082 --policy " + quoted(spec)
	text := "Put in your gateway's addresses, and label each function to scale with thaw.manage=true. Add --dry-run to see first what it would save. " +
		"A policy that learns starts from nothing, unless --prometheus gives it your history."
	kinds := catalog.With()
	if i := slices.IndexFunc(kinds, func(k policy.Kind) bool { return k.Name == kindName(spec) }); i < 0 {
		text += " The policy is not built in, so it needs an agentd that was built with it."
	} else if kinds[i].Needs.Resizing {
		line += " --stack stack.yml"
	}
	page.paragraph(text)
	page.command(line)
}

var safeInShell = regexp.MustCompile(`^\w[\w:=,./+-]*$`)

// quoted is text as one word of a POSIX shell.
func quoted(text string) string {
	if safeInShell.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
