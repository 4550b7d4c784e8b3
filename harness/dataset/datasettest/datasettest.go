// Package datasettest makes up records for tests and benchmarks. They measure nothing.
package datasettest

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/thaw/thaw/internal/kmeans"
)

// Header is that of a live run's invocations.csv.
const Header = "id,function_name,invocation,run,latency,cpu_usage,memory_usage,number_of_cold_starts,number_above_threshold," +
	"slo_violation_rate,latency_label,cpu_cores,memory_bytes,cpu_limit_cores,memory_limit_bytes,cold,failed,wait_seconds,due_seconds,seq"

// Functions is how many take turns in the rows.
const Functions = 10

const (
	sloSeconds   = 0.3
	cpuLimit     = 0.5
	memoryLimit  = 128 << 20
	callsInRun   = 100
	secondsApart = 0.01
)

type call struct {
	latency, wait, cpu, memory float64
	cold, failed               int
}

// calls have nearly all their latencies distinct, and spread their use over the whole range.
func calls(rows int, seed uint64) iter.Seq2[int, call] {
	return func(yield func(int, call) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		for i := range rows {
			weight := float64(i%Functions) / Functions
			c := call{cpu: weight/2 + random.Float64()/2, memory: 0.02 + 0.9*random.Float64()*random.Float64()}
			if i < Functions || random.IntN(100) == 0 {
				c.cold, c.wait = 1, 0.5+random.Float64()
			}
			if random.IntN(1000) == 0 {
				c.failed = 1
			}
			c.latency = c.wait + math.Exp(4*weight-5+random.NormFloat64()/2)
			if !yield(i, c) {
				return
			}
		}
	}
}

// Write writes a synthetic invocations.csv, every row of which is a record. A seed always gives the same text.
func Write(w io.Writer, rows int, seed uint64) error {
	var totals [Functions]struct{ calls, cold, above int }
	latencies := make([]float32, 0, rows)
	for i, c := range calls(rows, seed) {
		f := &totals[i%Functions]
		f.calls, f.cold, latencies = f.calls+1, f.cold+c.cold, append(latencies, float32(c.latency))
		if c.failed == 1 || c.latency > sloSeconds {
			f.above++
		}
	}
	centres := kmeans.Fit(latencies)
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, Header)
	for i, c := range calls(rows, seed) {
		f, turn := totals[i%Functions], i/Functions
		fmt.Fprintf(out, "%d,synthetic-%d,%d,%d,%.9f,%.6g,%.6g,%d,%d,%.6g,%s,%.6g,%.0f,%g,%d,%d,%d,%.9g,%.9f,%d\n",
			i+1, i%Functions, turn%callsInRun+1, turn/callsInRun+1, c.latency, c.cpu, c.memory,
			f.cold, f.above, float64(f.above)/float64(f.calls), centres.Level(c.latency),
			c.cpu*cpuLimit, c.memory*memoryLimit, cpuLimit, memoryLimit, c.cold, c.failed, c.wait, float64(i)*secondsApart, i)
	}
	return out.Flush()
}

// File saves what Write writes as invocations.csv in a folder of the test's own, and returns its path.
func File(tb testing.TB, rows int, seed uint64) string {
	tb.Helper()
	file, err := os.Create(filepath.Join(tb.TempDir(), "invocations.csv"))
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	if err := Write(file, rows, seed); err != nil {
		tb.Fatal(err)
	}
	return file.Name()
}
