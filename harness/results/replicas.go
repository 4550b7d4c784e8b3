package results

import (
	"io"
	"slices"
	"strconv"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/internal/plain"
)

var replicaColumns = []string{
	"time_seconds", "function_name", "replica", "state", "ready_replicas",
	"cpu_limit_cores", "memory_limit_bytes", "busy_seconds", "cause",
}

func writeReplicas(w io.Writer, records Records) error {
	// Events arrive in order only for any one replica.
	events := slices.Clone(records.Replicas)
	slices.SortStableFunc(events, func(a, b platform.ReplicaEvent) int { return a.At.Compare(b.At) })

	return writeCSV(w, replicaColumns, func(yield func([]string) bool) {
		ready := map[string]map[string]bool{}
		for _, e := range events {
			if ready[e.Function] == nil {
				ready[e.Function] = map[string]bool{}
			}
			if e.State == platform.Ready {
				ready[e.Function][e.Replica] = true
			} else if e.State != platform.Resized {
				delete(ready[e.Function], e.Replica)
			}
			cause := ""
			if e.Cause != nil {
				cause = e.Cause.Error()
			}
			if !yield([]string{
				secondsCell(e.At.Sub(records.Start)), plain.Cell(e.Function), plain.Cell(e.Replica), string(e.State),
				strconv.Itoa(len(ready[e.Function])), cpuLimitCell(e.Limits.MilliCPU), bytesCell(e.Limits.MemoryBytes),
				secondsCell(e.Busy), plain.Cell(cause),
			}) {
				return
			}
		}
	})
}
