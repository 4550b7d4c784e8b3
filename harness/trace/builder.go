package trace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/table"
)

// builder gathers what a layout's reader finds into a trace.
type builder struct {
	ctx       context.Context
	trace     *Trace
	selection Selection
	store     *store
	roster    *roster
	coverage  coverage
	// window is the selected days.
	window period
	// namesTell is set if a file's name gives the day of its rows.
	namesTell bool
	// dated is set if the source's clock counts from 1970.
	dated bool
	// spacing divides the distance from the anchor to every step that a row began.
	anchor, spacing time.Duration
	err             error
}

func newBuilder(ctx context.Context, name string, selection Selection, budget budget) *builder {
	store := &store{budget: budget, unit: time.Nanosecond}
	return &builder{
		ctx: ctx, trace: &Trace{Name: name, store: store}, selection: selection, store: store,
		roster: newRoster(selection, store), window: always,
	}
}

// countIn says that entries are steps, and begin on multiples of the unit.
func (b *builder) countIn(unit time.Duration) { b.store.counted, b.store.unit = true, unit }

// note says each thing once.
func (b *builder) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); len(b.trace.Notes) < mostNotes && !slices.Contains(b.trace.Notes, note) {
		b.trace.Notes = append(b.trace.Notes, note)
	}
}

// noteLacking counts the functions that lack something.
func (b *builder) noteLacking(what string, lacks func(*Function) bool) {
	lacking := 0
	for _, function := range b.trace.Functions {
		if lacks(function) {
			lacking++
		}
	}
	if lacking > 0 {
		b.note("The trace gives no %s for %d of %s.", what, lacking, plain.Plural(len(b.trace.Functions), "function"))
	}
}

// find is nil for a function that is not wanted, or whose name fails the rows.
func (b *builder) find(rows *table.Reader, name []byte) *candidate {
	c, err := b.roster.find(name)
	if err = cmp.Or(err, b.problem()); err != nil {
		rows.Fail("%w", err)
		return nil
	}
	return c
}

func (b *builder) problem() error { return cmp.Or(b.err, b.store.full()) }

// add keeps calls, if their function and their time are selected.
func (b *builder) add(c *candidate, e entry) {
	if c == nil || e.count == 0 || !b.window.holds(e.at) {
		return
	}
	if !c.called {
		b.err = cmp.Or(b.err, b.roster.admit(c))
	}
	if c.function != nil {
		b.store.add(&c.function.series, e)
	}
}

// cover records that a file has the steps that begin from first to last, whether or not they have calls.
func (b *builder) cover(f *file, first, last time.Duration) {
	b.coverage.stretches = append(b.coverage.stretches, &stretch{file: f, first: first, last: last, complete: true})
}

// see widens a file's stretch, which may be nil, by the time in a row.
func (b *builder) see(s *stretch, f *file, rows *table.Reader, at time.Duration) *stretch {
	if s == nil {
		if len(b.coverage.stretches) == 0 {
			b.anchor = at
		}
		s = &stretch{file: f, first: at, last: at, firstLine: rows.Line(), lastLine: rows.Line()}
		b.coverage.stretches = append(b.coverage.stretches, s)
	}
	s.widen(at, rows.Line())
	if b.store.counted {
		for distance := (at - b.anchor).Abs(); distance != 0; {
			b.spacing, distance = distance, b.spacing%distance
		}
	}
	if s.last-s.first > b.longestSource() && b.err == nil {
		b.err = b.tooLong(s, s)
	}
	return s
}

func (b *builder) longestSource() time.Duration {
	if b.selection.hasDays() {
		return longestSourceSpan
	}
	return longestSpan
}

func (b *builder) tooLong(earliest, latest *stretch) error {
	return fmt.Errorf("the trace spans over %d days, from %s (%s) to %s (%s): correct the time if one is stray, or select a part with --days 1-3",
		b.longestSource()/day, b.clock(earliest.first), earliest.place(earliest.firstLine), b.clock(latest.last), latest.place(latest.lastLine))
}

func (b *builder) clock(at time.Duration) string {
	if b.dated {
		return date(at).Format(time.RFC3339)
	}
	return fmt.Sprintf("second %d", at/time.Second)
}

