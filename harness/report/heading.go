package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

var modeNames = map[results.Mode]string{
	results.Live:      "live, with idle time skipped",
	results.RealTime:  "live, in real time",
	results.Simulated: "SIMULATED",
}

const syntheticTrace = "SYNTHETIC trace"

func synthetic(s results.Summary) bool { return s.Trace != nil && s.Trace.Synthetic }

func modeName(mode results.Mode) string { return cmp.Or(modeNames[mode], string(mode)) }

func isUnlike(a results.Arm) bool { return a.Unlike != nil }

func title(s results.Summary) string {
	if slices.ContainsFunc(s.Arms, isUnlike) {
		return withWarnings(plain.Plural(len(s.Runs), "run")+" side by side", s)
	}
	text := s.Scenario.Name + ": " + modeName(s.Mode)
	if synthetic(s) {
		text += ", on a " + syntheticTrace
	}
	if s.Scenario.Quick {
		text += " (quick smoke run)"
	}
	return text
}

// withWarnings repeats the title's warnings in the heading of a table that gets copied.
func withWarnings(text string, s results.Summary) string {
	if list := warnings(s); len(list) > 0 {
		text += " (" + strings.Join(list, ", ") + ")"
	}
	return text
}

func warnings(s results.Summary) []string {
	var list []string
	warn := func(text string, ofBaseline bool, of func(results.Source) bool) {
		switch {
		case slices.ContainsFunc(s.Runs, func(run results.Source) bool { return of(run) != ofBaseline }):
			list = append(list, "in part "+text)
		case ofBaseline:
			list = append(list, text)
		}
	}
	warn(modeNames[results.Simulated], s.Mode == results.Simulated, func(run results.Source) bool { return run.Mode == results.Simulated })
	warn(syntheticTrace, synthetic(s), func(run results.Source) bool { return run.Synthetic })
	warn("quick smoke run", s.Scenario.Quick, func(run results.Source) bool { return run.Quick })
	if !s.Complete {
		list = append(list, "INCOMPLETE")
	}
	if slices.ContainsFunc(s.Arms, isUnlike) {
		list = append(list, "NOT ALL COMPARABLE")
	}
	return list
}

// incomplete is empty for a run that reached its end.
func incomplete(s results.Summary) string {
	if s.Complete {
		return ""
	}
	return "INCOMPLETE: " + cmp.Or(s.Stopped, "the run is still going, or was killed before it could say why")
}

// apart is empty unless some run is not comparable with the baseline's.
func apart(s results.Summary) string {
	var sentences []string
	for _, a := range s.Arms {
		sentence := fmt.Sprintf("Run %d is NOT COMPARABLE with the baseline's, and gets no ratios: it differs in %s.", a.Run, strings.Join(a.Unlike, ", "))
		if a.Unlike != nil && !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return strings.Join(sentences, " ")
}

// emulated names each emulated policy once, without its settings.
func emulated(arms []results.Arm) []string {
	var names []string
	for _, a := range arms {
		if name, _, _ := strings.Cut(a.Policy, ":"); a.Emulated && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func footnote(s results.Summary) string {
	parts := marksExplained(s)
	if len(s.Arms) > 1 {
		parts = append(parts, "Ratios are to the baseline; lower is better.")
	}
	return strings.Join(parts, " ")
}

func marksExplained(s results.Summary) []string {
	var parts []string
	if len(emulated(s.Arms)) > 0 {
		parts = append(parts, emulatedMark+" Emulated.")
	}
	if slices.ContainsFunc(s.Arms, func(a results.Arm) bool { return !a.Complete }) {
		parts = append(parts, incompleteMark+" Incomplete: its figures cover only the part that ran.")
	}
	if slices.ContainsFunc(s.Arms, func(a results.Arm) bool { return a.Bound }) {
		parts = append(parts, boundMark+" A bound on idle memory plus cold-cost for each cold start: it knows the future and cannot be run.")
	}
	if slices.ContainsFunc(s.Arms, isUnlike) {
		parts = append(parts, otherRunMark+" From a run that is not comparable with the baseline's.")
	}
	return parts
}
