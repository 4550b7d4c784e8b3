package results

import (
	"io"
	"slices"
	"strconv"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/internal/plain"
)

// Curve is one arm's policy at each value of its main setting.
type Curve struct {
	// Policy is the arm's SPEC as typed.
	Policy string `json:"policy"`
	// Key is the setting that was swept. A policy with none has one point.
	Key string `json:"key,omitempty"`
	// Points are in order of idle memory, and include the arm's own.
	Points []Point `json:"points"`
	// AtBaseline is nil until CompareAtBaseline has set it.
	AtBaseline *Reading `json:"at_baseline,omitempty"`
}

// Point is one simulation of a sweep.
type Point struct {
	// Policy is a SPEC that reproduces it.
	Policy string `json:"policy"`
	// Value is the swept setting's, and is empty for an arm that left it to the functions' labels.
	Value string `json:"value,omitempty"`
	measure.Measures
}

var frontierMeasures = []string{
	"idle_gb_seconds", "cold_starts", "first_calls", "cold_events", "wait_seconds", "requests", "failed", "queued",
	"slo_violations", "replica_starts", "replica_seconds",
	"latency_seconds.p50", "latency_seconds.p95", "latency_seconds.p99", "latency_seconds.max",
}

// WriteFrontier replaces frontier.csv, which has a row for each point.
func (f *Folder) WriteFrontier(curves []Curve) error {
	header := append([]string{"arm", "policy", "key", "value", "spec", "best"}, frontierMeasures...)
	return f.write("frontier.csv", func(w io.Writer) error {
		return writeCSV(w, header, func(yield func([]string) bool) {
			for i, c := range curves {
				best := c.Best()
				for _, p := range c.Points {
					row := []string{strconv.Itoa(i + 1), plain.Cell(c.Policy), plain.Cell(c.Key), plain.Cell(p.Value), plain.Cell(p.Policy), flagCell(slices.ContainsFunc(best, p.Ties))}
					if !yield(append(row, measureCells(p.Measures)...)) {
						return
					}
				}
			}
		})
	})
}

// Ties reports whether two points are at one place on a curve.
func (p Point) Ties(other Point) bool {
	return p.IdleGBSeconds == other.IdleGBSeconds && LaterColdStarts(p.Measures) == LaterColdStarts(other.Measures)
}

func measureCells(m measure.Measures) []string {
	values := m.ByName()
	cells := make([]string, len(frontierMeasures))
	for i, name := range frontierMeasures {
		if value, known := values[name]; known {
			cells[i] = exactCell(value)
		}
	}
	return cells
}
