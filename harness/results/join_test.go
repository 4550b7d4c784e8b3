package results_test

import (
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/results"
)

func releasedRun(t *testing.T) results.Run {
	run, err := results.ReadRun(released)
	must(t, err)
	return run
}

func TestARunThatDiffersIsNotComparable(t *testing.T) {
	for want, change := range map[string]func(*results.Run){
		"scenario (other vs":        func(r *results.Run) { r.Scenario.Name = "other" },
		"seed (99 vs":               func(r *results.Run) { r.Seed = 99 },
		"scored time (1s vs":        func(r *results.Run) { r.Scenario.ScoredSeconds = 1 },
		"history (1s vs":            func(r *results.Run) { r.Scenario.HistorySeconds = 1 },
		"SLO (9s vs":                func(r *results.Run) { r.Scenario.SLOSeconds = 9 },
		"--quick":                   func(r *results.Run) { r.Scenario.Quick = !r.Scenario.Quick },
		"platform (simulated vs":    func(r *results.Run) { r.Mode = results.Simulated },
		"platform (live on faasd":   func(r *results.Run) { r.Runtime.Name = "faasd" },
		"what the runtime enforced": func(r *results.Run) { r.Runtime.Unenforced = []string{"anything"} },
		"trace (week.csv vs none)":  func(r *results.Run) { r.Trace = &results.Trace{Name: "week.csv"} },
		"repeats (2 vs 1)":          func(r *results.Run) { r.Repeats = make([]results.Repeat, 2) },
		"the scenario's settings":   func(r *results.Run) { r.ScenarioText = append(r.ScenarioText, "\nanother: 1\n"...) },
		"the simulator's settings":  func(r *results.Run) { r.Notes = []string{results.AssumptionsNote + "2s."} },
		"the number of functions":   func(r *results.Run) { r.Arms[0].Functions = nil },
		"the baseline has no other": func(r *results.Run) { r.Arms[0].Functions[0].Name = "other" },
		"the requests to":           func(r *results.Run) { r.Arms[0].Functions[0].Requests++ },
		"the image or limits":       func(r *results.Run) { r.Arms[0].Functions[0].Image = "other" },
	} {
		other := releasedRun(t)
		change(&other)
		for _, arm := range results.Join([]results.Run{releasedRun(t), other}).Arms {
			if got := strings.Join(arm.Unlike, ", "); strings.Contains(got, want) != (arm.Run == 2) {
				t.Errorf("want %q of run 2 alone; run %d has %q", want, arm.Run, got)
			}
		}
	}
}

func TestWhatChangesNoFigureLeavesRunsComparable(t *testing.T) {
	first, second := releasedRun(t), releasedRun(t)
	first.ScenarioText, second.ScenarioText = []byte("slo: 1s\npolicies: [platform]\n"), []byte("# Again\n{policies: [thaw], slo: 1s}\n")
	second.Version, second.Complete, second.Arms = "v9", false, second.Arms[1:]
	joined := results.Join([]results.Run{first, second})
	last := joined.Arms[len(joined.Arms)-1]
	if len(joined.Arms) != 3 || last.Unlike != nil || joined.Complete || joined.Checks != nil || !strings.Contains(strings.Join(joined.Notes, " "), "Run 2: It was made by Thaw v9") {
		t.Errorf("got %d arms, the last differing in %q, and notes %q", len(joined.Arms), last.Unlike, joined.Notes)
	}
}

func TestAPolicyThatAnotherRunPlayedIsNoLongerListedAsNotRun(t *testing.T) {
	first, second := releasedRun(t), releasedRun(t)
	first.Arms, second.Arms = first.Arms[:1], second.Arms[1:]
	first.NotRun = []results.NotRun{{Policy: second.Arms[0].Policy}, {Policy: "neither"}}
	if got := results.Join([]results.Run{first, second}).NotRun; len(got) != 1 || got[0].Policy != "neither" {
		t.Errorf("got %+v", got)
	}
}

func TestAnImpossibleSummaryIsRefused(t *testing.T) {
	dir := edited(t, "summary.json", func(text string) string {
		return strings.Replace(text, `"cold_starts": `, `"cold_starts": -1, "was": `, 1)
	})
	if _, err := results.ReadRun(dir); err == nil || !strings.Contains(err.Error(), `summary.json: a measure of "openfaas-rps" is out of range`) {
		t.Errorf("got %v", err)
	}
}
