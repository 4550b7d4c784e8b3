package digest

import (
	"iter"
	"time"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
)

// Quantity is what the thesis's figures 8.1 to 8.8 plot for each invocation.
type Quantity int

// Latency is in seconds, CPU in cores and Memory in bytes. SLOMisses is 1 for a miss, and otherwise 0.
const (
	Latency Quantity = iota
	CPU
	Memory
	SLOMisses
	quantities
)

const groups = 128

// Invocations has the means over a function's runs of its first invocation, its second, and so on.
type Invocations struct {
	// Width is how many successive invocations share a mean. It doubles whenever the groups run out.
	Width int
	sums  [groups][quantities]sum
}

type sum struct{ total, count float64 }

func (s *sum) add(other sum) { s.total, s.count = s.total+other.total, s.count+other.count }

func (v *Invocations) add(row results.InvocationRow, slo time.Duration) {
	index := max(row.Invocation-1, 0)
	for index >= groups*v.Width {
		v.widen()
	}
	group, missed := &v.sums[index/v.Width], 1.0
	if (measure.Request{Latency: row.Latency, Failed: row.Failed}).MeetsSLO(slo) {
		missed = 0
	}
	group[Latency].add(sum{row.Latency.Seconds(), 1})
	group[SLOMisses].add(sum{missed, 1})
	if row.HasCPU {
		group[CPU].add(sum{row.CPUCores, 1})
	}
	if row.MemoryBytes > 0 {
		group[Memory].add(sum{row.MemoryBytes, 1})
	}
}

func (v *Invocations) widen() {
	narrow := v.sums
	v.sums, v.Width = [groups][quantities]sum{}, 2*v.Width
	for i, group := range narrow {
		for quantity := range group {
			v.sums[i/2][quantity].add(group[quantity])
		}
	}
}

// Means yields the first invocation of each group, from 1, and the group's mean where it is known.
func (v *Invocations) Means(quantity Quantity) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for i := range v.sums {
			if s := v.sums[i][quantity]; s.count > 0 && !yield(1+i*v.Width, s.total/s.count) {
				return
			}
		}
	}
}
