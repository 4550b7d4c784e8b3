package dataset

import (
	"encoding/csv"
	"io"
	"strconv"

	"github.com/thaw/thaw/internal/plain"
)

// tableColumns are those of the thesis's table 7.3, and then what Read needs to give the same records back.
var tableColumns = []string{
	"id", "total_latency", "cpu_usage", "memory_usage", "number_of_cold_starts", "number_above_threshold", "slo_violation_rate", "latency_label",
	"function_name", "cpu_limit_cores", "memory_limit_bytes", "failed",
}

// WriteCSV writes a row for each record.
func (t *Table) WriteCSV(w io.Writer) error {
	functions := make([]functionCells, len(t.Functions))
	for i, f := range t.Functions {
		functions[i] = cellsOf(f, t.Totals[i])
	}
	out := csv.NewWriter(w)
	if err := out.Write(tableColumns); err != nil {
		return err
	}
	var row []string
	for i, record := range t.Records {
		f, failed := &functions[record.Function], "0"
		if record.Failed {
			failed = "1"
		}
		row = append(row[:0], strconv.Itoa(i+1), decimal(record.Latency), decimal(record.CPU), decimal(record.Memory),
			f.cold, f.above, f.rate, t.Label(record).String(), f.name, f.cpuLimit, f.memoryLimit, failed)
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// functionCells are repeated on each of a function's rows, as in the thesis.
type functionCells struct{ name, cold, above, rate, cpuLimit, memoryLimit string }

func cellsOf(f Function, totals Totals) functionCells {
	cells := functionCells{
		name: plain.Cell(f.Name), cold: strconv.FormatInt(f.ColdStarts, 10),
		above: strconv.FormatInt(totals.AboveThreshold, 10), rate: decimal(float32(totals.ViolationRate())),
	}
	if f.Limits.MilliCPU > 0 {
		cells.cpuLimit = strconv.FormatFloat(float64(f.Limits.MilliCPU)/1000, 'f', -1, 64)
	}
	if f.Limits.MemoryBytes > 0 {
		cells.memoryLimit = strconv.FormatInt(f.Limits.MemoryBytes, 10)
	}
	return cells
}

// decimal has the fewest digits that read back as the value.
func decimal(value float32) string { return strconv.FormatFloat(float64(value), 'f', -1, 32) }
