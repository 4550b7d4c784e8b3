package results

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"os"
	"slices"
	"time"

	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/internal/openfaas"
)

// longestLine is far above any request's URL and error together.
const longestLine = 16 << 20

// ReadRequests streams requests.jsonl of an arm of the run in dir. An error ends the sequence.
func ReadRequests(ctx context.Context, dir string, arm Arm) iter.Seq2[Request, error] {
	return readRecords(dir, arm, requestsFile, func(path string, emit func(Request) bool) error {
		file, err := os.Open(path)
		if err != nil {
			return fileError(path, err)
		}
		defer file.Close()
		lines, number := bufio.NewScanner(file), 1
		lines.Buffer(make([]byte, 64<<10), longestLine)
		var l requestLine
		for ; lines.Scan(); number++ {
			line := bytes.TrimPrefix(lines.Bytes(), []byte(byteOrderMark))
			if len(bytes.TrimSpace(line)) == 0 {
				continue
			}
			l = requestLine{}
			if err := json.Unmarshal(line, &l); err != nil {
				return fmt.Errorf("%s:%d: %w", path, number, err)
			}
			if l.Function == "" || l.Timestamp.IsZero() || min(l.Latency, l.Lag, l.Wait) < 0 {
				return fmt.Errorf("%s:%d: want a function, a timestamp, and no latency, lag or wait below 0", path, number)
			}
			if ctx.Err() != nil || !emit(l.request()) {
				return context.Cause(ctx)
			}
		}
		if err := lines.Err(); err != nil {
			return fileError(fmt.Sprintf("%s:%d", path, number), err)
		}
		return nil
	})
}

func (l *requestLine) request() Request {
	return Request{
		Request: measure.Request{
			Latency: l.Latency, Wait: l.Wait, Unsent: l.Unsent, Failed: l.Failed,
			Cold: l.Cold, ColdEvent: l.ColdEvent, FirstCall: l.FirstCall, Queued: l.Queued,
		},
		Function: l.Function, Run: l.Run, Invocation: l.Invocation, Due: l.Timestamp, Lag: l.Lag, Method: l.Method, Path: l.URL,
		Code: l.Code, Error: l.Error, BytesIn: l.BytesIn, BytesOut: l.BytesOut, Replica: l.Replica,
	}
}

// InvocationRow is a row of invocations.csv. In every row, times count from the start of scoring.
type InvocationRow struct {
	Function           string
	Due, Latency, Wait time.Duration
	// Invocation counts from 1 within the function's run.
	Invocation   int
	Cold, Failed bool
	// CPUCores holds only with HasCPU. MemoryBytes is zero if it is unknown.
	CPUCores, MemoryBytes float64
	HasCPU                bool
}

// ReadInvocations streams invocations.csv, as ReadRequests does its file.
func ReadInvocations(ctx context.Context, dir string, arm Arm) iter.Seq2[InvocationRow, error] {
	return readCSV(ctx, dir, arm, invocationsFile, func(r row) InvocationRow {
		cores, hasCPU := r.measured("cpu_cores")
		return InvocationRow{
			Function: r.text("function_name"), Due: r.offset("due_seconds"), Latency: r.length("latency"), Wait: r.length("wait_seconds"),
			Invocation: int(r.amount("invocation")), Cold: r.flag("cold"), Failed: r.flag("failed"),
			CPUCores: cores, HasCPU: hasCPU, MemoryBytes: r.amount("memory_bytes"),
		}
	})
}

// ReplicaRow is a row of replicas.csv.
type ReplicaRow struct {
	At                time.Duration
	Function, Replica string
	State             platform.State
	Limits            openfaas.Limits
	Busy              time.Duration
	Cause             string
}

var states = []platform.State{platform.Starting, platform.Ready, platform.Resized, platform.Draining, platform.Gone}

// ReadReplicas streams replicas.csv, as ReadRequests does its file.
func ReadReplicas(ctx context.Context, dir string, arm Arm) iter.Seq2[ReplicaRow, error] {
	return readCSV(ctx, dir, arm, replicasFile, func(r row) ReplicaRow {
		state := platform.State(r.cell("state"))
		if !slices.Contains(states, state) {
			r.refuse("state", "starting, ready, resized, draining or gone")
		}
		return ReplicaRow{
			At: r.offset("time_seconds"), Function: r.text("function_name"), Replica: r.text("replica"), State: state,
			Limits: r.limits(), Busy: r.length("busy_seconds"), Cause: r.text("cause"),
		}
	})
}

// UsageRow is a row of usage.csv.
type UsageRow struct {
	From, To          time.Duration
	Function, Replica string
	CPU               time.Duration
	MemoryBytes       int64
	Limits            openfaas.Limits
}

// ReadUsage streams usage.csv, as ReadRequests does its file.
func ReadUsage(ctx context.Context, dir string, arm Arm) iter.Seq2[UsageRow, error] {
	return readCSV(ctx, dir, arm, usageFile, func(r row) UsageRow {
		return UsageRow{
			From: r.offset("from_seconds"), To: r.offset("to_seconds"), Function: r.text("function_name"), Replica: r.text("replica"),
			CPU: r.length("cpu_seconds"), MemoryBytes: int64(r.amount("memory_bytes")), Limits: r.limits(),
		}
	})
}

func (r row) limits() openfaas.Limits {
	return openfaas.Limits{
		MilliCPU: int64(math.Round(r.amount("cpu_limit_cores") * 1000)), MemoryBytes: int64(r.amount("memory_limit_bytes")),
	}
}
