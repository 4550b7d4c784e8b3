package sim

import (
	"cmp"
	"context"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/oracle"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/workload"
)

// foresight pays for each of a function's idle gaps the least of keeping a replica, starting one just in
// time, and a cold start. It settles a gap when it ends, which is as good as knowing the end in advance.
//
// Requests never queue, yet the gaps are those that one replica with a queue would have. No policy leaves
// shorter ones, so none can get under the bound by making requests wait.
type foresight struct {
	*Function
	times   periods
	tally   *tally
	timeout time.Duration
	// coldStart is the quickest possible. A gap longer than worthKeeping ends in a pre-warm, or else cold.
	coldStart, worthKeeping time.Duration
	prewarms                bool

	replica                Life
	slots                  executions
	busyUntil, quotaFreeAt time.Duration
	called                 bool
}

func newForesight(model *Model, described *Function, settings oracle.Settings, scores *tally) *foresight {
	f := &foresight{
		Function: described, times: newPeriods(described, model.Seed, scores.from), tally: scores, timeout: model.Timeout,
		coldStart: described.ColdStart.Quantile(0), replica: Life{Number: 1, Asked: initial, Ready: initial}, quotaFreeAt: -never,
	}
	coldCost := float64(cmp.Or(f.Scaling.ColdCost, settings.ColdCost)) * policy.DefaultMemory / float64(f.MemoryBytes())
	f.worthKeeping = time.Duration(min(coldCost, float64(never/2)))
	if f.prewarms = settings.Prewarm && f.coldStart <= f.worthKeeping; f.prewarms {
		f.worthKeeping = f.coldStart
	}
	if f.Scaling.NeverZero {
		f.worthKeeping = never
	}
	return f
}

// serve returns when the function is free of the request. A cold start is priced, and delays nothing.
func (f *foresight) serve(due time.Duration, planned *workload.Call) time.Duration {
	call := request{due: due, run: planned.Run, scored: planned.At >= f.tally.from}
	// Nothing in the history is paid for.
	if f.tally.scored(f.busyUntil, due) > f.worthKeeping {
		f.retire(f.busyUntil)
		if f.replica.Asked, f.replica.Ready = due, due; f.prewarms {
			f.replica.Asked -= f.coldStart
		} else {
			call.Cold, call.ColdEvent, call.FirstCall, call.Wait = true, true, !f.called, f.coldStart
		}
	}
	f.called = true
	times, fullQuota := f.times.at(planned.At), -never
	exec := times.exec(planned)
	takes := times.throttled(due, exec, 1, &fullQuota)
	call.Latency, call.Failed = call.Wait+min(takes, f.RunLimit), takes > f.RunLimit
	f.tally.request(&call, f.replica.Number)
	f.occupy(due, exec, times)
	return due + call.Latency - call.Wait
}

// occupy keeps the function busy for as long as the request could have, queued on a lone replica.
func (f *foresight) occupy(due, exec time.Duration, times *times) {
	for f.slots.nextEnd() <= due {
		f.slots.pop()
	}
	start := due
	if len(f.slots) >= f.Slots {
		start = min(f.slots.pop().endsAt, due+f.timeout)
	}
	end := start + min(times.throttled(start, exec, len(f.slots)+1, &f.quotaFreeAt), f.RunLimit)
	f.slots.push(execution{endsAt: end})
	f.replica.Busy += f.tally.scored(max(due, f.busyUntil), end)
	f.busyUntil = max(f.busyUntil, end)
}

func (f *foresight) retire(gone time.Duration) {
	f.replica.Gone, f.replica.Limits = gone, f.Limits
	f.tally.replica(f.replica, &measure.Replica{Limits: f.Limits})
	f.replica = Life{Number: f.replica.Number + 1}
}

func (f *foresight) endScoring(end time.Duration) {
	if !f.Scaling.NeverZero {
		end = 0
	}
	f.retire(max(end, f.busyUntil))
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
