package sim

import (
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/harness/workload"
)

// mostWaiting bounds a function's queue, so that overload does not make memory grow with the requests.
const mostWaiting = 100_000

// function is one function's gateway queue, replicas and controller.
type function struct {
	now, tickAt time.Duration
	// readyAt is when the next starting replica will be ready, and timeoutAt when the longest wait must end.
	readyAt, timeoutAt time.Duration

	waiting queue[request]
	running executions
	called  bool
	// coldEvent says that requests are waiting for a start; firstEvent that the first call ever is one.
	coldEvent, firstEvent bool

	// replicas are in the order asked for.
	replicas       []*replica
	ready          balancer
	desired, asked int

	metrics metrics
	cpu     cpuMeter
	usage   policy.Usage
	// limits are those in force. The Function has the deployed ones, and is shared between simulations.
	limits policy.Limits

	*Function
	timeout    time.Duration
	controller *control.Controller
	times      periods
	tally      *tally
}

type request struct {
	measure.Request
	due, exec, countedAt time.Duration
	run                  int
	scored, counted      bool
}

func newFunction(model *Model, described *Function, controller *control.Controller, scores *tally) *function {
	f := &function{
		Function: described, timeout: model.Timeout, controller: controller, tally: scores, limits: described.Limits,
		times:   newPeriods(described, model.Seed, scores.from),
		metrics: metrics{lag: model.MetricsLag}, readyAt: never, timeoutAt: never,
	}
	for f.desired < f.Scaling.Min {
		f.addReplica(initial, initial)
	}
	f.becomeReady()
	return f
}

func (f *function) unanswered() bool { return f.waiting.len()+len(f.running) > 0 }

func (f *function) nextEvent() time.Duration {
	return min(f.tickAt, f.running.nextEnd(), f.readyAt, f.timeoutAt)
}

// advance handles every event before until.
func (f *function) advance(until time.Duration) {
	for next := f.nextEvent(); next < until; next = f.nextEvent() {
		f.handle(next)
	}
}

// handle takes a tick before other events of the same instant, which the next tick then sees.
func (f *function) handle(next time.Duration) {
	f.now = next
	switch next {
	case f.tickAt:
		f.tick()
		return
	case f.running.nextEnd():
		f.finish(f.running.pop())
	case f.readyAt:
		f.becomeReady()
	default:
		f.turnAway(f.waiting.front())
		f.leaveQueue()
	}
	for f.waiting.len() > 0 && f.dispatch(f.waiting.front()) {
		f.leaveQueue()
	}
	f.noteChange()
}

func (f *function) leaveQueue() {
	f.waiting.pop()
	if f.timeoutAt = never; f.waiting.len() > 0 {
		f.timeoutAt = f.waiting.front().due + f.timeout
	}
}

func (f *function) noteChange() {
	if f.tickAt-time.Second > f.now {
		f.tickAt = f.now - f.now%time.Second + time.Second
	}
}

func (f *function) tick() {
	now := tickAt(f.now)
	load, inFlight := f.metrics.scrape(now)
	f.usage.MilliCPU = f.cpu.read(f.now, f.limits.MilliCPU*int64(len(f.replicas)), len(f.running) == 0)
	memoryUse := f.times.at(f.now).profile.MemoryUse
	if memoryUse > 0 && f.limits.MemoryBytes > 0 {
		memoryUse = min(memoryUse, f.limits.MemoryBytes)
	}
	f.usage.MemoryBytes = float64(memoryUse * int64(f.ready.count))
	replicas := f.controller.Step(policy.Reading{
		Now: now, Span: 1, Load: load, InFlight: inFlight, Desired: f.desired, Ready: f.ready.count, Usage: &f.usage,
	})
	// With no memory figure nothing is resized, so a live run begins with the limits that it deploys.
	if memoryUse > 0 {
		f.resize()
	}
	if replicas != f.desired {
		f.controller.Scaled(replicas)
		f.scale(replicas)
	}
	next := f.controller.Next()
	if inFlight > 0 || f.metrics.pending() {
		next = now + 1
	}
	f.tickAt = timeOf(next)
}

