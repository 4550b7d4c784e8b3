package sim

import (
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
)

// function is one function's gateway queue, replicas and controller.
type function struct {
	policy.Function
	model      *Model
	controller *control.Controller
	score      *measure.Accumulator
	now        time.Duration

	// replicas are in the order asked for.
	replicas       []*replica
	desired, ready int
	// readyAt is when the next starting replica will be ready.
	readyAt time.Duration

	waiting queue[request]
	// running is in order of ending, since every request takes the same time.
	running queue[request]
	called  bool
	// coldEvent says that requests are waiting for a start; firstEvent that the first call ever is one.
	coldEvent, firstEvent bool

	metrics metrics
	tickAt  time.Duration
}

type request struct {
	measure.Request
	due, startedAt, endsAt   time.Duration
	replica                  *replica
	scored, started, refused bool
}

func newFunction(model *Model, controller *control.Controller) *function {
	f := &function{
		Function: controller.Function(), model: model, controller: controller,
		score: &measure.Accumulator{}, metrics: metrics{lag: model.MetricsLag}, readyAt: never,
	}
	f.desired, f.ready = f.Scaling.Min, f.Scaling.Min
	for range f.desired {
		f.replicas = append(f.replicas, &replica{state: ready})
	}
	return f
}

func (f *function) unanswered() bool { return f.waiting.len()+f.running.len() > 0 }

func (f *function) nextEnd() time.Duration {
	if f.running.len() == 0 {
		return never
	}
	return f.running.front().endsAt
}

func (f *function) nextTimeout() time.Duration {
	if f.waiting.len() == 0 {
		return never
	}
	return f.waiting.front().due + f.model.Timeout
}

func (f *function) nextEvent() time.Duration {
	return min(f.tickAt, f.nextEnd(), f.readyAt, f.nextTimeout())
}

// advance handles every event before until.
func (f *function) advance(until time.Duration) {
	for f.nextEvent() < until {
		f.handleNext()
	}
}

// handleNext takes a tick before other events of the same instant, which the next tick then sees.
func (f *function) handleNext() {
	f.now = f.nextEvent()
	switch f.now {
	case f.tickAt:
		f.tick()
		return
	case f.nextEnd():
		f.finish(f.running.pop())
	case f.readyAt:
		f.becomeReady()
	default:
		late := f.waiting.pop()
		late.Wait, late.Failed = f.model.Timeout, true
		f.metrics.started(f.now, &late)
		f.answer(&late)
	}
	f.dispatchWaiting()
	f.noteChange()
}

func (f *function) noteChange() {
	f.tickAt = min(f.tickAt, f.now-f.now%time.Second+time.Second)
}

func (f *function) tick() {
	now := tickAt(f.now)
	load, inFlight := f.metrics.scrape(now)
	replicas := f.controller.Step(policy.Reading{
		Now: now, Span: 1, Load: load, InFlight: inFlight, Desired: f.desired, Ready: f.ready,
	})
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

func (f *function) arrive(now time.Duration, scored bool) {
	f.now = now
	call := request{due: now, scored: scored}
	if f.ready == 0 {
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
	call.Queued = !call.Cold
	f.waiting.push(call)
	if f.desired == 0 {
		f.scale(f.Scaling.Min)
	}
}

func (f *function) dispatchWaiting() {
	for f.waiting.len() > 0 && f.dispatch(f.waiting.front()) {
		f.waiting.pop()
	}
}

// dispatch starts or refuses a request, and returns false if it must wait instead.
func (f *function) dispatch(call *request) bool {
	chosen := f.leastBusy()
	if chosen == nil {
		return false
	}
	full := chosen.inFlight >= f.Slots
	if full && f.Scaling.MaxInflight == 0 {
		return false
	}
	call.Wait = f.now - call.due
	if full {
		call.Failed, call.refused, call.Queued = true, true, !call.Cold
		f.answer(call)
		return true
	}
	call.replica, call.endsAt = chosen, f.now+min(f.model.Exec, f.model.Timeout)
	call.Failed = f.model.Exec > f.model.Timeout
	chosen.take(f.now)
	f.running.push(*call)
	return true
}

func (f *function) finish(call request) {
	call.replica.release(f.now)
	if call.replica.state == draining {
		f.removeDrained()
	}
	f.answer(&call)
}

func (f *function) answer(call *request) {
	f.metrics.finished(f.now, call)
	if call.scored {
		call.Latency = f.now - call.due
		f.score.AddRequest(call.Request)
	}
}
