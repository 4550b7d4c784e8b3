package results

import (
	"context"
	"errors"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/thaw/thaw/internal/plain"
)

// mostTimelineRows is about how many rows a timeline has, beside those of its Detailed functions.
const mostTimelineRows = 20_000

// Timeline is a simulated arm's scored period, thinned to sums over bins of one width.
type Timeline struct {
	Width     time.Duration
	Functions []string
	// Bins is indexed by function, then by bin from the start of scoring.
	Bins [][]TimelineBin
	// Detailed, unless it is nil, names the only functions whose bins are all stored. Others' are merged.
	Detailed []string
}

// TimelineBin is what one function did in one bin.
type TimelineBin struct {
	Requests, ColdStarts int64
	ReplicaSeconds       float64
}

// Add sums another bin into this one.
func (b *TimelineBin) Add(other TimelineBin) {
	b.Requests += other.Requests
	b.ColdStarts += other.ColdStarts
	b.ReplicaSeconds += other.ReplicaSeconds
}

// TooLarge reports whether the timeline needs Detailed to keep its file small.
func (t Timeline) TooLarge() bool { return t.binsMerged() > 1 }

func (t Timeline) binsMerged() int {
	each := max(mostTimelineRows/len(t.Bins), 1)
	return (len(t.Bins[0]) + each - 1) / each
}

var timelineColumns = []string{"from_seconds", "to_seconds", "function_name", "requests", "cold_starts", "replica_seconds"}

// WriteTimeline stores the timeline of Summary.Arms[index] in its subfolder, and returns that folder's name.
func (f *Folder) WriteTimeline(index int, policy string, t Timeline) (subfolder string, err error) {
	if subfolder, err = f.armFolder(index, policy); err != nil {
		return "", err
	}
	write := func(name string, t Timeline) error {
		return f.write(filepath.Join(subfolder, name), func(w io.Writer) error { return writeCSV(w, timelineColumns, t.rows) })
	}
	return subfolder, errors.Join(write(timelineFile, t), t.writeTotal(write))
}

// writeTotal keeps the sum over functions, where merging would lose it.
func (t Timeline) writeTotal(write func(string, Timeline) error) error {
	if t.Detailed == nil {
		return nil
	}
	total := make([]TimelineBin, len(t.Bins[0]))
	for _, bins := range t.Bins {
		for i, bin := range bins {
			total[i].Add(bin)
		}
	}
	return write(totalFile, Timeline{Width: t.Width, Functions: []string{""}, Bins: [][]TimelineBin{total}})
}

func (t Timeline) rows(yield func([]string) bool) {
	var row []string
	// Every function has the same edges, so each is formatted once.
	var edges []string
	for function, bins := range t.Bins {
		for len(edges) <= len(bins) {
			edges = append(edges, secondsCell(time.Duration(len(edges))*t.Width))
		}
		name, merged := plain.Cell(t.Functions[function]), 1
		if t.Detailed != nil && !slices.Contains(t.Detailed, t.Functions[function]) {
			merged = t.binsMerged()
		}
		for from := 0; from < len(bins); from += merged {
			to := min(from+merged, len(bins))
			var sum TimelineBin
			for _, bin := range bins[from:to] {
				sum.Add(bin)
			}
			if sum == (TimelineBin{}) {
				continue
			}
			row = append(row[:0], edges[from], edges[to], name,
				strconv.FormatInt(sum.Requests, 10), strconv.FormatInt(sum.ColdStarts, 10), exactCell(sum.ReplicaSeconds))
			if !yield(row) {
				return
			}
		}
	}
}

// TimelineRow is a row of timeline.csv.
type TimelineRow struct {
	From, To time.Duration
	Function string
	TimelineBin
}

// ReadTimeline streams timeline.csv, as ReadRequests does its file.
func ReadTimeline(ctx context.Context, dir string, arm Arm) iter.Seq2[TimelineRow, error] {
	return readTimeline(ctx, dir, arm, timelineFile)
}

// ReadTimelineTotal streams the sum over functions, which a run has only if it has Detailed functions.
func ReadTimelineTotal(ctx context.Context, dir string, arm Arm) iter.Seq2[TimelineRow, error] {
	return readTimeline(ctx, dir, arm, totalFile)
}

func readTimeline(ctx context.Context, dir string, arm Arm, name string) iter.Seq2[TimelineRow, error] {
	arm.Folder = arm.TimelineFolder
	return readCSV(ctx, dir, arm, name, func(r row) TimelineRow {
		read := TimelineRow{From: r.length("from_seconds"), To: r.length("to_seconds"), Function: r.text("function_name"), TimelineBin: TimelineBin{
			Requests: int64(r.amount("requests")), ColdStarts: int64(r.amount("cold_starts")), ReplicaSeconds: r.amount("replica_seconds"),
		}}
		if read.To <= read.From {
			r.refuse("to_seconds", "more than from_seconds")
		}
		return read
	})
}