// resize makes any change that the controller asks for. Requests that have begun end as they would have.
func (f *function) resize() {
	order, due := f.controller.Resize()
	if !due {
		return
	}
	f.limits = order.Limits
	f.controller.Resized(f.limits)
	f.times.history.limitCPU(f.Function, f.limits.MilliCPU)
	f.times.scored.limitCPU(f.Function, f.limits.MilliCPU)
	f.tally.resize(f.now, f.limits, f.replicas)
}

func (f *function) arrive(now time.Duration, planned *workload.Call) {
	f.now = now
	call := request{due: now, exec: f.times.at(planned.At).exec(planned), run: planned.Run, scored: planned.At >= f.tally.from}
	if f.ready.count == 0 {
		call.Cold, call.ColdEvent = true, !f.coldEvent
		f.coldEvent, f.firstEvent = true, f.firstEvent || !f.called
		call.FirstCall = f.firstEvent
	} else {
		f.metrics.started(now, &call)
	}
	f.called = true
	f.noteChange()

	if f.waiting.len() == 0 && f.dispatch(&call) {
		return
	}
	if call.Queued = !call.Cold; f.waiting.len() >= mostWaiting {
		f.refuse(&call)
		return
	}
	f.waiting.push(call)
	f.timeoutAt = min(f.timeoutAt, now+f.timeout)
	if f.desired == 0 {
		f.scale(f.Scaling.Min)
	}
}

// dispatch starts or refuses a request, and returns false if it must wait instead. Its end is then known.
func (f *function) dispatch(call *request) bool {
	chosen := f.ready.leastBusy()
	if chosen == nil || (chosen.inFlight >= f.Slots && f.Scaling.MaxInflight == 0) {
		return false
	}
	if chosen.inFlight >= f.Slots {
		call.Queued = !call.Cold
		f.refuse(call)
		return true
	}
	if f.ready.load(chosen, 1); chosen.inFlight == 1 {
		chosen.busySince = f.now
	}
	times := f.times.at(f.now)
	quotaFrom := max(f.now-timing.QuotaPeriod, chosen.quotaFreeAt)
	takes, cores := times.throttled(f.now, call.exec, chosen.inFlight, &chosen.quotaFreeAt), times.coresPerRequest
	if times.slowdown > 0 && takes > f.RunLimit && takes != call.exec {
		// A request that times out stops computing, so it uses only the quota that was free until then.
		chosen.quotaFreeAt = min(chosen.quotaFreeAt, max(quotaFrom, f.now+f.RunLimit))
		cores *= float64(chosen.quotaFreeAt-quotaFrom) / times.slowdown / float64(f.RunLimit)
	} else if takes != call.exec {
		cores *= float64(call.exec) / float64(takes)
	}
	call.Wait, call.Failed = f.now-call.due, takes > f.RunLimit
	call.Latency = call.Wait + min(takes, f.RunLimit)
	started := execution{call.due + call.Latency, call.countedAt, chosen, float32(cores), call.Failed}
	f.running.push(started)
	f.cpu.change(f.now, float64(started.cores))
	f.tally.request(call, chosen.Number)
	return true
}

// refuse answers 429.
func (f *function) refuse(call *request) {
	f.metrics.latest.Refused++
	f.turnAway(call)
}

// turnAway fails a request that reached no replica.
func (f *function) turnAway(call *request) {
	call.Wait, call.Latency, call.Failed = f.now-call.due, f.now-call.due, true
	f.metrics.started(f.now, call)
	f.metrics.finished(f.now-call.countedAt, true)
	f.tally.request(call, 0)
}

func (f *function) finish(ended execution) {
	f.metrics.finished(f.now-ended.countedAt, ended.failed)
	f.cpu.change(f.now, -float64(ended.cores))
	f.release(ended.replica)
}
