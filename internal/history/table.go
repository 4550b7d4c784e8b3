package history

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// span is calls that ended between the start of the step first and a time. They are spread evenly.
type span struct {
	function, first int
	until           time.Duration
	calls           int64
	mean            float64
}

// before is how many of the calls come before a step.
func (s span) before(step int, g grid) int64 {
	share := float64(g.start(step-s.first)) / float64(s.until-g.start(s.first))
	return int64(math.Round(float64(s.calls) * max(0, min(1, share))))
}

// cell is one function's calls in one step. Seconds is the total for the Timed among them.
type cell struct {
	Calls, Timed int64
	Seconds      float64
}

func (c *cell) add(s span, step int, g grid) {
	calls := s.before(step+1, g) - s.before(step, g)
	c.Calls += calls
	if !math.IsNaN(s.mean) {
		c.Timed += calls
		c.Seconds += float64(calls) * s.mean
	}
}

// page is a step as the spool holds it.
type page struct {
	Functions []int
	Cells     []cell
}

// table gathers calls by step and function. Only the latest steps are in memory, and the rest in a file that
// has no name. A span that reaches back into that file is kept aside, and added when the rows are read.
type table struct {
	grid    grid
	names   []string
	numbers map[string]int
	// recent holds the steps from spooled on, in a ring, each by function.
	recent  [][]cell
	spooled int
	late    []span
	spool   *os.File
	buffer  *bufio.Writer
	encoder *gob.Encoder
	// calls are those in the period, and spread those of them whose step is not known.
	calls, spread int64
}

func newTable(steps grid, dir string) (*table, error) {
	spool, err := os.CreateTemp(dir, ".history-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(spool.Name()); err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	buffer := bufio.NewWriter(spool)
	return &table{
		grid: steps, numbers: map[string]int{}, recent: make([][]cell, steps.first+1), spooled: steps.first,
		spool: spool, buffer: buffer, encoder: gob.NewEncoder(buffer),
	}, nil
}

func (t *table) add(function string, s span) {
	first, last := max(s.first, t.grid.first), t.grid.stepOf(s.until)
	calls := s.calls - s.before(first, t.grid)
	if calls == 0 {
		return
	}
	var known bool
	if s.function, known = t.numbers[function]; !known {
		s.function, t.numbers[function], t.names = len(t.names), len(t.names), append(t.names, function)
	}
	if t.calls += calls; s.first < last {
		t.spread += calls
	}
	if first < t.spooled {
		t.late = append(t.late, s)
		return
	}
	for step := first; step <= last; step++ {
		cells := &t.recent[step%len(t.recent)]
		*cells = append(*cells, make([]cell, len(t.names)-len(*cells))...)
		(*cells)[s.function].add(s, step, t.grid)
	}
}

// advance makes room for the step after this one.
func (t *table) advance(step int) error {
	for ; t.spooled+len(t.recent) <= step+1; t.spooled++ {
		cells, filled := t.recent[t.spooled%len(t.recent)], page{}
		for function, c := range cells {
			if c.Calls > 0 {
				filled.Functions, filled.Cells = append(filled.Functions, function), append(filled.Cells, c)
			}
		}
		clear(cells)
		if err := t.encoder.Encode(filled); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) finish() error {
	slices.SortStableFunc(t.late, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	if err := t.advance(t.grid.count + len(t.recent) - 2); err != nil {
		return err
	}
	return t.buffer.Flush()
}

func (t *table) rows(yield func(Row, error) bool) {
	byName := make([]int, len(t.names))
	for i := range byName {
		byName[i] = i
	}
	slices.SortFunc(byName, func(a, b int) int { return strings.Compare(t.names[a], t.names[b]) })
	decoder := gob.NewDecoder(io.NewSectionReader(t.spool, 0, math.MaxInt64))
	cells, late := make([]cell, len(t.names)), t.late
	var open []span
	for step := t.grid.first; step < t.grid.count; step++ {
		var filled page
		if err := decoder.Decode(&filled); err != nil {
			yield(Row{}, err)
			return
		}
		clear(cells)
		for i, function := range filled.Functions {
			cells[function] = filled.Cells[i]
		}
		for ; len(late) > 0 && late[0].first <= step; late = late[1:] {
			open = append(open, late[0])
		}
		open = slices.DeleteFunc(open, func(s span) bool { return s.until <= t.grid.start(step) })
		for _, s := range open {
			cells[s.function].add(s, step, t.grid)
		}
		start := t.grid.time(t.grid.start(step))
		for _, function := range byName {
			if c := cells[function]; c.Calls > 0 && !yield(Row{start, t.names[function], c.Calls, c.Seconds / float64(c.Timed)}, nil) {
				return
			}
		}
	}
}
