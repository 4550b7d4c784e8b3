package results

import (
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/internal/kmeans"
	"github.com/thaw/thaw/internal/plain"
)

// invocationColumns start with those of table 7.5 in Kosakov 2025, in its order.
var invocationColumns = slices.Concat(
	[]string{
		"id", "function_name", "invocation", "run", "latency", "cpu_usage", "memory_usage",
		"number_of_cold_starts", "number_above_threshold", "slo_violation_rate", "latency_label",
	},
	amountColumns,
	[]string{"cold", "failed", "wait_seconds", "due_seconds", "seq"},
)

// writeInvocations writes a row for each request that was sent.
func writeInvocations(w io.Writer, records Records, slo time.Duration) error {
	functions := totalsByFunction(records.Requests, slo)
	label := latencyLabeller(records.Requests)
	usage := indexUsage(records.Usage)

	return writeCSV(w, invocationColumns, func(yield func([]string) bool) {
		var row []string
		id := 0
		for seq := range records.Requests {
			r := &records.Requests[seq]
			if r.Unsent {
				continue
			}
			id++
			f := functions[r.Function]
			used := f.usageCells(usage.covering(r))
			row = append(row[:0], strconv.Itoa(id), plain.Cell(r.Function), strconv.Itoa(r.Invocation), strconv.Itoa(r.Run),
				secondsCell(r.Latency), used.cpu, used.memory)
			row = append(row, f.cells[:]...)
			row = append(row, label(r.Latency))
			row = append(row, used.amounts[:]...)
			row = append(row, flagCell(r.Cold), flagCell(r.Failed), secondsCell(r.Wait),
				secondsCell(r.Due.Sub(records.Start)), strconv.Itoa(seq))
			if !yield(row) {
				return
			}
		}
	})
}

// functionTotals are repeated on each of a function's rows, as in the thesis.
type functionTotals struct {
	sent, cold, violations int
	cells                  [3]string
	// latest saves formatting a sample again for each of the requests that it covers.
	latest usageCells
}

type usageCells struct {
	sample      *platform.UsageSample
	cpu, memory string
	amounts     [4]string
}

func (f *functionTotals) usageCells(sample *platform.UsageSample) usageCells {
	if sample == nil {
		return usageCells{}
	}
	if sample != f.latest.sample {
		cpu, memory := shareCells(sample)
		f.latest = usageCells{sample, cpu, memory, amountCells(sample)}
	}
	return f.latest
}

func totalsByFunction(requests []Request, slo time.Duration) map[string]*functionTotals {
	totals := map[string]*functionTotals{}
	for i := range requests {
		r := &requests[i]
		if r.Unsent {
			continue
		}
		f := totals[r.Function]
		if f == nil {
			f = &functionTotals{}
			totals[r.Function] = f
		}
		f.sent++
		if r.Cold {
			f.cold++
		}
		if !r.MeetsSLO(slo) {
			f.violations++
		}
	}
	for _, f := range totals {
		f.cells = [3]string{strconv.Itoa(f.cold), strconv.Itoa(f.violations), decimalCell(float64(f.violations) / float64(f.sent))}
	}
	return totals
}

// latencyLabeller clusters the latencies of all the requests that were sent.
func latencyLabeller(requests []Request) func(time.Duration) string {
	latencies := make([]float64, 0, len(requests))
	for i := range requests {
		if !requests[i].Unsent {
			latencies = append(latencies, float64(requests[i].Latency))
		}
	}
	centres := kmeans.Fit(latencies)
	return func(latency time.Duration) string { return centres.Level(float64(latency)).String() }
}
