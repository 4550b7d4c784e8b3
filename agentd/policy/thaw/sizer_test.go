package thaw

import (
	"math"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

// bench shows a controller loads that policytest cannot make. Its replicas start at once.
type bench struct {
	*control.Controller
	now      policy.Time
	replicas int
}

func newBench(t *testing.T, slots int) *bench {
	function := policy.Function{Slots: slots, Limits: policy.Limits{MilliCPU: 1000}, Scaling: policy.Scaling{Min: 1, Max: 1000}}
	return &bench{Controller: control.NewGroup(policytest.Parse(t, Kind, "thaw"), 0).Controller(function), now: policytest.Start, replicas: 1}
}

// show repeats a reading for some seconds, and returns the most replicas that it led to.
func (b *bench) show(seconds int, reading policy.Reading) (most int) {
	for range seconds {
		b.now++
		reading.Now, reading.Span, reading.Desired, reading.Ready = b.now, 1, b.replicas, b.replicas
		b.replicas = b.Step(reading)
		b.Scaled(b.replicas)
		most = max(most, b.replicas)
	}
	return most
}

// run starts so many requests together, and ends them together.
func (b *bench) run(requests int64, seconds int) (most int) {
	return max(b.show(1, policy.Reading{Load: policy.Load{Started: requests}, InFlight: requests}),
		b.show(seconds-1, policy.Reading{InFlight: requests}),
		b.show(1, policy.Reading{Load: policy.Load{Finished: requests, Busy: float64(requests) * float64(seconds)}}))
}

// steadily is a second of 10 ms requests, so many at a time.
func steadily(concurrency int64) policy.Reading {
	return policy.Reading{Load: policy.Load{Started: 100 * concurrency, Finished: 100 * concurrency, Busy: float64(concurrency)}}
}

func TestLongRequestsNeedNoMoreThanASlotEach(t *testing.T) {
	b := newBench(t, 10)
	b.run(1, 600)
	b.show(60, policy.Reading{})
	b.replicas = 1
	if most := b.run(30, 600); most != 5 {
		t.Errorf("30 requests, at 7 for each replica, got %d replicas", most)
	}
}

func TestOneRequestAtATimeGoesBackToOneReplica(t *testing.T) {
	b := newBench(t, 1)
	b.show(10, steadily(3))
	if b.show(2*hour, steadily(1)); b.replicas != 1 {
		t.Errorf("%d replicas after two hours", b.replicas)
	}
}

func TestAnAbsurdCPUFigureIsNotLearned(t *testing.T) {
	for _, milliCPU := range []float64{math.NaN(), math.Inf(1), 1e15, -1e15} {
		b, absurd, busy := newBench(t, 10), steadily(1), steadily(20)
		absurd.Usage, busy.Usage = &policy.Usage{MilliCPU: milliCPU}, &policy.Usage{MilliCPU: 200}
		b.show(1, absurd)
		if most := b.show(120, busy); most != 3 {
			t.Errorf("after a figure of %v, 20 requests at a time got %d replicas", milliCPU, most)
		}
	}
}

func TestExplainsACountThatPresentRequestsDoNot(t *testing.T) {
	b := newBench(t, 10)
	b.show(10, steadily(20))
	if b.show(20, policy.Reading{}); !strings.Contains(b.Reason(), "3 replicas were needed 19s ago") {
		t.Errorf("holding %d replicas: %s", b.replicas, b.Reason())
	}

	b = newBench(t, 10)
	b.Step(policy.Reading{Now: b.now, Span: 1})
	if b.Step(policy.Reading{Now: b.now + 1, Span: 1, Desired: 1}); !strings.Contains(b.Reason(), "waiting for a replica to start") {
		t.Errorf("waking: %s", b.Reason())
	}
}
