package results

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/thaw/thaw/internal/durations"
)

// AssumptionsNote begins the note in which a simulated run gives its times.
const AssumptionsNote = "Simulated start-up: "

// differences lists what rules out ratios between a run and the baseline's. It is nil if nothing does.
func differences(run, base Run) []string {
	var list []string
	differ := func(what string, own, other any) {
		if own != other {
			list = append(list, fmt.Sprintf("%s (%v vs %v)", what, own, other))
		}
	}
	length := func(seconds float64) string { return durations.Format(time.Duration(seconds * float64(time.Second))) }
	own, other := run.Scenario, base.Scenario
	differ("scenario", own.Name, other.Name)
	differ("trace", run.traceName(), base.traceName())
	differ("platform", run.platform(), base.platform())
	differ("seed", run.Seed, base.Seed)
	differ("scored time", length(own.ScoredSeconds), length(other.ScoredSeconds))
	differ("history", length(own.HistorySeconds), length(other.HistorySeconds))
	differ("SLO", length(own.SLOSeconds), length(other.SLOSeconds))
	differ("--quick", own.Quick, other.Quick)
	differ("repeats", max(len(run.Repeats), 1), max(len(base.Repeats), 1))
	// Any of those would explain the finer differences.
	switch {
	case list != nil:
		return list
	case run.Runtime != nil && base.Runtime != nil && !slices.Equal(run.Runtime.Unenforced, base.Runtime.Unenforced):
		return []string{"what the runtime enforced"}
	case !sameSettings(run.ScenarioText, base.ScenarioText):
		return []string{"the scenario's settings"}
	case run.assumptions() != base.assumptions():
		return []string{"the simulator's settings"}
	}
	return trafficDifferences(run.Arms, base.Arms)
}

func (r Run) traceName() string {
	if r.Trace == nil {
		return "none"
	}
	return r.Trace.Name
}

func (r Run) platform() string {
	switch {
	case r.Mode == Simulated:
		return "simulated"
	case r.Runtime == nil:
		return "live"
	}
	return "live on " + r.Runtime.Name
}

func (r Run) assumptions() string {
	if i := slices.IndexFunc(r.Notes, func(note string) bool { return strings.HasPrefix(note, AssumptionsNote) }); i >= 0 {
		return r.Notes[i]
	}
	return ""
}

// sameSettings overlooks comments, layout, and the keys that change no figure. A text that is lost decides nothing.
func sameSettings(first, second []byte) bool {
	var settings [2]map[string]any
	for i, text := range [][]byte{first, second} {
		if yaml.Unmarshal(text, &settings[i]) != nil || settings[i] == nil {
			return true
		}
		for _, key := range []string{"description", "policies", "thresholds"} {
			delete(settings[i], key)
		}
	}
	return reflect.DeepEqual(settings[0], settings[1])
}

// trafficDifferences compares what the first complete arm of each run was given.
func trafficDifferences(arms, baseArms []Arm) []string {
	complete := func(a Arm) bool { return a.Complete }
	i, j := slices.IndexFunc(arms, complete), slices.IndexFunc(baseArms, complete)
	if i < 0 || j < 0 {
		return nil
	}
	own, base := arms[i].Functions, baseArms[j].Functions
	if len(own) != len(base) {
		return []string{fmt.Sprintf("the number of functions (%d vs %d)", len(own), len(base))}
	}
	byName := make(map[string]*Function, len(base))
	for f := range base {
		byName[base[f].Name] = &base[f]
	}
	for _, f := range own {
		switch other := byName[f.Name]; {
		case other == nil:
			return []string{"the functions (the baseline has no " + f.Name + ")"}
		case f.Requests != other.Requests:
			return []string{fmt.Sprintf("the requests to %s (%d vs %d)", f.Name, f.Requests, other.Requests)}
		case f.Image != other.Image || !reflect.DeepEqual(f.Limits, other.Limits):
			return []string{"the image or limits of " + f.Name}
		}
	}
	return nil
}

// cautions are the differences that leave a comparison standing, but that its reader should know of.
func cautions(run, base Run) []string {
	var notes []string
	if run.Version != base.Version {
		notes = append(notes, fmt.Sprintf("It was made by Thaw %s, and the baseline by %s.", run.Version, base.Version))
	}
	if run.Mode == Simulated || base.Mode == Simulated {
		return notes
	}
	if run.Mode != base.Mode {
		notes = append(notes, "Of it and the baseline, one skipped idle time and the other ran in real time.")
	}
	if run.Machine != base.Machine {
		notes = append(notes, "It ran on another machine than the baseline, so their latencies may differ for that reason alone.")
	}
	return notes
}
