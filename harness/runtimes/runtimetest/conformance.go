package runtimetest

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

// Subject is a runtime under test. Given the spec of Hello, its replicas must name themselves in X-Replica.
type Subject struct {
	runtimes.Runtime
	// Crashing passes Check, but its replicas never become ready.
	Crashing runtimes.Spec
	// MissingImage fails Check.
	MissingImage string
	// Kill ends a replica behind the runtime's back.
	Kill func(replica string)
	// Leftovers counts the processes, containers or pods that the runtime has made and not removed.
	Leftovers func() int
}

// Hello is the spec of the built-in hello-world.
func Hello() runtimes.Spec {
	return runtimes.Spec{
		Name: "hello", Image: builtin.Image, Env: map[string]string{"function": "hello-world"},
		Limits: openfaas.Limits{MemoryBytes: 128 << 20, MilliCPU: 1000},
	}
}

// Crashing is the spec of a built-in function that does not exist, whose replicas exit at once.
func Crashing() runtimes.Spec {
	spec := Hello()
	spec.Env["function"] = "no-such-function"
	return spec
}

// Conform tests a runtime against the contract. It opens one for each test, and closes it.
func Conform(t *testing.T, open func(*testing.T) Subject) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, Subject)
	}{
		{"scales out and back to zero", scalesOutAndBack},
		{"serves until drained", servesUntilDrained},
		{"cancels starts", cancelsStarts},
		{"replaces a dead replica", replacesTheDead},
		{"reports failed starts", reportsFailedStarts},
		{"refuses a missing image", refusesMissingImage},
		{"resizes in place", resizesInPlace},
		{"rolls an update", rollsAnUpdate},
		{"keeps serving through a bad update", survivesBadUpdate},
		{"reads usage", readsUsage},
		{"kills when removal is cut short", killsWhenCutShort},
		{"never reuses a name", neverReusesNames},
		{"closes with replicas running", closesWhileRunning},
	} {
		t.Run(test.name, func(t *testing.T) {
			subject := open(t)
			t.Cleanup(func() {
				Must(t, subject.Close(t.Context()))
				if left := subject.Leftovers(); left != 0 {
					t.Errorf("%d replicas were left behind", left)
				}
			})
			test.run(t, subject)
		})
	}
}

func scalesOutAndBack(t *testing.T, s Subject) {
	d := Deploy(t, s, Hello())
	if left := s.Leftovers(); left != 0 {
		t.Fatalf("deploying started %d replicas", left)
	}
	d.Scale(3)
	d.Await(Ready, 3)
	for _, ready := range d.Events(Ready) {
		if !ready.Answers() || !strings.HasPrefix(ready.Replica, "hello-") {
			t.Errorf("%s does not answer as a replica of hello at %s", ready.Replica, ready.Address)
		}
	}
	if count := s.Leftovers(); count != 3 {
		t.Errorf("counted %d replicas, want 3", count)
	}
	d.Scale(0)
	d.Await(Gone, 3)
	requireAllStopped(t, d)
}

func servesUntilDrained(t *testing.T, s Subject) {
	d := Deploy(t, s, Hello())
	ready := d.Start()
	release := d.HoldDrains()
	d.Scale(0)
	d.Await(Drain, 1)
	// A draining replica does not count, and another's start is time enough for a premature stop to show.
	d.Scale(1)
	d.Await(Ready, 2)
	if !ready.Answers() {
		t.Error("the replica stopped before it was drained")
	}
	release()
	if gone := d.Await(Gone, 1); gone.Replica != ready.Replica || gone.Cause != nil {
		t.Errorf("got %v, want %s stopped on purpose", gone, ready.Replica)
	}
}

func cancelsStarts(t *testing.T, s Subject) {
	d := Deploy(t, s, Hello())
	d.Scale(3)
	d.Await(Starting, 3)
	d.Scale(0)
	d.Await(Gone, 3)
	requireAllStopped(t, d)
}

func replacesTheDead(t *testing.T, s Subject) {
	d := Deploy(t, s, Hello())
	s.Kill(d.Start().Replica)
	d.AwaitCause(1)
	if !d.Await(Ready, 2).Answers() {
		t.Error("the replacement does not answer")
	}
	if drains := d.Events(Drain); len(drains) != 0 {
		t.Errorf("drained the dead: %v", drains)
	}
}

func reportsFailedStarts(t *testing.T, s Subject) {
	d := Deploy(t, s, s.Crashing)
	d.Scale(1)
	d.AwaitCause(1)
	d.AwaitCause(2)
	if ready := d.Events(Ready); len(ready) != 0 {
		t.Errorf("became ready: %v", ready)
	}
	Must(t, d.Update(t.Context(), Hello()))
	d.Await(Ready, 1)
}

