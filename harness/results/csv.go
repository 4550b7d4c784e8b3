package results

import (
	"encoding/csv"
	"io"
	"iter"
	"strconv"
	"time"
)

// unknown is the cell of a value that was not measured.
const unknown = ""

func writeCSV(w io.Writer, header []string, rows iter.Seq[[]string]) error {
	out := csv.NewWriter(w)
	if err := out.Write(header); err != nil {
		return err
	}
	for row := range rows {
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func secondsCell(d time.Duration) string { return exactCell(float64(d) / float64(time.Second)) }

func exactCell(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// decimalCell keeps six significant digits, so that a small value never becomes zero.
func decimalCell(value float64) string { return strconv.FormatFloat(value, 'g', 6, 64) }

func flagCell(set bool) string {
	if set {
		return "1"
	}
	return "0"
}

// bytesCell is for memory, where zero stands for no reading or no limit.
func bytesCell(bytes int64) string {
	if bytes <= 0 {
		return unknown
	}
	return strconv.FormatInt(bytes, 10)
}

func cpuLimitCell(milliCPU int64) string {
	if milliCPU <= 0 {
		return unknown
	}
	return decimalCell(float64(milliCPU) / 1000)
}
