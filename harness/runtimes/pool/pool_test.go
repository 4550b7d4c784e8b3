package pool_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/openfaas"
)

var must = runtimetest.Must

// deployed runs the test on a fake clock, with a function of the image.
func deployed(t *testing.T, image string, test func(*testing.T, *stub, *runtimetest.Deployment)) {
	synctest.Test(t, func(t *testing.T) {
		launcher, runtime := newStub()
		test(t, launcher, runtimetest.Deploy(t, runtime, runtimes.Spec{Name: "f", Image: image}))
	})
}

func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func wantReplicas(t *testing.T, d *runtimetest.Deployment, kind runtimetest.Kind, want ...string) {
	t.Helper()
	synctest.Wait()
	var got []string
	for _, event := range d.Events(kind) {
		got = append(got, event.Replica)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("%s: %v, want %v", kind, got, want)
	}
}

func TestScaleDownTakesStartingReplicasThenTheNewest(t *testing.T) {
	deployed(t, "good", func(t *testing.T, _ *stub, d *runtimetest.Deployment) {
		d.Scale(3)
		pass(launchTime)
		d.Scale(4)
		wantReplicas(t, d, runtimetest.Starting, "f-1", "f-2", "f-3", "f-4")
		d.Scale(3)
		wantReplicas(t, d, runtimetest.Gone, "f-4")
		d.Scale(1)
		wantReplicas(t, d, runtimetest.Drain, "f-2", "f-3")
	})
}

func TestDrainHasNoDeadlineButEndsWithTheReplica(t *testing.T) {
	deployed(t, "good", func(t *testing.T, launcher *stub, d *runtimetest.Deployment) {
		d.Start()
		d.HoldDrains()
		d.Scale(0)
		pass(24 * time.Hour)
		wantReplicas(t, d, runtimetest.Gone)
		launcher.kill("f-1")
		d.AwaitCause(1, "exit status 9")
	})
}

func TestStubbornReplicaIsKilledAfterItsGrace(t *testing.T) {
	deployed(t, "stubborn", func(t *testing.T, _ *stub, d *runtimetest.Deployment) {
		d.Start()
		d.Scale(0)
		pass(time.Second)
		wantReplicas(t, d, runtimetest.Gone)
		pass(time.Second)
		wantReplicas(t, d, runtimetest.Gone, "f-1")
	})
}

func TestFailingStartsBackOff(t *testing.T) {
	deployed(t, "crash", func(t *testing.T, launcher *stub, d *runtimetest.Deployment) {
		d.Scale(1)
		d.AwaitCause(1, "could not start: no such file")
		// Two at once, eight more in 12.75 s, then one each 10 s.
		pass(time.Minute)
		if got := launcher.launched(); got != 14 {
			t.Errorf("%d launches in a minute, want 14", got)
		}
		must(t, d.Update(t.Context(), runtimes.Spec{Name: "f", Image: "crash"}))
		synctest.Wait()
		if got := launcher.launched(); got != 16 {
			t.Errorf("%d launches, want an update to retry at once", got)
		}
	})
}

func TestOnlyACrashLoopDelaysAReplacement(t *testing.T) {
	for lifetime, wantDelay := range map[time.Duration]bool{time.Second: true, time.Minute: false} {
		deployed(t, "good", func(t *testing.T, launcher *stub, d *runtimetest.Deployment) {
			d.Scale(1)
			for nth := 1; nth <= 3; nth++ {
				replica := d.Await(runtimetest.Ready, nth).Replica
				pass(lifetime)
				launcher.kill(replica)
			}
			d.AwaitCause(1, "died: exit status 9", `last output: "\x1b[2Jlast words"`)
			synctest.Wait()
			if delayed := launcher.launched() == 3; delayed != wantDelay {
				t.Errorf("after lives of %s, delayed: %t", lifetime, delayed)
			}
		})
	}
}

func TestReplicasThatDieTogetherAreReplacedAtOnce(t *testing.T) {
	deployed(t, "good", func(t *testing.T, launcher *stub, d *runtimetest.Deployment) {
		d.Scale(10)
		pass(launchTime)
		for replica := range launcher.specs() {
			launcher.kill(replica)
		}
		pass(launchTime)
		if got := len(launcher.specs()); got != 10 {
			t.Errorf("%d of 10 are back", got)
		}
	})
}

func TestHealthCheckThatNeverPasses(t *testing.T) {
	deployed(t, "sick", func(_ *testing.T, _ *stub, d *runtimetest.Deployment) {
		d.Scale(1)
		pass(2 * time.Minute)
		d.AwaitCause(1, "health check never passed", "answered 503", "last words")
	})
}

func TestRollingUpdateAddsOneReplicaAtATime(t *testing.T) {
	deployed(t, "old", func(t *testing.T, _ *stub, d *runtimetest.Deployment) {
		d.Scale(2)
		pass(launchTime)
		must(t, d.Update(t.Context(), runtimes.Spec{Name: "f", Image: "new"}))
		wantReplicas(t, d, runtimetest.Starting, "f-1", "f-2", "f-3")
		wantReplicas(t, d, runtimetest.Drain)
		pass(launchTime)
		wantReplicas(t, d, runtimetest.Drain, "f-2")
		pass(launchTime)
		wantReplicas(t, d, runtimetest.Drain, "f-1", "f-2")
	})
}

