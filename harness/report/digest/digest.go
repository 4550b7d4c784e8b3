// Package digest reads a run's records once, and keeps the little that its charts need.
package digest

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
)

// MostFunctions is how many functions a digest has the details of.
const MostFunctions = 36

// Digest is the details of a run.
type Digest struct {
	// Functions are those that it has the details of, most cold starts first.
	Functions []string
	// Arms is in the summary's order.
	Arms []Arm
}

// Arm is one arm's details. What the run did not store is empty.
type Arm struct {
	// Latencies and Invocations cover every repeat, and the timelines the first.
	Latencies   measure.Histogram
	Invocations map[string]*Invocations
	Total       Timeline
	Timelines   map[string]Timeline
}

// Read takes the folder of each of the summary's Runs, or its own if it has none. It passes over a file that
// is absent, since a folder is often shared without its records. A digest that comes with an error is empty.
func Read(ctx context.Context, s results.Summary, dirs ...string) (Digest, error) {
	d := Digest{Functions: chooseFunctions(s), Arms: make([]Arm, len(s.Arms))}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, arm := range s.Arms {
		if arm.Unlike == nil {
			r := reader{
				Arm: &d.Arms[i], dir: dirs[max(arm.Run-1, 0)], functions: d.Functions,
				scored: seconds(s.Scenario.ScoredSeconds), slo: seconds(s.Scenario.SLOSeconds),
			}
			group.Go(func() error { return r.read(ctx, arm) })
		}
	}
	if err := group.Wait(); err != nil {
		return Digest{}, err
	}
	return d, nil
}

func chooseFunctions(s results.Summary) []string {
	names := results.RankFunctions(slices.DeleteFunc(slices.Clone(s.Arms), func(a results.Arm) bool { return a.Unlike != nil }))
	if s.Detailed != nil {
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(s.Detailed, name) })
	}
	return names[:min(len(names), MostFunctions)]
}

func seconds(value float64) time.Duration { return time.Duration(value*1e6+0.5) * time.Microsecond }

// reader fills one arm's details.
type reader struct {
	*Arm
	dir         string
	functions   []string
	scored, slo time.Duration
}

func (r reader) read(ctx context.Context, arm results.Arm) error {
	r.Invocations, r.Timelines = map[string]*Invocations{}, map[string]Timeline{}
	turns := arm.Turns
	if len(turns) == 0 {
		turns = []results.Turn{{Folder: arm.Folder, TimelineFolder: arm.TimelineFolder}}
	}
	for i, turn := range turns {
		arm.Folder, arm.TimelineFolder = turn.Folder, turn.TimelineFolder
		var err error
		if arm.Folder != "" {
			err = r.readRecords(ctx, arm, i == 0 && arm.TimelineFolder == "")
		} else if arm.TimelineFolder != "" {
			_, err = each(results.ReadLatencies(ctx, r.dir, arm), func(row results.LatencyRow) { r.Latencies.AddMany(row.Latency, row.Requests) })
		}
		if err == nil && i == 0 && arm.TimelineFolder != "" {
			err = r.readTimeline(ctx, arm)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r reader) readRecords(ctx context.Context, arm results.Arm, forTimelines bool) error {
	for _, name := range r.functions {
		r.Invocations[name] = cmp.Or(r.Invocations[name], &Invocations{Width: 1})
	}
	bins := newBinner(r.functions, r.scored)
	hasRequests, err := each(results.ReadInvocations(ctx, r.dir, arm), func(row results.InvocationRow) {
		r.Latencies.Add(row.Latency)
		if means := r.Invocations[row.Function]; means != nil {
			means.add(row, r.slo)
		}
		bins.request(row)
	})
	if err != nil || !hasRequests || !forTimelines {
		return err
	}
	hasReplicas, err := each(results.ReadReplicas(ctx, r.dir, arm), bins.replica)
	if hasReplicas {
		r.Total = bins.finish(r.Timelines)
	}
	return err
}

// each visits the rows of a file, if it is there.
func each[T any](rows iter.Seq2[T, error], visit func(T)) (found bool, err error) {
	for row, err := range rows {
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		visit(row)
	}
	return true, nil
}
