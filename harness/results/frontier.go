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
	// Against has the curve at the idle memory of each other arm that is not a bound.
	Against []Comparison `json:"against,omitempty"`
	// BeatenBy has the SPECs of those arms' points that beat this arm's own, fewest later cold starts first.
	BeatenBy []string `json:"beaten_by,omitempty"`
}

// Point is one simulation of a sweep.
type Point struct {
	// Policy is a SPEC that reproduces it.
	Policy string `json:"policy"`
	// Value is the swept setting's, and is empty for an arm that left it to the functions' labels.
	Value string `json:"value,omitempty"`
	measure.Measures
	// ColdRateP75 is the 75th percentile, by nearest rank, of the share of a function's requests that were cold,
	// first calls included. It is over the functions with a scored request, and nil if there is none.
	ColdRateP75 *float64 `json:"cold_rate_p75,omitempty"`
	// The intervals are nil with too few functions.
	LaterColdStartsInterval *Interval `json:"later_cold_starts_interval,omitempty"`
	IdleInterval            *Interval `json:"idle_gb_seconds_interval,omitempty"`
}

var frontierMeasures = []string{
	"idle_gb_seconds", "cold_starts", "first_calls", "cold_events", "wait_seconds", "requests", "failed", "queued",
	"slo_violations", "replica_starts", "replica_seconds",
	"latency_seconds.p50", "latency_seconds.p95", "latency_seconds.p99", "latency_seconds.max",
}

// WriteFrontier replaces frontier.csv, which has a row for each point.
func (f *Folder) WriteFrontier(curves []Curve) error {
	header := slices.Concat([]string{"arm", "policy", "key", "value", "spec", "best"}, frontierMeasures, []string{
		"cold_rate_p75", "later_cold_starts", "later_cold_starts_low", "later_cold_starts_high", "idle_gb_seconds_low", "idle_gb_seconds_high",
	})
	return f.write("frontier.csv", func(w io.Writer) error {
		return writeCSV(w, header, func(yield func([]string) bool) {
			for i, c := range curves {
				best := c.Best()
				for _, p := range c.Points {
					row := []string{strconv.Itoa(i + 1), plain.Cell(c.Policy), plain.Cell(c.Key), plain.Cell(p.Value), plain.Cell(p.Policy), flagCell(slices.ContainsFunc(best, p.Ties))}
					if !yield(slices.Concat(row, measureCells(p.Measures), p.spreadCells())) {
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

func (p Point) spreadCells() []string {
	cells := []string{optionalCell(p.ColdRateP75), strconv.FormatInt(LaterColdStarts(p.Measures), 10)}
	for _, interval := range []*Interval{p.LaterColdStartsInterval, p.IdleInterval} {
		if interval == nil {
			cells = append(cells, unknown, unknown)
		} else {
			cells = append(cells, exactCell(interval.Low), optionalCell(interval.High))
		}
	}
	return cells
}

func optionalCell(value *float64) string {
	if value == nil {
		return unknown
	}
	return exactCell(*value)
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
