package demand

import (
	"math"
	"slices"
)

// longestBacklog is how many seconds of late calls are kept. Giving out more would double the load for as long.
const longestBacklog = 120

// backlog gives out calls at the pace at which they came, when one snapshot shows those of several ticks.
type backlog []portion

// portion is calls that are to be given out by a tick.
type portion struct {
	function string
	totals
	until int64
}

// release takes new rises, and adds to functions what is due after one tick and up to another.
func (b *backlog) release(rises []rise, last, now int64, functions map[string]Function) {
	for _, r := range rises {
		p := portion{r.function, r.totals, last + int64(math.Round(r.over))}
		if latest := now + longestBacklog; p.until > latest {
			kept := p.take(float64(latest-last), float64(p.until-last))
			p.totals, p.until = kept, latest
		}
		*b = append(*b, p)
	}
	for i := range *b {
		p := &(*b)[i]
		part, whole := now-last, p.until-last
		if whole <= max(1, part) {
			part, whole = 1, 1
		}
		due := p.take(float64(part), float64(whole))
		f := entry(functions, p.function)
		f.Started += int64(due.started)
		f.Finished += int64(due.finished)
		f.Errors += int64(due.errors)
		f.Refused += int64(due.refused)
		f.Busy += due.seconds
		functions[p.function] = f
	}
	*b = slices.DeleteFunc(*b, func(p portion) bool { return p.totals == totals{} })
}

// take removes a share, rounded up so that a lone call shows at once. Errors and time go with their requests.
func (t *totals) take(part, whole float64) totals {
	share := totals{started: math.Ceil(t.started * part / whole), finished: math.Ceil(t.finished * part / whole), seconds: t.seconds}
	if share.finished < t.finished {
		share.seconds *= share.finished / t.finished
	}
	if t.errors > 0 {
		share.errors = math.Ceil(t.errors * share.finished / t.finished)
		share.refused = math.Ceil(t.refused * share.errors / t.errors)
	}
	*t = t.minus(share)
	return share
}
