package results

import (
	"context"
	"io"
	"iter"
	"path/filepath"
	"strconv"
	"time"

	"github.com/thaw/thaw/harness/measure"
)

// LatencyRow is a row of latencies.csv: how many requests took that long, to within 1%.
type LatencyRow struct {
	Latency  time.Duration
	Requests int64
}

// WriteLatencies stores a simulated arm's distribution of latency, in the subfolder that has its timeline.
func (f *Folder) WriteLatencies(subfolder string, latencies *measure.Histogram) error {
	return f.write(filepath.Join(subfolder, latenciesFile), func(w io.Writer) error {
		return writeCSV(w, []string{"latency_seconds", "requests"}, func(yield func([]string) bool) {
			for latency, count := range latencies.Buckets {
				if !yield([]string{secondsCell(latency), strconv.FormatInt(count, 10)}) {
					return
				}
			}
		})
	})
}

// ReadLatencies streams latencies.csv, as ReadRequests does its file.
func ReadLatencies(ctx context.Context, dir string, arm Arm) iter.Seq2[LatencyRow, error] {
	arm.Folder = arm.TimelineFolder
	return readCSV(ctx, dir, arm, latenciesFile, func(r row) LatencyRow {
		return LatencyRow{Latency: r.length("latency_seconds"), Requests: int64(r.amount("requests"))}
	})
}