func date(at time.Duration) time.Time { return time.Unix(0, int64(at)).UTC() }

// selectDays finds where the days are counted from, if any are selected. That takes a reading of its own, which keeps
// nothing, because rows may come in any order.
func (b *builder) selectDays(read func(*builder) error) error {
	if !b.selection.hasDays() {
		return nil
	}
	scout := newBuilder(b.ctx, "", b.selection, b.store.budget)
	scout.window = period{}
	if err := cmp.Or(read(scout), scout.err); err != nil || len(scout.coverage.stretches) == 0 {
		return err
	}
	earliest, _ := scout.coverage.bounds()
	b.window = b.selection.days(earliest.first)
	return nil
}

// readDays selects the days, reads them and chooses.
func (b *builder) readDays(read func(*builder) error) error {
	if err := b.selectDays(read); err != nil {
		return err
	}
	if err := read(b); err != nil {
		return err
	}
	return b.choose()
}

// choose settles the trace's period and functions, once every call has been added.
func (b *builder) choose() error {
	if err := b.problem(); err != nil {
		return err
	}
	if len(b.coverage.stretches) > 0 {
		selected, unrecorded, err := b.selectedPeriod()
		if err != nil {
			return err
		}
		b.trace.origin, b.trace.Length = selected.from, selected.until-selected.from
		if b.dated {
			b.trace.Start = date(selected.from)
		}
		if unrecorded > 0 {
			b.note("The files have no records for %s in all, which counts as idle time.", durations.Format(unrecorded))
		}
	}
	b.trace.Functions = b.roster.functions()
	if len(b.trace.Functions) == 0 {
		return fmt.Errorf("%s: %w", b.trace.Name, b.roster.whyNone())
	}
	for _, function := range b.trace.Functions {
		function.trace = b.trace
	}
	if unmatched := b.roster.unmatched(); len(unmatched) > 0 && !b.selection.MayBeAbsent {
		b.note("No function matches %s.", table.Quote(strings.Join(unmatched, ", ")))
	}
	if idle := b.roster.idle(); idle > 0 {
		b.note("Left out for having no calls: %s.", plain.Plural(idle, "function"))
	}
	return nil
}

// selectedPeriod also gives the time in it that files leave out.
func (b *builder) selectedPeriod() (selected period, unrecorded time.Duration, err error) {
	step := b.trace.Step
	earliest, latest := b.coverage.bounds()
	if latest.last-earliest.first > b.longestSource() {
		return period{}, 0, b.tooLong(earliest, latest)
	}
	whole := period{floor(earliest.first, time.Minute), floor(latest.last, time.Second) + max(step, time.Second)}
	if days := int((whole.until-whole.from-1)/day) + 1; max(b.selection.FirstDay, b.selection.LastDay) > days {
		return period{}, 0, fmt.Errorf("%s has no day %d: it lasts %s, so select from --days 1-%d",
			b.trace.Name, max(b.selection.FirstDay, b.selection.LastDay), durations.Format(whole.until-whole.from), days)
	}
	selected = period{max(whole.from, b.window.from), min(whole.until, b.window.until)}
	missing, unrecorded, err := b.coverage.gaps(max(step, 1), selected)
	if err != nil {
		return period{}, 0, err
	}
	if selected, err = avoid(missing, selected, whole); err != nil {
		return period{}, 0, fmt.Errorf("%s: %w", b.trace.Name, err)
	}
	if selected.until-selected.from > longestSpan+time.Minute {
		return period{}, 0, tooLarge("it spans over %d days", longestSpan/day)
	}
	if step > 0 {
		// A step that begins in the selected days is kept whole.
		selected.until = whole.until - floor(whole.until-selected.until, step)
	}
	return selected, unrecorded, nil
}

// build runs a reader, which ends by choosing, and hands over the trace.
func (b *builder) build(read func() error) (*Trace, error) {
	err := b.selection.check()
	if err == nil {
		err = read()
	}
	if err == nil {
		err = cmp.Or(b.problem(), b.store.seal(b.ctx, b.trace.Functions))
	}
	if err != nil {
		b.store.close()
		return nil, err
	}
	return b.trace, nil
}