func refusesMissingImage(t *testing.T, s Subject) {
	spec := Hello()
	spec.Image = s.MissingImage
	_, deployErr := s.Deploy(t.Context(), spec, nil)
	updateErr := Deploy(t, s, Hello()).Update(t.Context(), spec)
	for _, err := range []error{s.Check(t.Context(), spec), deployErr, updateErr} {
		if err == nil || !strings.Contains(err.Error(), spec.Image) {
			t.Errorf("got %v, want an error that names %s", err, spec.Image)
		}
	}
}

func resizesInPlace(t *testing.T, s Subject) {
	spec := Hello()
	d := Deploy(t, s, spec)
	ready := d.Start()
	spec.Limits = openfaas.Limits{MemoryBytes: 512 << 20, MilliCPU: 500}
	Must(t, d.Update(t.Context(), spec))
	if !ready.Answers() {
		t.Error("the resized replica does not answer")
	}
	if resized := d.Await(Resized, 1); resized.Replica != ready.Replica || resized.Limits != spec.Limits {
		t.Errorf("the watcher was told %v", resized)
	}
	Must(t, d.Remove(t.Context()))
	if starts := d.Events(Starting); len(starts) != 1 {
		t.Errorf("resizing started replicas: %v", starts)
	}
}

func rollsAnUpdate(t *testing.T, s Subject) {
	spec := Hello()
	d := Deploy(t, s, spec)
	d.Scale(2)
	d.Await(Ready, 2)
	spec.Env = maps.Clone(spec.Env)
	spec.Env["colour"] = "green"
	Must(t, d.Update(t.Context(), spec))
	d.Await(Gone, 2)

	serving := 2
	for _, event := range d.Events(Ready, Drain)[2:] {
		if event.Kind == Ready {
			serving++
		} else if serving--; serving < 2 {
			t.Errorf("%s was drained before its replacement was ready", event.Replica)
		}
	}
	for i, ready := range d.Events(Ready) {
		if isNew := i >= 2; ready.Answers() != isNew {
			t.Errorf("%s answers: %t, want %t", ready.Replica, !isNew, isNew)
		}
	}
}

func survivesBadUpdate(t *testing.T, s Subject) {
	d := Deploy(t, s, Hello())
	ready := d.Start()
	Must(t, d.Update(t.Context(), s.Crashing))
	d.AwaitCause(2)
	if !ready.Answers() || len(d.Events(Drain)) != 0 {
		t.Error("the old replica was given up for one that never became ready")
	}
}

func readsUsage(t *testing.T, s Subject) {
	d := Deploy(t, s, Hello())
	ready := d.Start()
	before, err := d.Usage(t.Context(), ready.Replica)
	Must(t, err)
	for range 50 {
		ready.Answers()
	}
	after, err := d.Usage(t.Context(), ready.Replica)
	Must(t, err)
	if after.CPU <= before.CPU || after.CPU > time.Minute || after.MemoryBytes < 64<<10 || after.MemoryBytes > 128<<20 {
		t.Errorf("usage went from %+v to %+v over 50 requests", before, after)
	}
	d.Scale(0)
	d.Await(Gone, 1)
	if usage, err := d.Usage(t.Context(), ready.Replica); err == nil {
		t.Errorf("a replica that is gone uses %+v", usage)
	}
}

func killsWhenCutShort(t *testing.T, s Subject) {
	d := Deploy(t, s, Hello())
	d.Start()
	d.HoldDrains()
	ctx, cancel := context.WithCancel(t.Context())
	removed := make(chan error, 1)
	go func() { removed <- d.Remove(ctx) }()
	d.Await(Drain, 1)
	cancel()
	Must(t, <-removed)
	requireAllStopped(t, d)
}

func neverReusesNames(t *testing.T, s Subject) {
	d := Deploy(t, s, Hello())
	first := d.Start()
	Must(t, d.Remove(t.Context()))
	if second := Deploy(t, s, Hello()).Start(); second.Replica == first.Replica {
		t.Errorf("%s named two replicas", first.Replica)
	}
}

func closesWhileRunning(t *testing.T, s Subject) {
	d := Deploy(t, s, Hello())
	d.Start()
	d.Scale(2)
	Must(t, s.Close(t.Context()))
	d.Scale(3)
	requireAllStopped(t, d)
	if _, err := s.Deploy(t.Context(), Hello(), nil); err == nil {
		t.Error("a closed runtime took a deployment")
	}
}

func requireAllStopped(t *testing.T, d *Deployment) {
	t.Helper()
	if started, gone := d.Events(Starting), d.Events(Gone); len(started) != len(gone) {
		t.Errorf("started %v, but only %v went", started, gone)
	}
	for _, event := range d.Events(Ready, Gone) {
		if event.Cause != nil {
			t.Errorf("%s was stopped on purpose, but has the cause %q", event.Replica, event.Cause)
		}
		if event.Kind == Ready && event.Answers() {
			t.Errorf("%s still answers", event.Replica)
		}
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
