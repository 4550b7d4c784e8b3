package loop

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http/httptest"
	"runtime"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/thaw"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

type discard struct{}

func (discard) Load(string) (Saved, bool) { return Saved{}, false }
func (discard) Save(string, Saved)        {}
func (discard) Reject(string, error)      {}

// BenchmarkTick times whole ticks over loopback HTTP: the list, the metrics, thaw, scale calls, logs, and copying state out.
// Its memory is all that the process holds from the system, the stand-in's included.
func BenchmarkTick(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			functions := openfaastest.NewFleet(size)
			server := httptest.NewServer(functions)
			defer server.Close()
			gateway, _ := openfaas.NewClient(server.URL, "")
			page, _ := demand.NewPage(server.URL)
			spec, _ := policy.ParseSpec(thaw.Name, []policy.Kind{thaw.Kind})
			l := New(Config{
				Gateway: gateway, Demand: page, Group: control.NewGroup(spec.New(), 0), Slots: control.DefaultSlots,
				Log: slog.New(slog.NewJSONHandler(io.Discard, nil)), Store: discard{},
			})
			now := policy.Time(1_800_000_000)
			tick := func(span policy.Seconds) time.Duration {
				now += span
				functions.Advance(int64(now), int64(span))
				began := time.Now()
				if _, err := l.Step(b.Context(), now); err != nil {
					b.Fatal(err)
				}
				return time.Since(began)
			}
			// An hour to learn from, and then the first minute at full pace.
			for i := range 300 {
				tick(map[bool]policy.Seconds{true: 15, false: 1}[i < 240])
			}
			var took []time.Duration
			var total time.Duration
			var held uint64
			before := l.Status().Totals
			for b.Loop() {
				for range 300 {
					took = append(took, tick(1))
					total, held = total+took[len(took)-1], max(held, heldBytes())
				}
			}
			slices.Sort(took)
			status := l.Status()
			after := status.Totals
			if status.States[Managed] != size || after.ScaleDowns == before.ScaleDowns {
				b.Fatalf("it was not at work: %+v", status)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total.Seconds()*1000/float64(len(took)), "mean-ms")
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(took[len(took)-1].Seconds()*1000, "max-ms")
			b.ReportMetric(float64(after.ScaleUps+after.ScaleDowns-before.ScaleUps-before.ScaleDowns)/float64(len(took)), "scales/tick")
			b.ReportMetric(float64(held)/1e6, "MB")
		})
	}
}

func heldBytes() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

// BenchmarkMonth plays 30 days in ticks of 15 s. Of its 20 functions, one is replaced by a new one every half hour.
func BenchmarkMonth(b *testing.B) {
	const alive, ticksInADay = 20, 24 * 60 * 4
	for b.Loop() {
		w, random, deployed := newWorld(b, openfaastest.Standard, "thaw"), rand.New(rand.NewPCG(1, 1)), 0
		w.restart(Config{All: true, Store: discard{}})
		w.Log = slog.New(slog.NewJSONHandler(io.Discard, nil))
		for day := 1; day <= 30; day++ {
			// The stand-in, which shares this heap, keeps every counter until it restarts.
			w.Restart()
			for tick := range ticksInADay {
				for due := tick%120 == 0; due || deployed < alive; due = false {
					w.deploy(fmt.Sprint("f", deployed))
					if deployed++; deployed > alive {
						w.Remove(fmt.Sprint("f", deployed-alive-1))
						delete(w.waiting, fmt.Sprint("f", deployed-alive-1))
					}
				}
				w.call(fmt.Sprint("f", deployed-1-random.IntN(1+random.IntN(alive))), 1)
				w.tick(15)
			}
			if day == 2 || day == 15 || day == 30 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.GC()
				runtime.ReadMemStats(&stats)
				b.ReportMetric(float64(stats.HeapAlloc)/1e6, fmt.Sprintf("MB-on-day-%d", day))
			}
		}
	}
}
