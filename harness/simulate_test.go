package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/thaw/thaw/harness/results"
)

// generatedTrace writes Azure 2019's layout, with each function called in a fifth of its minutes.
func generatedTrace(tb testing.TB, functions, days, callsAMinute int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), []byte("HashFunction")
	for minute := range days * 1440 {
		text = fmt.Append(text, ",", minute+1)
	}
	for function := range functions {
		text = fmt.Append(text, "\nf", function)
		for range days * 1440 {
			calls := 0
			if random.IntN(5) == 0 {
				calls = callsAMinute
			}
			text = strconv.AppendInt(append(text, ','), int64(calls), 10)
		}
	}
	path := filepath.Join(tb.TempDir(), "generated.csv")
	if err := os.WriteFile(path, append(text, '\n'), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// BenchmarkSimulateTrace times the whole command, and how it grows with each size of a trace.
func BenchmarkSimulateTrace(b *testing.B) {
	for _, size := range [][3]int{{300, 2, 5}, {3000, 2, 5}, {300, 20, 5}, {300, 2, 500}} {
		b.Run(fmt.Sprintf("functions=%d/days=%d/calls=%d", size[0], size[1], size[2]), func(b *testing.B) {
			path := generatedTrace(b, size[0], size[1], size[2])
			var printed bytes.Buffer
			for b.Loop() {
				printed.Reset()
				args := []string{"simulate", "--trace", path, "--policy", "keepalive", "--json", "--out", b.TempDir()}
				if status := Main(b.Context(), args, &printed, io.Discard); status != 0 {
					b.Fatal("exit status ", status)
				}
			}
			var summary results.Summary
			if err := json.Unmarshal(printed.Bytes(), &summary); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.N)*float64(summary.Arms[0].Requests)/b.Elapsed().Seconds(), "requests/s")
		})
	}
}
