package digest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
)

// liveBins is how many a live arm's scored period is cut into.
const liveBins = 240

// Timeline has bins in order of time. Those in which nothing happened are left out.
type Timeline []Bin

// Bin is what happened in a stretch of the scored period.
type Bin struct {
	From, To time.Duration
	results.TimelineBin
}

// Replicas is the mean number that existed.
func (b Bin) Replicas() float64 { return b.ReplicaSeconds / (b.To - b.From).Seconds() }

// readTimeline takes a simulated arm's bins as they were stored.
func (r reader) readTimeline(ctx context.Context, arm results.Arm) error {
	for _, name := range r.functions {
		r.Timelines[name] = Timeline{}
	}
	total := map[time.Duration]Bin{}
	addToTotal := func(row results.TimelineRow) {
		bin := r.scoredPart(row)
		bin.Add(total[bin.From].TimelineBin)
		total[bin.From] = bin
	}
	hasTotal, err := each(results.ReadTimelineTotal(ctx, r.dir, arm), addToTotal)
	if err != nil {
		return err
	}
	found, err := each(results.ReadTimeline(ctx, r.dir, arm), func(row results.TimelineRow) {
		if bins, wanted := r.Timelines[row.Function]; wanted {
			r.Timelines[row.Function] = append(bins, r.scoredPart(row))
		}
		if !hasTotal {
			addToTotal(row)
		}
	})
	if !found {
		clear(r.Timelines)
		return err
	}
	r.Total = slices.AppendSeq(Timeline{}, maps.Values(total))
	// A spreadsheet may have sorted the rows otherwise.
	for _, bins := range append(slices.Collect(maps.Values(r.Timelines)), r.Total) {
		slices.SortFunc(bins, func(a, b Bin) int { return cmp.Compare(a.From, b.From) })
	}
	return nil
}

// scoredPart ends the last bin where scoring did, so that its mean is not diluted.
func (r reader) scoredPart(row results.TimelineRow) Bin {
	if row.From < r.scored {
		row.To = min(row.To, r.scored)
	}
	return Bin{row.From, row.To, row.TimelineBin}
}

// binner makes the same bins from a live arm's records.
type binner struct {
	width, scored time.Duration
	total         []results.TimelineBin
	functions     map[string][]results.TimelineBin
	// asked has the time at which each replica that has not yet gone was asked for.
	asked map[replica]time.Duration
}

type replica struct{ function, name string }

func newBinner(functions []string, scored time.Duration) *binner {
	b := &binner{
		width: scored/liveBins + 1, scored: scored, total: make([]results.TimelineBin, liveBins),
		functions: map[string][]results.TimelineBin{}, asked: map[replica]time.Duration{},
	}
	for _, name := range functions {
		b.functions[name] = make([]results.TimelineBin, liveBins)
	}
	return b
}

func (b *binner) add(function string, at time.Duration, amount results.TimelineBin) {
	bin := min(max(at/b.width, 0), liveBins-1)
	b.total[bin].Add(amount)
	if bins := b.functions[function]; bins != nil {
		bins[bin].Add(amount)
	}
}

func (b *binner) request(row results.InvocationRow) {
	amount := results.TimelineBin{Requests: 1}
	if row.Cold {
		amount.ColdStarts = 1
	}
	b.add(row.Function, row.Due, amount)
}

func (b *binner) replica(row results.ReplicaRow) {
	key := replica{row.Function, row.Replica}
	if _, known := b.asked[key]; !known {
		b.asked[key] = row.At
	}
	if row.State == platform.Gone {
		b.end(key, row.At)
	}
}

func (b *binner) end(key replica, gone time.Duration) {
	for from, to := max(b.asked[key], 0), min(gone, b.scored); from < to; {
		next := min(from.Truncate(b.width)+b.width, to)
		b.add(key.function, from, results.TimelineBin{ReplicaSeconds: (next - from).Seconds()})
		from = next
	}
	delete(b.asked, key)
}

// finish gives each function its timeline, and returns that of all together.
func (b *binner) finish(timelines map[string]Timeline) Timeline {
	for key := range b.asked {
		b.end(key, b.scored)
	}
	for name, bins := range b.functions {
		timelines[name] = b.timeline(bins)
	}
	return b.timeline(b.total)
}

func (b *binner) timeline(bins []results.TimelineBin) Timeline {
	timeline := Timeline{}
	for i, bin := range bins {
		if from := time.Duration(i) * b.width; bin != (results.TimelineBin{}) {
			timeline = append(timeline, Bin{from, from + b.width, bin})
		}
	}
	return timeline
}
