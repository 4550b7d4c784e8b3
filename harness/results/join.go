package results

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Run is a stored run.
type Run struct {
	Summary
	Dir string
	// ScenarioText is nil if the folder has none.
	ScenarioText []byte
}

// Source is a run that was joined with others.
type Source struct {
	// Name is its folder's, without the path to it.
	Name      string    `json:"name"`
	Scenario  string    `json:"scenario"`
	Mode      Mode      `json:"mode"`
	Seed      uint64    `json:"seed"`
	Started   time.Time `json:"started"`
	Quick     bool      `json:"quick,omitempty"`
	Synthetic bool      `json:"synthetic,omitempty"`
}

// ReadRun reads the run in dir, and refuses one whose figures no run could have given.
func ReadRun(dir string) (Run, error) {
	summary, err := ReadSummary(dir)
	if err != nil {
		return Run{}, err
	}
	if err := summary.validate(); err != nil {
		return Run{}, fmt.Errorf("%s: %w", filepath.Join(dir, summaryFile), err)
	}
	// Without its text, a scenario is still known by what the summary says of it.
	text, _ := os.ReadFile(filepath.Join(dir, scenarioFile))
	return Run{Summary: summary, Dir: dir, ScenarioText: text}, nil
}

func (r Run) source() Source {
	// Without a working folder, the name is that of the path as given.
	absolute, _ := filepath.Abs(r.Dir)
	return Source{
		Name: filepath.Base(absolute), Scenario: r.Scenario.Name, Mode: r.Mode, Seed: r.Seed, Started: r.Started,
		Quick: r.Scenario.Quick, Synthetic: r.Trace != nil && r.Trace.Synthetic,
	}
}

// Join makes one comparison of the runs' arms, in their order. The first run describes it, and gives the baseline.
func Join(runs []Run) Summary {
	joined := runs[0].Summary
	if len(runs) == 1 {
		joined.Runs = []Source{runs[0].source()}
		return joined
	}
	// Thresholds and resamples belong to a run's own baseline.
	joined.Arms, joined.NotRun, joined.Checks, joined.Frontier, joined.Bootstrap = nil, nil, nil, nil, nil
	joined.Notes = joinNotes(runs)
	for i, run := range runs {
		joined.Runs, joined.NotRun = append(joined.Runs, run.source()), append(joined.NotRun, run.NotRun...)
		if !run.Complete && joined.Complete {
			joined.Complete, joined.Stopped = false, fmt.Sprintf("run %d did not reach its end", i+1)
		}
		unlike := differences(run, runs[0])
		for a, arm := range run.Arms {
			arm.Run, arm.Unlike = i+1, unlike
			curve := Curve{Policy: arm.Policy, Points: []Point{}}
			if a < len(run.Frontier) && unlike == nil {
				curve.Key, curve.Points = run.Frontier[a].Key, run.Frontier[a].Points
			}
			joined.Arms, joined.Frontier = append(joined.Arms, arm), append(joined.Frontier, curve)
		}
	}
	joined.NotRun = slices.DeleteFunc(joined.NotRun, func(left NotRun) bool {
		return slices.ContainsFunc(joined.Arms, func(arm Arm) bool { return arm.Policy == left.Policy })
	})
	SetRatios(joined.Arms)
	if slices.ContainsFunc(joined.Frontier, func(c Curve) bool { return len(c.Points) > 0 }) && joined.Arms[0].Complete {
		Compare(joined.Frontier, joined.Arms)
	} else {
		joined.Frontier = nil
	}
	return joined
}

// joinNotes says whose each note is, unless it is every run's.
func joinNotes(runs []Run) []string {
	var notes []string
	if runs[0].Mode != Simulated {
		notes = append(notes, "The runs took place at different times, so whatever else changed between them is in the comparison too.")
	}
	for i, run := range runs {
		for _, note := range slices.Concat(run.Notes, cautions(run, runs[0])) {
			if slices.ContainsFunc(runs, func(other Run) bool { return !slices.Contains(other.Notes, note) }) {
				notes = append(notes, fmt.Sprintf("Run %d: %s", i+1, note))
			} else if i == 0 {
				notes = append(notes, note)
			}
		}
	}
	return notes
}
