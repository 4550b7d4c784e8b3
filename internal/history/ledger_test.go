package history

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func openLedger(t rapid.TB, dir string, length time.Duration) *ledger {
	from := time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
	g := newGrid(Request{From: from, To: from.Add(length), Step: time.Minute})
	rows, err := newTable(g, dir)
	if err != nil {
		t.Fatal(err)
	}
	return newLedger(g, rows)
}

// With restarts, calls can be lost, but none is ever made up. Without them, gaps lose nothing.
func TestTheLedgerNeverInventsACall(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		book := openLedger(t, dir, time.Hour)
		defer book.table.spool.Close()
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		restarts, gaps, most := rapid.Float64Range(0, 0.1).Draw(t, "restarts"), rapid.Float64Range(0, 0.9).Draw(t, "gaps"), rapid.IntRange(1, 30).Draw(t, "most")
		scraped := &target{gateway: newGateway()}
		var counters [3]reading
		truth, restarted := int64(0), false
		for step := range book.grid.count {
			inPeriod := step >= book.grid.first
			if inPeriod && random.Float64() < restarts {
				counters, restarted = [3]reading{}, true
			}
			var all []series
			for i := range counters {
				c := &counters[i]
				if calls := 1 + random.IntN(most); inPeriod && random.IntN(1+5*i) == 0 {
					c.calls, c.seconds, truth = c.calls+float64(calls), c.seconds+float64(calls)*random.Float64(), truth+int64(calls)
				}
				if c.at, c.timed = book.grid.end(step), c.calls; c.calls > 0 {
					all = append(all, series{scraped, scraped.gateway.counter(fmt.Sprint(i), "200"), []reading{*c}})
				}
			}
			up := []*gateway{scraped.gateway}
			if inPeriod && step < book.grid.count-1 && random.Float64() < gaps {
				all, up = nil, nil
			}
			if err := book.enter(step, all, up); err != nil {
				t.Fatal(err)
			}
		}
		if got := book.table.calls; got > truth || got < truth && !restarted {
			t.Fatalf("counted %d of %d calls", got, truth)
		}
	})
}

func BenchmarkAThousandBusyFunctionsForThirtyDays(b *testing.B) {
	for b.Loop() {
		book := openLedger(b, b.TempDir(), 30*24*time.Hour)
		scraped, all := &target{gateway: newGateway()}, make([]series, 1000)
		for i := range all {
			all[i] = series{scraped, scraped.gateway.counter(fmt.Sprint(i), "200"), make([]reading, 1)}
		}
		for step := range book.grid.count {
			for _, s := range all {
				s.readings[0] = reading{book.grid.end(step), float64(step), float64(step), float64(step)}
			}
			if err := book.enter(step, all, nil); err != nil {
				b.Fatal(err)
			}
		}
		if err := book.table.finish(); err != nil {
			b.Fatal(err)
		}
		for _, err := range book.table.rows {
			if err != nil {
				b.Fatal(err)
			}
		}
		book.table.spool.Close()
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapSys)/(1<<20), "heap-MiB")
}
