package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

var (
	armName         = regexp.MustCompile(`^\d+-`)
	invocationsName = regexp.MustCompile(`^invocations\.csv(\.gz)?$`)
	// otherRecordsName knows an arm's files when its folder has been taken out of the run's.
	otherRecordsName = regexp.MustCompile(`^(requests\.jsonl|(replicas|usage|timeline)\.csv)(\.gz)?$`)
)

// run is what came of reading a folder's summary.
type run struct {
	results.Summary
	err error
}

func (r *reader) runIn(folder string) *run {
	if r.runs[folder] == nil {
		summary, err := results.ReadSummary(folder)
		summary.Arms, summary.Frontier = nil, nil
		r.runs[folder] = &run{summary, err}
	}
	return r.runs[folder]
}

// runOfArm is nil unless the folder is an arm's, and lies beside a summary.
func (r *reader) runOfArm(folder string) *run {
	if !armName.MatchString(filepath.Base(folder)) {
		return nil
	}
	if run := r.runIn(filepath.Dir(folder)); !errors.Is(run.err, fs.ErrNotExist) {
		return run
	}
	return nil
}

// isRunsOtherFile is true of all in a run's folder but its arms' invocations. A table that someone saved there
// most likely repeats them.
func (r *reader) isRunsOtherFile(absolute string) bool {
	folder, name := filepath.Dir(absolute), filepath.Base(absolute)
	if base := filepath.Base(folder); base == results.TablesFolder || base == results.ChartsFolder {
		// A report's tables and charts are one level down.
		folder = filepath.Dir(folder)
	}
	return !invocationsName.MatchString(name) && (otherRecordsName.MatchString(name) || r.runIn(folder).err == nil || r.runOfArm(folder) != nil)
}

// noteRun passes on what the summary says of a file's records, if it is an arm's.
func (r *reader) noteRun(absolute string) error {
	run := r.runOfArm(filepath.Dir(absolute))
	if run == nil {
		return nil
	}
	if run.Runtime != nil {
		limits := slices.DeleteFunc(slices.Clone(run.Runtime.Unenforced), func(s string) bool { return !strings.HasSuffix(s, " limits") })
		if len(limits) > 0 {
			r.note("The %s runtime did not enforce %s: use is relative to limits that did not bind, and latency does not depend on them.",
				plain.Printable(run.Runtime.Name), plain.Printable(strings.Join(limits, " or ")))
		}
	}
	if run.Trace != nil && run.Trace.Synthetic {
		r.note("A run's calls came from a synthetic trace.")
	}
	if run.Trace != nil && run.Trace.Credit != "" {
		r.note("A run's calls came from %s.", plain.Printable(run.Trace.Credit))
	}
	return run.err
}

// whyNoRecords is nil unless the folder is a run's or an arm's.
func (r *reader) whyNoRecords(path, absolute string) error {
	run := r.runOfArm(absolute)
	if run == nil {
		run = r.runIn(absolute)
	}
	switch {
	case errors.Is(run.err, fs.ErrNotExist):
		return nil
	case run.err != nil:
		return run.err
	case run.Mode == results.Simulated:
		return fmt.Errorf("%s is from a simulated run: %s", path, liveOnly)
	}
	return fmt.Errorf("%s has no invocations.csv: the run stopped before it stored one, or the file was removed", path)
}
