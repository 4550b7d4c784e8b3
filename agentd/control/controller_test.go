package control

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
)

// scripted gives a set decision, and keeps what it was shown.
type scripted struct {
	name     string
	decision policy.Decision
	seen     []policy.Observation
}

func (s *scripted) Decide(seen policy.Observation) policy.Decision {
	s.seen = append(s.seen, seen)
	return s.decision
}

func (s *scripted) Reason() string { return "" }

func controllerOf(s *scripted, scaling policy.Scaling, lag policy.Seconds) *Controller {
	group := NewGroup(policy.Func(func(policy.Function) policy.Scaler { return s }), lag)
	return group.Controller(policy.Function{Scaling: scaling})
}

func reading(now policy.Time, desired, ready int) policy.Reading {
	return policy.Reading{Now: now, Span: 1, Desired: desired, Ready: ready}
}

var usual = policy.Scaling{Min: 1, Max: 20}

func TestAsksOnlyWhenSomethingHappenedOrItIsTime(t *testing.T) {
	s := &scripted{decision: policy.Decision{Replicas: 1, Next: 110}}
	c := controllerOf(s, usual, 0)
	for now := policy.Time(100); now <= 110; now++ {
		r := reading(now, 1, 1)
		if now == 104 {
			r.Started, r.Finished = 1, 1
		}
		c.Step(r)
	}
	if len(s.seen) != 3 || s.seen[1].Now != 104 || s.seen[2].Now != 110 {
		t.Errorf("asked with %+v", s.seen)
	}
}

func TestInfersOnlyUnorderedWakes(t *testing.T) {
	s := &scripted{decision: policy.Decision{Replicas: 1}}
	c := controllerOf(s, usual, 0)
	c.Step(reading(100, 1, 1))
	c.Scaled(0)
	c.Step(reading(101, 1, 0))
	c.Step(reading(102, 0, 0))
	c.Scaled(1)
	c.Step(reading(103, 1, 0))
	for i, want := range []bool{false, true, false, false} {
		if s.seen[i].Woke != want {
			t.Errorf("tick %d: woke is %v", i, s.seen[i].Woke)
		}
	}
}

func TestHoldsAWakingFunctionUntilItsRequestCouldBeSeen(t *testing.T) {
	c := controllerOf(&scripted{decision: policy.Decision{Next: policy.Never}}, usual, 5)
	c.Step(reading(100, 0, 0))
	var got []int
	for now := policy.Time(101); now < 113; now++ {
		got = append(got, c.Step(reading(now, 1, min(1, max(0, int(now)-103)))))
	}
	if want := "[1 1 1 1 1 1 1 1 1 1 0 0]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestHoldsAFunctionThatWasNotAskedAboutDuringASlowStart(t *testing.T) {
	s := &scripted{decision: policy.Decision{Replicas: 1, Next: policy.Never}}
	c := controllerOf(s, usual, 0)
	c.Step(reading(100, 1, 0))
	s.decision.Replicas = 0
	if got := c.Step(reading(130, 1, 1)); got != 1 {
		t.Errorf("got %d", got)
	}
}

func TestWatchesAFunctionThatIsFoundScaledOutBeforeScalingItDown(t *testing.T) {
	c := controllerOf(&scripted{decision: policy.Decision{Replicas: 1, Next: policy.Never}}, usual, 0)
	for now := policy.Time(100); now <= 130; now++ {
		if got := c.Step(reading(now, 4, 4)); (got == 1) != (now == 130) {
			t.Errorf("got %d at %d", got, now)
		}
	}
}

func TestALongRequestIsOneRequest(t *testing.T) {
	s := &scripted{decision: policy.Decision{Replicas: 1}}
	c := controllerOf(s, usual, 0)
	running, ended := reading(100, 1, 1), reading(101, 1, 1)
	running.InFlight, ended.Finished, ended.Busy = 1, 1, 45
	c.Step(running)
	c.Step(ended)
	if s.seen[0].Concurrency != 1 || s.seen[1].Concurrency != 1 {
		t.Errorf("got %+v", s.seen)
	}
}

func TestAnyDecisionIsMadeSafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bounds := policy.Scaling{Min: rapid.IntRange(1, 3).Draw(t, "min"), Max: 5, NeverZero: rapid.Bool().Draw(t, "never zero")}
		s := &scripted{decision: policy.Decision{Replicas: rapid.IntRange(-2, 9).Draw(t, "wanted")}}
		r := reading(100, rapid.IntRange(0, 7).Draw(t, "desired"), rapid.IntRange(0, 2).Draw(t, "ready"))
		r.InFlight = rapid.Int64Range(0, 1).Draw(t, "in flight")
		c := controllerOf(s, bounds, 0)
		got := c.Step(r)
		switch {
		case c.Next() <= r.Now:
			t.Fatalf("next is %d", c.Next())
		case got == r.Desired:
		case got == 0 && (bounds.NeverZero || r.InFlight > 0), got < r.Desired && r.Ready == 0:
			t.Fatalf("scaled down to %d", got)
		case got != 0 && (got < bounds.Min || got > bounds.Max):
			t.Fatalf("%d is out of bounds", got)
		}
	})
}

type sharing struct{ merges []string }

func (*sharing) NewScaler(f policy.Function) policy.Scaler { return &scripted{name: f.Name} }
func (*sharing) MergeEvery() policy.Seconds                { return 10 }
func (s *sharing) Merge(period policy.Time, scalers []policy.Scaler) {
	merge := fmt.Sprint(period)
	for _, scaler := range scalers {
		merge += scaler.(*scripted).name
	}
	s.merges = append(s.merges, merge)
}

func TestMergesOnceAPeriodInOrderOfName(t *testing.T) {
	shared := &sharing{}
	group := NewGroup(shared, 0)
	for _, name := range []string{"c", "a", "b"} {
		group.Controller(policy.Function{Name: name})
	}
	group.Merge(103)
	group.Merge(109)
	if until := group.PeriodEnd(109); until != 110 {
		t.Errorf("valid until %d", until)
	}
	group.Forget("b")
	group.Merge(150)
	if got := fmt.Sprint(shared.merges); got != "[100abc 150ac]" {
		t.Error(got)
	}
}
