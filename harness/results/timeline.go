package results

import (
	"io"
	"path/filepath"
	"strconv"
	"time"

	"github.com/thaw/thaw/internal/plain"
)

// Timeline is a simulated arm's scored period, thinned to sums over bins of one width.
type Timeline struct {
	Width     time.Duration
	Functions []string
	// Bins is indexed by function, then by bin from the start of scoring.
	Bins [][]TimelineBin
}

// TimelineBin is what one function did in one bin.
type TimelineBin struct {
	Requests, ColdStarts int64
	ReplicaSeconds       float64
}

var timelineColumns = []string{"from_seconds", "to_seconds", "function_name", "requests", "cold_starts", "replica_seconds"}

// WriteTimeline stores the timeline of Summary.Arms[index] in its subfolder, and returns that folder's name.
func (f *Folder) WriteTimeline(index int, policy string, t Timeline) (subfolder string, err error) {
	if subfolder, err = f.armFolder(index, policy); err != nil {
		return "", err
	}
	return subfolder, f.write(filepath.Join(subfolder, "timeline.csv"), func(w io.Writer) error {
		return writeCSV(w, timelineColumns, t.rows)
	})
}

func (t Timeline) rows(yield func([]string) bool) {
	var row []string
	// Every function has the same edges, so each is formatted once.
	var edges []string
	for function, bins := range t.Bins {
		for len(edges) <= len(bins) {
			edges = append(edges, secondsCell(time.Duration(len(edges))*t.Width))
		}
		name := plain.Cell(t.Functions[function])
		for i, bin := range bins {
			if bin == (TimelineBin{}) {
				continue
			}
			row = append(row[:0], edges[i], edges[i+1], name,
				strconv.FormatInt(bin.Requests, 10), strconv.FormatInt(bin.ColdStarts, 10), exactCell(bin.ReplicaSeconds))
			if !yield(row) {
				return
			}
		}
	}
}
