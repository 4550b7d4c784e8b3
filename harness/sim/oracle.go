package sim

import (
	"context"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/oracle"
	"github.com/thaw/thaw/harness/workload"
)

// callsBetweenLooks bounds the work between the oracle's looks at the context.
const callsBetweenLooks = 1 << 16

// foresight serves one function with one replica that is never full, and that starts and stops as fast
// as any can. It settles each idle gap when it ends, which is as good as knowing the end in advance.
type foresight struct {
	*Function
	times   periods
	tally   *tally
	prewarm bool
	// worthKeeping is the longest gap that costs less than giving the replica up.
	coldStart, stop, worthKeeping time.Duration

	replica   Life
	busyUntil time.Duration
	// firstEvent says that the replica was started by the first call ever.
	called, firstEvent bool
}

func newForesight(model *Model, described *Function, settings oracle.Settings, scores *tally) *foresight {
	f := &foresight{
		Function: described, times: newPeriods(described, model.Seed, scores.from), tally: scores, prewarm: settings.Prewarm,
		replica: Life{Number: 1, Asked: initial, Ready: initial},
	}
	f.coldStart, f.stop = f.ColdStart.Quantile(0), f.times.scored.profile.Stop.Quantile(0)
	f.worthKeeping = f.coldStart + f.stop
	if !f.prewarm {
		worth := float64(settings.ColdCost) * policy.DefaultMemory / float64(f.MemoryBytes())
		f.worthKeeping += time.Duration(min(worth, float64(never/2)))
	}
	if f.Scaling.NeverZero {
		f.worthKeeping = never
	}
	return f
}

// serve returns when the request is answered.
func (f *foresight) serve(due time.Duration, planned *workload.Call) time.Duration {
	call := request{due: due, run: planned.Run, scored: planned.At >= f.tally.from}
	if due-f.busyUntil > f.worthKeeping {
		f.retire(f.busyUntil + f.stop)
		if f.replica.Asked, f.replica.Ready = due-f.coldStart, due; !f.prewarm {
			f.replica.Asked, f.replica.Ready = due, due+f.coldStart
			call.ColdEvent, f.firstEvent = true, !f.called
		}
	}
	f.called = true
	start, fullQuota := max(due, f.replica.Ready), -never
	takes := f.times.at(start).throttled(start, f.times.at(planned.At).exec(planned), 1, &fullQuota)
	end := start + min(takes, f.RunLimit)
	f.replica.Busy += f.tally.scored(max(start, f.busyUntil), end)
	f.busyUntil = max(f.busyUntil, end)

	call.Cold = call.ColdEvent || start > due
	call.FirstCall, call.Failed = call.Cold && f.firstEvent, takes > f.RunLimit
	call.Wait, call.Latency = start-due, end-due
	f.tally.request(&call, f.replica.Number)
	return end
}

func (f *foresight) retire(gone time.Duration) {
	f.replica.Gone = gone
	f.tally.replica(f.replica)
	f.replica = Life{Number: f.replica.Number + 1}
}

func (f *foresight) endScoring(end time.Duration) {
	if end = max(end, f.busyUntil); !f.Scaling.NeverZero {
		end = min(end, f.busyUntil+f.stop)
	}
	f.retire(end)
}

func playOracle(ctx context.Context, model *Model, settings oracle.Settings, traffic workload.Workload, tallies []*tally) error {
	functions := make([]*foresight, len(model.Functions))
	for i := range functions {
		functions[i] = newForesight(model, &model.Functions[i], settings, tallies[i])
	}
	inParallel(len(traffic.Streams), func(i int) {
		stream := traffic.Streams[i]
		var answeredAt time.Duration
		next, played := stream.Open(), 0
		for call, more := next(); more; call, more = next() {
			if played++; played%callsBetweenLooks == 1 && ctx.Err() != nil {
				return
			}
			if end := functions[call.Function].serve(max(call.At, answeredAt), &call); stream.Closed {
				answeredAt = end
			}
		}
		for _, index := range stream.Functions {
			functions[index].endScoring(traffic.End())
		}
	})
	return context.Cause(ctx)
}
