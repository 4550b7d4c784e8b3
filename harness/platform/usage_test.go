package platform

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
)

// meteredRuntime reports whatever CPU time the test sets.
type meteredRuntime struct {
	runtimes.Runtime
	cpu atomic.Int64
}

type meteredFunction struct {
	runtimes.Function
	cpu *atomic.Int64
}

func (m *meteredRuntime) Deploy(ctx context.Context, spec runtimes.Spec, watcher runtimes.Watcher) (runtimes.Function, error) {
	function, err := m.Runtime.Deploy(ctx, spec, watcher)
	return meteredFunction{function, &m.cpu}, err
}

func (m meteredFunction) Usage(ctx context.Context, replica string) (runtimes.Usage, error) {
	usage, err := m.Function.Usage(ctx, replica)
	usage.CPU = time.Duration(m.cpu.Load())
	return usage, err
}

func TestSamplesCoverEveryRequestAndNoSkippedTime(t *testing.T) {
	metered := &meteredRuntime{}
	metered.cpu.Store(int64(time.Hour)) // The start-up's, which no sample includes.
	g := newRig(t, func(c *Config) { metered.Runtime, c.Runtime = c.Runtime, metered })
	g.deploy("")
	g.await("the first reading", func() bool { return g.describe().Usage != nil })
	var calls []time.Time
	work := func() {
		metered.cpu.Add(int64(300 * time.Millisecond))
		g.advance(time.Second)
		g.expect(g.call(""), 200)
		g.awaitQuiet()
		calls = append(calls, g.now())
	}
	expectCovered := func(cpu time.Duration) {
		t.Helper()
		for _, at := range calls {
			if !slices.ContainsFunc(g.sampled(), func(s UsageSample) bool { return s.From.Before(at) && !s.To.Before(at) }) {
				t.Fatalf("no sample covers %v: %+v", at, g.sampled())
			}
		}
		end, total := epoch, time.Duration(0)
		for _, sample := range g.sampled() {
			if sample.From.Before(end) || sample.To.Sub(sample.From) >= time.Hour || sample.MemoryBytes != 8<<20 || sample.Replica != "f-1" {
				t.Fatalf("after %v came %+v", end, sample)
			}
			end, total = sample.To, total+sample.CPU
		}
		if !end.Equal(g.now()) || total != cpu {
			t.Fatalf("samples have %v of CPU up to %v, want %v up to %v", total, end, cpu, g.now())
		}
	}

	work()
	g.Sample(t.Context())
	expectCovered(300 * time.Millisecond)
	if usage := g.describe().Usage; usage.MilliCPU == 0 || usage.MemoryBytes != 8<<20 {
		t.Errorf("usage is %+v", usage)
	}
	g.advance(time.Hour)
	if usage := g.describe().Usage; usage.MilliCPU != 0 {
		t.Errorf("an hour later, usage is %+v", usage)
	}
	work()
	g.scaleTo(0)
	g.awaitQuiet()
	expectCovered(600 * time.Millisecond)
}

func TestAnIdleReplicaIsSampledInRealTime(t *testing.T) {
	g := newRig(t)
	g.deploy("")
	g.await("a sample", func() bool { return len(g.sampled()) > 0 })
}

func TestCPURate(t *testing.T) {
	for name, test := range map[string]struct {
		// readings are pairs of time and CPU, in milliseconds.
		readings [][2]time.Duration
		skipped  time.Duration
		want     float64
	}{
		"the latest second":          {[][2]time.Duration{{1000, 900}, {2000, 1100}}, 0, 200},
		"across a skip":              {[][2]time.Duration{{1000, 900}, {101_000, 1100}}, 0, 2},
		"a reading soon after one":   {[][2]time.Duration{{998, 90}, {1000, 100}}, 0, 100},
		"after a skip, not yet read": {[][2]time.Duration{{1000, 900}}, time.Hour, 0},
	} {
		first := reading{at: epoch}
		m := meter{last: first, window: first, nextWindow: first}
		for _, r := range test.readings {
			m.record(reading{at: epoch.Add(r[0] * 1e6), Usage: runtimes.Usage{CPU: r[1] * 1e6}}, time.Now())
		}
		if got := m.milliCPU(m.last.at.Add(test.skipped)); got != test.want {
			t.Errorf("%s: got %v millicores, want %v", name, got, test.want)
		}
	}
}

func TestBusyCountsOverlappingRequestsOnce(t *testing.T) {
	g := newRig(t)
	g.deploy("")
	g.awaitQuiet()
	g.advance(time.Minute)
	for i := range int64(2) {
		defer g.callMany(1, "/block")()
		g.awaitBlocked(i + 1)
		g.advance(time.Second)
	}
	g.scaleTo(0)
	g.awaitState(Draining)
	g.advance(time.Second)
	g.unblock()
	g.awaitQuiet()

	var got []time.Duration
	for _, state := range []State{Starting, Ready, Draining, Gone} {
		got = append(got, g.entered(state)[0].Busy)
	}
	if want := []time.Duration{0, 0, 2 * time.Second, 3 * time.Second}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
