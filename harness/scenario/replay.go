package scenario

import (
	"fmt"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/yamlfile"
)

// Replay says that a scenario's calls come from a trace.
type Replay struct {
	// Window is how much is scored, or zero to have that chosen.
	Window time.Duration
	// HistoryGiven is false if the history too is to be chosen, to suit the trace.
	HistoryGiven bool
}

// ForTrace is the scenario of a trace that is simulated whole, under the given policies.
func ForTrace(traceName string, policies []string) (*Scenario, error) {
	source := fmt.Sprintf("arrivals: {pattern: trace}\nhistory: 0s\npolicies: [%s]\n", strings.Join(policies, ", "))
	return parse(&Scenario{File: strings.TrimSuffix(traceName, ".gz")}, []byte(source))
}

// UseTrace gives up the scenario's own arrivals for a trace's, and with them its history and description.
func (s *Scenario) UseTrace() {
	if s.Replay != nil {
		return
	}
	s.Replay, s.shared, s.History, s.Description = &Replay{}, nil, 0, ""
	for i := range s.Functions {
		s.Functions[i].own = nil
	}
}

// SetHistory replaces the file's.
func (s *Scenario) SetHistory(history time.Duration) error {
	if history < 0 || history > maxLength || history%time.Second != 0 {
		return fmt.Errorf("the history must be whole seconds from 0s to %s, not %s", durations.Format(maxLength), history)
	}
	if s.History = history; s.Replay != nil {
		s.Replay.HistoryGiven = true
	}
	file := &yamlfile.File{Name: s.File}
	s.checkTraffic(file)
	return file.Err()
}

// readReplay takes the pattern trace out of the arrivals, since it generates none.
func (s *Scenario) readReplay(file *yamlfile.File, historyGiven bool) {
	for _, function := range s.Functions {
		if own := function.own; own != nil && (own.pattern == traced || s.shared != nil && s.shared.pattern == traced) {
			file.Failf(own.line, "a trace gives every function its calls: put the pattern trace in the scenario's arrivals, and give no function its own")
		}
	}
	if s.shared != nil && s.shared.pattern == traced {
		s.Replay, s.shared = &Replay{Window: s.shared.duration, HistoryGiven: historyGiven}, nil
	}
}
