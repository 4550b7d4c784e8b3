package speed

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/dataset/datasettest"
	"github.com/thaw/thaw/harness/trace/tracetest"
	"github.com/thaw/thaw/internal/testkit"
)

func BenchmarkNoInput(b *testing.B) {
	for _, line := range []string{"thaw --version", "thaw help", "thaw policies", "thaw completion bash", "agentd --version", "agentd help"} {
		words := strings.Fields(line)
		b.Run(line, func(b *testing.B) { measured(b, func() cost { return run(b, words[0], words[1:]...) }) })
	}
}

func twoDays(b *testing.B, functions int) string { return tracetest.File(b, functions, 2, 5) }
func daysOfTen(b *testing.B, days int) string    { return tracetest.File(b, 10, days, 5) }
func records(b *testing.B, rows int) string      { return datasettest.File(b, rows, 1) }

func BenchmarkCommand(b *testing.B) {
	for _, c := range []struct {
		// In line, IN stands for what input returns.
		name, line string
		input      func(b *testing.B, size int) string
		sizes      []int
	}{
		{"init/functions=%d", "init --stack IN", stackFile, []int{10, 1000}},
		{"trace info/days=2,functions=%d", "trace info IN", twoDays, []int{10, 1000}},
		{"trace info/rows=%d", "trace info IN", callsFile, []int{100_000, 10_000_000}},
		{"trace import/days=7,functions=%d", "trace import --prometheus IN --out week.csv.gz", prometheusOfAWeek, []int{10, 100}},
		{"simulate sequential/functions=%d", "simulate sequential.yaml --stack IN", stackFile, []int{10, 100}},
		{"simulate/days=2,functions=%d", "simulate --trace IN --history 1d", twoDays, []int{10, 1000}},
		{"simulate/functions=10,days=%d", "simulate --trace IN --history 1d", daysOfTen, []int{7, 70}},
		{"simulate --frontier/days=2,functions=%d", "simulate --trace IN --history 1d --frontier", twoDays, []int{10, 100}},
		{"eval --quick/functions=%d", "eval sequential.yaml --quick --runtime process --stack IN", stackFile, []int{10, 100}},
		{"train q-resources/records=%d", "train --trace IN --model model.json", records, []int{50_000, 5_000_000}},
		{"train thaw/days=2,steps=4000,functions=%d", "train --policy thaw:steps=4000 --trace IN --model model.json", twoDays, []int{10, 1000}},
		{"report/records=%d", "report IN", storedRun, []int{10_000, 1_000_000}},
		{"doctor/functions=%d", "doctor --gateway IN --metrics IN", installation, []int{10, 10_000}},
	} {
		for _, size := range c.sizes {
			b.Run(fmt.Sprintf(c.name, size), func(b *testing.B) {
				buildFunctions(b)
				args := strings.Fields(strings.ReplaceAll(c.line, "IN", c.input(b, size)))
				if i := slices.Index(args, "sequential.yaml"); i >= 0 {
					args[i] = saved(b, args[i], sequential)
				}
				measured(b, func() cost { return run(b, "thaw", args...) })
			})
		}
	}
}

// sequential is the built-in scenario's load, for any stack.
const sequential = `arrivals: {pattern: sequential, runs: 5, invocations: 100, every: 30m, jitter: 2m}
history: 24h
policies: [openfaas-rps, histogram, q-resources, thaw]
`

// buildFunctions fills the cache, so that no row pays for the compiler.
func buildFunctions(b *testing.B) {
	_, err := builtin.Binary(b.Context(), runtime.GOOS, runtime.GOARCH)
	testkit.Must(b, err)
}
