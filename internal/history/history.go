// Package history reads a gateway's past calls from Prometheus, as a count for each function and step,
// and asks for its latest scrapes.
//
// It follows every counter itself, since increase() extrapolates and misses a series' first value. A step
// costs one point a series, except near a restart or a gap, where every scrape is read.
package history

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

const (
	longestStep   = time.Hour
	longestPeriod = 365 * durations.Day
	mostSteps     = 3_000_000
	// leadIn is read before the period, to learn where the counters stood.
	leadIn = 5 * time.Minute
)

// Request says what to read.
type Request struct {
	// From and To are widened to whole minutes and steps.
	From, To time.Time
	Step     time.Duration
	// Matchers choose series, as in job="gateway".
	Matchers []string
	// AllowPartial accepts an answer that comes with a warning, and notes the warning.
	AllowPartial bool
	// TempDir holds the rows until they are read. Empty means the system's.
	TempDir string
	// Progress, if set, is told the share of the period read so far.
	Progress func(share float64)
}

// Validate says what is wrong with the request, without asking Prometheus.
func (r Request) Validate() error {
	dividesMinute := r.Step >= time.Second && r.Step%time.Second == 0 && time.Minute%r.Step == 0
	wholeMinutes := r.Step > 0 && r.Step%time.Minute == 0 && r.Step <= longestStep
	switch period := r.To.Sub(r.From); {
	case !dividesMinute && !wholeMinutes:
		return fmt.Errorf("the step is %s: want seconds that divide a minute, or whole minutes up to %s", durations.Format(r.Step), durations.Format(longestStep))
	case period < r.Step:
		return fmt.Errorf("the period from %s to %s holds no whole step of %s", Stamp(r.From), Stamp(r.To), durations.Format(r.Step))
	case period > longestPeriod:
		return fmt.Errorf("the period from %s to %s is longer than the limit, %s", Stamp(r.From), Stamp(r.To), durations.Format(longestPeriod))
	case period/r.Step > mostSteps:
		return fmt.Errorf("the period has %d steps, and the limit is %d: shorten it, or lengthen the step", period/r.Step, mostSteps)
	}
	_, err := parseMatchers(r.Matchers)
	return err
}

// History is the calls of a period. The caller closes it.
type History struct {
	// From and To are the part of the period for which Prometheus has data.
	From, To time.Time
	Step     time.Duration
	Calls    int64
	// Notes are sentences about what was missing, left out or assumed.
	Notes []string

	grid  grid
	table *table
}

// Row is the calls to one function that ended in one step.
type Row struct {
	Start time.Time
	// Function has its namespace after a dot, unless that is the default one.
	Function string
	Calls    int64
	// MeanSeconds is NaN if unknown.
	MeanSeconds float64
}

// Read asks Prometheus for the calls. Its memory grows with the number of series, not with the period.
func (c *Client) Read(ctx context.Context, request Request) (*History, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	steps := newGrid(request)
	rows, err := newTable(steps, request.TempDir)
	if err != nil {
		return nil, err
	}
	history := &History{Step: request.Step, grid: steps, table: rows}
	if err := history.read(ctx, c, request); err != nil {
		return nil, errors.Join(err, history.Close())
	}
	return history, nil
}

func (h *History) read(ctx context.Context, client *Client, request Request) error {
	from, err := newSource(ctx, client, request, h.grid)
	if err != nil {
		return err
	}
	book := newLedger(h.grid, h.table)
	if err := from.feed(ctx, book, request.Progress); err != nil {
		return err
	}
	if err := h.table.finish(); err != nil {
		return err
	}
	if h.Calls = h.table.calls; h.Calls == 0 {
		return from.nothingFound("no calls")
	}
	h.From, h.To = h.grid.time(h.grid.start(max(book.firstStep, h.grid.first))).Truncate(time.Minute), h.grid.time(h.grid.end(book.lastStep))
	h.Notes = append(h.notesOn(book), from.notes()...)
	return nil
}

// Rows gives those with a call, in order of time and then of name.
func (h *History) Rows() iter.Seq2[Row, error] { return h.table.rows }

// Close releases the rows.
func (h *History) Close() error { return h.table.spool.Close() }

// grid numbers the steps, and measures time, from the beginning of the lead-in. A scrape tells of the
// calls before it, so one made on a boundary belongs to the step that ends there.
type grid struct {
	origin time.Time
	step   time.Duration
	// The period is the steps from first up to count.
	first, count int
}

func newGrid(r Request) grid {
	from := r.From.UTC().Truncate(max(r.Step, time.Minute))
	first := int((leadIn + r.Step - 1) / r.Step)
	return grid{
		origin: from.Add(-time.Duration(first) * r.Step), step: r.Step,
		first: first, count: first + int((r.To.Sub(from)+r.Step-1)/r.Step),
	}
}

func (g grid) start(step int) time.Duration    { return time.Duration(step) * g.step }
func (g grid) end(step int) time.Duration      { return g.start(step + 1) }
func (g grid) stepOf(at time.Duration) int     { return int((at - 1) / g.step) }
func (g grid) time(at time.Duration) time.Time { return g.origin.Add(at) }

// Stamp writes a time as a file of counts and its notes do.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
