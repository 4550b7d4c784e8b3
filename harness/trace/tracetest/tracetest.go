// Package tracetest makes up traces for tests and benchmarks.
package tracetest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// File writes Azure 2019's layout, with each function called in a fifth of its minutes.
func File(tb testing.TB, functions, days, callsAMinute int) string {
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
