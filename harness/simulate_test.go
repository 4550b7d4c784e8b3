package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/policy/keepalive"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/trace/tracetest"
)

func TestAPolicyOfYourOwnIsComparedOnATraceByDefault(t *testing.T) {
	own := keepalive.Kind
	own.Name = "own"
	var printed, errs bytes.Buffer
	args := []string{"simulate", "--trace", tracetest.File(t, 2, 1, 1), "--json", "--out", t.TempDir()}
	if status := Main(t.Context(), args, &printed, &errs, own); status != 0 {
		t.Fatalf("exit status %d: %s", status, &errs)
	}
	var summary results.Summary
	if err := json.Unmarshal(printed.Bytes(), &summary); err != nil {
		t.Fatal(err)
	}
	if got := summary.Arms[len(summary.Arms)-2].Policy; got != own.Name {
		t.Errorf("the last policy before the bound is %s", got)
	}
}

func TestAMissingTraceIsNotBlamedOnTheStack(t *testing.T) {
	status, _, stderr := runThaw(t.Context(), "simulate", "--trace", "absent.csv", "--stack", "../stack.yml")
	if status != 2 || !strings.Contains(stderr, "absent.csv") || strings.Contains(stderr, "--stack") {
		t.Errorf("exit status %d: %s", status, stderr)
	}
}

// BenchmarkSimulateTrace times the whole command, and how it grows with each size of a trace.
func BenchmarkSimulateTrace(b *testing.B) {
	for _, size := range [][3]int{{300, 2, 5}, {3000, 2, 5}, {300, 20, 5}, {300, 2, 500}} {
		b.Run(fmt.Sprintf("functions=%d/days=%d/calls=%d", size[0], size[1], size[2]), func(b *testing.B) {
			path := tracetest.File(b, size[0], size[1], size[2])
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
