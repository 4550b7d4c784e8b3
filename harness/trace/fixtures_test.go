package trace

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/table/tabletest"
)

// tree is files by their paths in a folder. Those named .gz are compressed.
type tree map[string]string

func (files tree) save(t testing.TB) string { return tabletest.Save(t, files) }

func saveTable(t testing.TB, text string) string {
	t.Helper()
	return filepath.Join(tree{"t.csv": text}.save(t), "t.csv")
}

func openPath(t testing.TB, path string, selection Selection) *Trace {
	t.Helper()
	trace, err := Open(t.Context(), path, selection)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { trace.Close() })
	return trace
}

func wantRefusal(t *testing.T, path string, selection Selection, parts ...string) {
	t.Helper()
	trace, err := Open(t.Context(), path, selection)
	if err == nil {
		t.Errorf("read %s, want an error with %q", outline(trace), parts)
		trace.Close()
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func allCalls(f *Function, seed uint64) []workload.Call {
	var calls []workload.Call
	next := f.Calls(seed, 0, f.trace.Length)
	for call, ok := next(); ok; call, ok = next() {
		calls = append(calls, call)
	}
	return calls
}

// outline is a trace's length, and then each function's calls as time, or time*count for a step, with +exec.
func outline(trace *Trace) string {
	text := trace.Length.String()
	for _, f := range trace.Functions {
		text += " | " + f.Name
		entries := f.entries()
		for e, ok := entries.next(); ok; e, ok = entries.next() {
			text += " " + (e.at - trace.origin).String()
			if trace.Step > 0 {
				text += fmt.Sprint("*", e.count)
			}
			if e.exec > 0 {
				text += "+" + e.exec.String()
			}
		}
	}
	return text
}

func wantOutline(t *testing.T, trace *Trace, want string) {
	t.Helper()
	if got := outline(trace); got != want {
		t.Errorf("read\n%s\nwant\n%s", got, want)
	}
}

func wantNote(t *testing.T, trace *Trace, part string) {
	t.Helper()
	if !slices.ContainsFunc(trace.Notes, func(note string) bool { return strings.Contains(note, part) }) {
		t.Errorf("notes %q lack %q", trace.Notes, part)
	}
}

// azureDay has a whole day's columns, and in each row one count, in the first minute.
func azureDay(rows ...string) string {
	var text strings.Builder
	text.WriteString("HashOwner,HashApp,HashFunction,Trigger")
	for minute := range 1440 {
		fmt.Fprint(&text, ",", minute+1)
	}
	for _, row := range rows {
		text.WriteString("\n" + row + strings.Repeat(",0", 1439))
	}
	return text.String()
}

// huaweiDay has a whole day's rows, which are empty but for the first.
func huaweiDay(day int, first string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "day,time,0\n%d,%d,%s\n", day, day*86400, first)
	for minute := 1; minute < 1440; minute++ {
		fmt.Fprintf(&text, "%d,%d,\n", day, day*86400+minute*60)
	}
	return text.String()
}

const (
	durationsHeader = "HashOwner,HashApp,HashFunction,Average,Count,Minimum,Maximum,percentile_Average_0,percentile_Average_1," +
		"percentile_Average_25,percentile_Average_50,percentile_Average_75,percentile_Average_99,percentile_Average_100\n"
	memoryHeader = "HashOwner,HashApp,SampleCount,AverageAllocatedMb,AverageAllocatedMb_pct1\n"

	azure2021Table = `app,func,end_timestamp,duration
a1,f,10.5,10.25
a2,f,1.5,0.5
a1,g,2,0.0
a1,f,61.125,0.125
`
	huaweiStartsTable = `day,time,clusterName,funcName,userID,requestID,totalCost_cold_start,podAllocationCost,deployCodeCost,deployDependencyCost,schedulingCost,podID
0,2.5,1,400,418,r1,3,1,1,0.5,0.5,pool24-600-512-0000577864
0,1.5,1,400,418,r1,1,0.25,0.25,0.25,0.25,pool24-600-512-0000577863
0,70,1,400,418,r2,2,1,0,0,1,pool24-600-512-0000577865
0,80,2,400,7,r3,5.0E-1,0.5,0,0,0,custom-300-128-0000000001
`
	huaweiRequestsHeader = "time_worker,time_frontend,requestID,clusterName,funcName,podID,userID,totalCost_worker,workerCost,runtimeCost," +
		"totalCost_frontend,frontendCost,busCost,readBodyCost,writeRspCost,cpu_usage,memory_usage,requestBodySize\n"
	huaweiRequestsTable = huaweiRequestsHeader + `2592010.5,2592010.75,r1,1,400,pool24-600-512-0000577863,418,0.25,0,0,0.5,0,0,0,0,0.1,30.5,120.0
2592005.000124,,r2,1,400,pool24-600-512-0000577863,418,1.24E-4,0,0,,0,0,0,0,0.1,30.5,120.0
,,r3,1,400,pool24-600-512-0000577863,418,1,0,0,,0,0,0,0,0.1,30.5,120.0
`
	countsTable = `# thaw trace 1, step 60s, from 2026-12-01T00:00:00Z, to 2026-12-01T01:00:00Z
# note: One gap, of 5 minutes, was filled.
timestamp,function,count,duration_seconds
2026-12-01T00:06:00Z,a,3,
2026-12-01T00:05:00Z,a,1200,0.25
2026-12-01T00:06:00Z,'=b,1,1
2026-12-01T00:06:00Z,'=b,3,2
2026-12-01T00:07:00Z,c,0,
`
)
