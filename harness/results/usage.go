package results

import (
	"io"
	"slices"
	"sort"
	"time"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/internal/plain"
)

// amountColumns are what usage.csv and invocations.csv both say of a sample.
var amountColumns = []string{"cpu_cores", "memory_bytes", "cpu_limit_cores", "memory_limit_bytes"}

func amountCells(s *platform.UsageSample) [4]string {
	cpu := unknown
	if used, known := cores(s); known {
		cpu = decimalCell(used)
	}
	return [4]string{cpu, bytesCell(s.MemoryBytes), cpuLimitCell(s.Limits.MilliCPU), bytesCell(s.Limits.MemoryBytes)}
}

// shareCells are a sample's CPU and memory as fractions of the limits. The thesis needs them from
// 0 to 1, and a runtime that does not enforce a limit lets a replica pass it.
func shareCells(s *platform.UsageSample) (cpu, memory string) {
	cpu, memory = unknown, unknown
	if used, known := cores(s); known && s.Limits.MilliCPU > 0 {
		cpu = decimalCell(min(1, used*1000/float64(s.Limits.MilliCPU)))
	}
	if s.MemoryBytes > 0 && s.Limits.MemoryBytes > 0 {
		memory = decimalCell(min(1, float64(s.MemoryBytes)/float64(s.Limits.MemoryBytes)))
	}
	return cpu, memory
}

func cores(s *platform.UsageSample) (used float64, known bool) {
	length := s.To.Sub(s.From)
	return float64(s.CPU) / float64(length), length > 0 && s.CPU >= 0
}

func samplesInOrder(samples []platform.UsageSample) []*platform.UsageSample {
	ordered := make([]*platform.UsageSample, len(samples))
	for i := range samples {
		ordered[i] = &samples[i]
	}
	slices.SortStableFunc(ordered, func(a, b *platform.UsageSample) int { return a.From.Compare(b.From) })
	return ordered
}

func writeUsage(w io.Writer, records Records) error {
	header := append([]string{"from_seconds", "to_seconds", "function_name", "replica", "cpu_seconds"}, amountColumns...)
	return writeCSV(w, header, func(yield func([]string) bool) {
		var row []string
		for _, s := range samplesInOrder(records.Usage) {
			row = append(row[:0], secondsCell(s.From.Sub(records.Start)), secondsCell(s.To.Sub(records.Start)),
				plain.Cell(s.Function), plain.Cell(s.Replica), secondsCell(s.CPU))
			amounts := amountCells(s)
			if row = append(row, amounts[:]...); !yield(row) {
				return
			}
		}
	})
}

type replicaKey struct{ function, replica string }

// usageIndex holds each replica's samples in order of time.
type usageIndex map[replicaKey][]*platform.UsageSample

func indexUsage(samples []platform.UsageSample) usageIndex {
	index := usageIndex{}
	for _, s := range samplesInOrder(samples) {
		key := replicaKey{s.Function, s.Replica}
		index[key] = append(index[key], s)
	}
	return index
}

// covering returns the sample that overlaps most with the time when a request was being served, or nil.
func (index usageIndex) covering(r *Request) *platform.UsageSample {
	samples := index[replicaKey{r.Function, r.Replica}]
	// Times are offsets from when the request was due.
	from, to := min(r.Lag+r.Wait, r.Latency), r.Latency
	served := r.Due.Add(from)
	first := sort.Search(len(samples), func(i int) bool { return !samples[i].To.Before(served) })

	var best *platform.UsageSample
	longest := time.Duration(-1)
	for _, s := range samples[first:] {
		overlap := min(to, s.To.Sub(r.Due)) - max(from, s.From.Sub(r.Due))
		if overlap < 0 {
			break
		}
		if overlap > longest {
			best, longest = s, overlap
		}
	}
	return best
}
