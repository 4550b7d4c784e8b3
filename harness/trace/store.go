package trace

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

// budget bounds a store, in bytes.
type budget struct {
	// memory is for all the series' tails, and tail for any one, which may have to be unpacked and sorted.
	memory, tail int
	// perSeries adds to memory, so that with many functions each spill is still worth its record.
	perSeries int
	file      int64
}

var defaultBudget = budget{memory: 4 << 20, tail: 256 << 10, perSeries: 1 << 10, file: mostKeptBytes}

// store keeps every function's entries, in memory while they fit and then in a temporary file that has no name.
type store struct {
	budget budget
	// unit divides every entry's time. Entries are steps if counted is set.
	unit    time.Duration
	counted bool
	// holding are the series that have a tail, and held is the memory in those.
	holding  []*series
	held     int
	file     *os.File
	writer   *bufio.Writer
	written  int64
	unpacked []entry
	err      atomic.Pointer[error]
}

func (s *store) fail(err error) { s.err.CompareAndSwap(nil, &err) }

func (s *store) failure() error {
	if s == nil || s.err.Load() == nil {
		return nil
	}
	return *s.err.Load()
}

func (s *store) close() error {
	if s == nil || s.file == nil {
		return nil
	}
	return s.file.Close()
}

// add takes entries in any order.
func (s *store) add(to *series, e entry) {
	if e.at <= to.last.at && !to.empty() && (s.counted || compareEntries(e, to.last) < 0) {
		to.disordered = true
	}
	before := cap(to.tail)
	to.append(e, s.unit)
	if cap(to.tail) == before {
		return
	}
	if before == 0 {
		s.holding = append(s.holding, to)
	}
	s.held += cap(to.tail) - before
	if len(to.tail) > s.budget.tail {
		s.spill(to)
	}
	if s.held > s.budget.memory+s.budget.perSeries*len(s.holding) {
		for _, holder := range s.holding {
			s.spill(holder)
		}
		s.holding = s.holding[:0]
	}
}

func (s *store) discard(from *series) {
	s.held -= cap(from.tail)
	*from = series{}
}

// spill moves a tail to the file, as a sorted run.
func (s *store) spill(from *series) {
	if len(from.tail) == 0 {
		return
	}
	s.held -= cap(from.tail)
	from.spilled = append(from.spilled, s.write(s.sortedTail(from)))
	from.tail = nil
}

func (s *store) sortedTail(of *series) []byte {
	if !of.disordered {
		return of.tail
	}
	s.unpacked = s.unpacked[:0]
	entries := s.scan(nil, of.tail)
	for e, ok := entries.next(); ok; e, ok = entries.next() {
		s.unpacked = append(s.unpacked, e)
	}
	slices.SortFunc(s.unpacked, compareEntries)
	sorted := series{tail: of.tail[:0]}
	for _, e := range s.unpacked {
		sorted.append(e, s.unit)
	}
	return sorted.tail
}

func (s *store) write(run []byte) extent {
	if s.file == nil && s.failure() == nil {
		var err error
		if s.file, err = os.CreateTemp("", "thaw-trace-"); err == nil {
			s.writer, err = bufio.NewWriterSize(s.file, 256<<10), os.Remove(s.file.Name())
		}
		s.check(err)
	}
	if s.failure() == nil {
		_, err := s.writer.Write(run)
		s.check(err)
	}
	s.written += int64(len(run))
	return extent{s.written - int64(len(run)), int64(len(run))}
}

func (s *store) check(err error) {
	if err != nil {
		s.fail(fmt.Errorf("keeping the trace's calls in a temporary file (TMPDIR says where): %w", err))
	}
}

func (s *store) flush() {
	if s.writer != nil {
		s.check(s.writer.Flush())
	}
}

// full is the reason, if any, to add no more.
func (s *store) full() error {
	if s.written > s.budget.file {
		return tooLarge("its calls take over %d GiB even when packed", s.budget.file>>30)
	}
	return s.failure()
}

// seal puts every series in order, after which the store is only read.
func (s *store) seal(ctx context.Context, functions []*Function) error {
	s.flush()
	for _, function := range functions {
		if function.series.disordered && s.failure() == nil {
			s.order(ctx, &function.series)
		}
	}
	s.flush()
	s.holding, s.unpacked, s.writer = nil, nil, nil
	return s.failure()
}

// order replaces a series by the merger of its runs.
func (s *store) order(ctx context.Context, old *series) {
	runs := []scanner{s.scan(nil, s.sortedTail(old))}
	for i := range old.spilled {
		runs = append(runs, s.scan(old.spilled[i:i+1], nil))
	}
	entries := merge(runs)
	if s.counted {
		entries = addUpSteps(entries)
	}
	var ordered series
	for e := range entries {
		if ordered.append(e, s.unit); len(ordered.tail) > s.budget.tail {
			ordered.spilled, ordered.tail = append(ordered.spilled, s.write(ordered.tail)), ordered.tail[:0]
			if ctx.Err() != nil {
				break
			}
		}
	}
	if len(old.spilled)+len(ordered.spilled) > 0 && len(ordered.tail) > 0 {
		ordered.spilled = append(ordered.spilled, s.write(ordered.tail))
	}
	if len(ordered.spilled) > 0 {
		ordered.tail = nil
	}
	*old = ordered
	if err := ctx.Err(); err != nil {
		s.fail(err)
	}
}
