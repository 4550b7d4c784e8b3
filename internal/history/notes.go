package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thaw/thaw/internal/durations"
)

func (h *History) notesOn(book *ledger) []string {
	var notes []string
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	g, gaps := h.grid, book.gaps
	from, to := g.time(g.start(g.first)), g.time(g.start(g.count))
	note(h.From.After(from), "The trace begins at %s, not %s, since Prometheus has no earlier data in the period: its retention may be shorter.",
		Stamp(h.From), Stamp(from))
	note(h.To.Before(to), "The trace ends at %s, not %s, since Prometheus has no later data in the period.", Stamp(h.To), Stamp(to))
	where := fmt.Sprintf("in %d gaps, the longest %s from", gaps.count, durations.Format(g.start(gaps.longestSteps)))
	if gaps.count == 1 {
		where = "in one gap from"
	}
	note(gaps.count > 0, "Prometheus has no data for %s, %s %s. Calls made then are missing, unless a counter still held them afterwards.",
		durations.Format(g.start(gaps.steps)), where, Stamp(g.time(g.start(gaps.longestFirst))))
	note(h.table.spread > 0, "%d of the calls were counted across a gap in scraping. Their times are unknown, so they are spread evenly over it.", h.table.spread)
	note(gaps.count*10 > book.lastStep-book.firstStep && gaps.count > 10, "The step seems shorter than the time between scrapes, so a longer one would be truer.")
	note(book.restarted, "A gateway restarted. Any calls between its last scrape and its restart are missing.")
	note(book.unplaced > 0, "Some counters were already high when first scraped. Their earlier calls, %.0f in all, are left out, since their times are unknown.", book.unplaced)
	note(book.unusable, "Some samples were NaN or out of range, and were skipped.")
	return notes
}

func (s *source) notes() []string {
	var notes []string
	if len(s.twins) > 0 {
		notes = append(notes, fmt.Sprintf("A gateway was scraped more than once, as %s and as %s. Its calls are counted once.", s.twins[0][1], s.twins[0][0]))
	}
	jobs, seen := map[string]bool{}, map[*gateway]bool{}
	for _, t := range s.targets {
		if !seen[t.gateway] && t.gateway.step != never {
			seen[t.gateway], jobs[fmt.Sprintf("%.80q", t.job)] = true, true
		}
	}
	if len(jobs) > 1 {
		notes = append(notes, fmt.Sprintf("Calls are summed over the jobs %s, which seem to scrape different gateways. If they do not, match one job.",
			s.client.server.Quote(strings.Join(slices.Sorted(maps.Keys(jobs)), ", "))))
	}
	for _, warning := range s.warnings {
		notes = append(notes, "Calls may be missing, since Prometheus warned: "+warning)
	}
	return notes
}

func (t *target) String() string { return fmt.Sprintf("job %.80q at %.80q", t.job, t.instance) }
