package control

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
)

const mebibyte = 1 << 20

// greedy always asks for the same limits.
type greedy struct {
	scripted
	wanted policy.Limits
}

func (g *greedy) Resize(_, _ policy.Limits) (policy.Limits, string) { return g.wanted, "asked" }

func groupWanting(g *greedy) *Group {
	g.decision.Replicas = 1
	return NewGroup(policy.Func(func(policy.Function) policy.Scaler { return g }), 0)
}

func using(now policy.Time, mebibytes float64, load policy.Load) policy.Reading {
	r := reading(now, 1, 1)
	r.Load, r.Usage = load, &policy.Usage{MemoryBytes: mebibytes * mebibyte}
	return r
}

var (
	deployed = policy.Function{Scaling: usual, Limits: policy.Limits{MilliCPU: 500, MemoryBytes: 256 * mebibyte}}
	served   = policy.Load{Started: 1, Finished: 1}
)

func TestMemoryNeverShrinksBelowThePeakAndItsHeadroom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &greedy{}
		c := groupWanting(g).Controller(deployed)
		current, peak, called := deployed.Limits.MemoryBytes, 0.0, false
		for now := range policy.Time(30) {
			used := min(rapid.Float64Range(1, 100).Draw(t, "used"), float64(current)/mebibyte)
			calls := rapid.Int64Range(0, 1).Draw(t, "calls")
			peak, called = max(peak, used), called || calls > 0
			g.wanted.MemoryBytes = rapid.Int64Range(0, 300).Draw(t, "wanted") * mebibyte
			c.Step(using(100+now, used, policy.Load{Started: calls, Finished: calls}))
			resize, due := c.Resize()
			if due {
				if !called && resize.Limits.MemoryBytes < current {
					t.Fatal("shrank before any request had been served")
				}
				c.Resized(resize.Limits)
				current = resize.Limits.MemoryBytes
			}
			if float64(current)/mebibyte < max(1.5*peak, peak+16)-0.001 {
				t.Fatalf("a limit of %d MiB for a peak of %v", current/mebibyte, peak)
			}
		}
	})
}

func TestLimitsStayAboveRequestsAndAreNotAdded(t *testing.T) {
	requesting, unlimited := deployed, policy.Function{Scaling: usual}
	requesting.RequestedMilliCPU, requesting.RequestedMemoryBytes = 200, 100*mebibyte
	for function, want := range map[policy.Function]policy.Limits{
		requesting: {MilliCPU: 200, MemoryBytes: 100 * mebibyte},
		unlimited:  {},
	} {
		c := groupWanting(&greedy{wanted: policy.Limits{MilliCPU: 50, MemoryBytes: 32 * mebibyte}}).Controller(function)
		c.Step(using(100, 5, served))
		if resize, _ := c.Resize(); resize.Limits != want {
			t.Errorf("%+v was given %+v", function, resize)
		}
	}
}

func TestAFailureUnderLoweredMemoryRaisesItForGood(t *testing.T) {
	c := groupWanting(&greedy{wanted: policy.Limits{MemoryBytes: 32 * mebibyte}}).Controller(deployed)
	for i, tick := range []struct {
		load policy.Load
		want int64
	}{
		{served, 32},
		{policy.Load{Finished: 1, Errors: 1, Refused: 1}, 32},
		{policy.Load{Finished: 1, Errors: 1}, 64},
		{served, 48},
	} {
		if got := step(c, using(100+policy.Time(i), 5, tick.load)); got != tick.want {
			t.Errorf("step %d left %d MiB, want %d", i, got, tick.want)
		}
	}
}

func TestOnlySomeoneElsesLimitsStartAFunctionAfresh(t *testing.T) {
	group := groupWanting(&greedy{wanted: policy.Limits{MilliCPU: 250}})
	c := group.Controller(deployed)
	c.Step(using(100, 5, served))
	resize, _ := c.Resize()
	listed := deployed
	if group.Controller(listed) != c {
		t.Error("forgot a function whose resize had not yet been made")
	}
	if listed.Limits = resize.Limits; group.Controller(listed) != c {
		t.Error("forgot a function that it had resized")
	}
	if group.Controller(deployed) == c {
		t.Error("kept what it knew of a function that was redeployed")
	}
}

// step makes any resize that is due, and returns the memory limit in MiB.
func step(c *Controller, reading policy.Reading) int64 {
	c.Step(reading)
	if resize, due := c.Resize(); due {
		c.Resized(resize.Limits)
	}
	return c.function.Limits.MemoryBytes / mebibyte
}

var failed = policy.Load{Finished: 1, Errors: 1}

func TestUndoesALoweringFromAboveTheDeployedLimit(t *testing.T) {
	g := &greedy{}
	c := groupWanting(g).Controller(deployed)
	for i, mebibytes := range []int64{1024, 512} {
		g.wanted.MemoryBytes = mebibytes * mebibyte
		step(c, using(100+policy.Time(i), 100, served))
	}
	if got := step(c, using(102, 100, failed)); got != 1024 {
		t.Errorf("a failure under 512 MiB left %d", got)
	}
}

func TestThePeakOutlastsSomeoneElsesChanges(t *testing.T) {
	group := groupWanting(&greedy{wanted: policy.Limits{MemoryBytes: 32 * mebibyte}})
	c := group.Controller(deployed)
	step(c, using(100, 80, served))
	relabelled := c.function
	relabelled.Scaling.Max--
	c = group.Controller(relabelled)
	if got := step(c, using(101, 5, served)); got != 120 {
		t.Errorf("%d MiB after a change of labels, for a peak of 80", got)
	}
	if got := step(c, using(102, 5, failed)); got != 240 {
		t.Errorf("a failure under the lowered limit left %d MiB", got)
	}
	if got := step(group.Controller(deployed), using(103, 5, served)); got != 180 {
		t.Errorf("%d MiB after a deploy, though a request failed under 120", got)
	}
}

func TestAsksAgainForMemoryWhileThePolicySleeps(t *testing.T) {
	g := &greedy{wanted: policy.Limits{MemoryBytes: 32 * mebibyte}}
	c := groupWanting(g).Controller(deployed)
	g.decision.Next = policy.Never
	step(c, using(100, 5, served))
	for now := policy.Time(101); now < 104; now++ {
		c.Step(using(now, 30, policy.Load{}))
		if resize, due := c.Resize(); !due || resize.Limits.MemoryBytes != 64*mebibyte {
			t.Errorf("at %d, 30 MiB in use of 32 gave %+v, %v", now, resize, due)
		}
	}
}
