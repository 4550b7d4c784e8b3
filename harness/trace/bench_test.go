package trace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func BenchmarkCalls(b *testing.B) {
	for _, count := range []int{1, 10, 1000} {
		b.Run(fmt.Sprint(count, " a minute"), func(b *testing.B) {
			f := fromCounts(b, time.Minute, map[string][]int{"f": slices.Repeat([]int{count}, 10_000)}, Selection{}).Functions[0]
			next := f.Calls(1, 0, longestSpan)
			for b.Loop() {
				if _, ok := next(); !ok {
					next = f.Calls(1, 0, longestSpan)
				}
			}
		})
	}
}

func benchmarkOpen(b *testing.B, text string) {
	path := saveTable(b, text)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		openPath(b, path, Selection{})
	}
}

// BenchmarkOpenAzureDay has, as the published first day does, calls in 15% of its cells.
func BenchmarkOpenAzureDay(b *testing.B) {
	for _, functions := range []int{4600, 46_000} {
		b.Run(fmt.Sprint(functions, " functions"), func(b *testing.B) {
			var text strings.Builder
			text.WriteString(azureDay())
			random := rand.New(rand.NewPCG(1, 1))
			for i := range functions {
				fmt.Fprintf(&text, "\n%064x,%064x,%064x,http", i/6, i/3, i)
				busy := random.Float64() < 0.2
				for range 1440 {
					if busy && random.Float64() < 0.75 {
						fmt.Fprint(&text, ",", 1+random.IntN(200))
					} else {
						text.WriteString(",0")
					}
				}
			}
			benchmarkOpen(b, text.String())
		})
	}
}

func BenchmarkOpenShuffledCalls(b *testing.B) {
	for _, rows := range []int{500_000, 5_000_000} {
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) { benchmarkOpen(b, shuffledCalls(rows, 1000)) })
	}
}