// Whatever happens, in whatever order, the function settles on the latest count and spec, and its
// watcher hears of each life in order.
func TestConverges(t *testing.T) {
	type step struct {
		Action, Image string
		Number        int
		Then          time.Duration
	}
	steps := rapid.SliceOf(rapid.Custom(func(t *rapid.T) step {
		return step{
			Action: rapid.SampledFrom([]string{"scale", "replace", "resize", "kill"}).Draw(t, "action"),
			Image:  rapid.SampledFrom([]string{"good", "rigid", "stubborn", "crash", "sick"}).Draw(t, "image"),
			Number: rapid.IntRange(0, 4).Draw(t, "number"),
			Then:   rapid.SampledFrom([]time.Duration{0, launchTime / 2, launchTime, 5 * launchTime}).Draw(t, "then"),
		}
	}))
	for seed := range 200 {
		script := steps.Example(seed)
		deployed(t, "good", func(t *testing.T, launcher *stub, d *runtimetest.Deployment) {
			spec, desired := runtimes.Spec{Name: "f", Image: "good"}, 0
			for _, step := range script {
				switch step.Action {
				case "scale":
					desired = step.Number
					d.Scale(desired)
				case "replace":
					spec.Image = step.Image
					must(t, d.Update(t.Context(), spec))
				case "resize":
					spec.Limits.MilliCPU = int64(step.Number)
					must(t, d.Update(t.Context(), spec))
				case "kill":
					if names := slices.Sorted(maps.Keys(launcher.specs())); len(names) > 0 {
						launcher.kill(names[step.Number%len(names)])
					}
				}
				time.Sleep(step.Then)
			}
			if spec.Image == "crash" || spec.Image == "sick" {
				spec.Image = "good"
				must(t, d.Update(t.Context(), spec))
			}
			pass(time.Minute)

			got := slices.AppendSeq([]runtimes.Spec{}, maps.Values(launcher.specs()))
			if diff := cmp.Diff(slices.Repeat([]runtimes.Spec{spec}, desired), got); diff != "" {
				t.Fatalf("after %v:\n%s", script, diff)
			}
			if alive := len(d.Events(runtimetest.Starting)) - len(d.Events(runtimetest.Gone)); alive != desired {
				t.Fatalf("after %v, the watcher knows of %d replicas, want %d", script, alive, desired)
			}
		})
	}
}

// meddler does, from inside each call, what the platform may do: take the lock held around Scale, and scale.
type meddler struct {
	sync.Mutex
	function runtimes.Function
	gone     chan error
}

func (m *meddler) scale(replicas int) {
	m.Lock()
	defer m.Unlock()
	m.function.Scale(replicas)
}

func (m *meddler) Starting(string)                 { m.scale(1) }
func (m *meddler) Ready(string, string)            { m.scale(0) }
func (m *meddler) Resized(string, openfaas.Limits) { m.scale(0) }
func (m *meddler) Drain(context.Context, string)   { m.scale(0) }

func (m *meddler) Gone(_ string, cause error) {
	m.scale(0)
	m.gone <- cause
}

func TestWatcherMayScale(t *testing.T) {
	for _, image := range []string{"good", "crash"} {
		synctest.Test(t, func(t *testing.T) {
			launcher, runtime := newStub()
			watcher := &meddler{gone: make(chan error)}
			var err error
			watcher.function, err = runtime.Deploy(t.Context(), runtimes.Spec{Name: "f", Image: image}, watcher)
			must(t, err)
			watcher.scale(1)
			if cause := <-watcher.gone; (cause != nil) != (image == "crash") {
				t.Errorf("%s: cause %v", image, cause)
			}
			pass(time.Minute)
			if got := launcher.launched(); got != 1 {
				t.Errorf("%s: %d launches, want 1", image, got)
			}
		})
	}
}

func TestBadSpecsAreRefused(t *testing.T) {
	_, runtime := newStub()
	for want, spec := range map[string]runtimes.Spec{
		`name "a/b"`:         {Name: "a/b"},
		`secret name "../a"`: {Name: "f", Secrets: map[string][]byte{"../a": nil}},
		`variable "a=b"`:     {Name: "f", Env: map[string]string{"a=b": ""}},
		`variable "a"`:       {Name: "f", Env: map[string]string{"a": "\x00"}},
	} {
		if err := runtime.Check(t.Context(), spec); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error about the %s", err, want)
		}
	}
	d := runtimetest.Deploy(t, runtime, runtimes.Spec{Name: "f"})
	if err := d.Update(t.Context(), runtimes.Spec{Name: "g"}); err == nil {
		t.Error("a function was renamed")
	}
	must(t, d.Remove(t.Context()))
	if err := d.Update(t.Context(), runtimes.Spec{Name: "f"}); err == nil {
		t.Error("a removed function was updated")
	}
}

func TestCloseCleansUpAfterItsContextHasEnded(t *testing.T) {
	_, runtime := newStub()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, runtime.Close(ctx))
}
