package trace

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

func TestHuawei2023(t *testing.T) {
	const header = "day,time,0,1,2\n"
	folder := tree{
		"requests_minute/day_000.csv":       header + "0,0,6.0,,NaN\n0,60,2891,1.0,\n",
		"requests_second/day_000.csv":       header + "0,0,4,,\n0,1,2,,\n",
		"function_delay_minute/day_000.csv": header + "0,0,10,7,\n0,60,30.0,NaN,\n",
		"memory_limit_minute/day_000.csv":   header + "0,0,512,,\n0,60,1024,,\n",
		"cpu_limit_minute/day_000.csv":      header + "0,0,0.5,,\n0,60,,2,\n",
		"instances_minute/day_000.csv":      header + "0,0,9,9,9\n",
	}.save(t)
	for _, path := range []string{folder, filepath.Join(folder, "requests_minute")} {
		trace := openPath(t, path, Selection{})
		wantOutline(t, trace, "2m0s | 0 0s*6+10ms 1m0s*2891+30ms | 1 1m0s*1")
		first, second := trace.Functions[0], trace.Functions[1]
		if trace.Layout != "Huawei 2023" || first.Limits != (openfaas.Limits{MemoryBytes: 512 << 20, MilliCPU: 500}) ||
			second.Limits != (openfaas.Limits{MilliCPU: 2000}) || second.Profile.Exec.Mean() != 7*time.Millisecond {
			t.Errorf("got %s, %+v and %+v", trace.Layout, first, second)
		}
	}
	seconds := openPath(t, filepath.Join(folder, "requests_second"), Selection{})
	wantOutline(t, seconds, "2s | 0 0s*4 1s*2")
	if got := seconds.Functions[0].Profile.Exec.Mean(); got != 20*time.Millisecond {
		t.Errorf("the mean of the minutes' delays is %s", got)
	}
	wantRefusal(t, filepath.Join(folder, "instances_minute"), Selection{}, "holds instances_minute, not counts of requests")
	wantRefusal(t, filepath.Join(folder, "memory_limit_minute", "day_000.csv"), Selection{}, "not counts of requests")
}

func TestHuaweiSeriesInAFolderThatTellsNothing(t *testing.T) {
	wantOutline(t, openPath(t, saveTable(t, "day,time,7.0\n1,86520,2\n1,86400,1\n"), Selection{}), "3m0s | 7 0s*1 2m0s*2")
	trace := openPath(t, saveTable(t, "day,time,7,total\n0,3,1,1\n0,4,2,2\n"), Selection{})
	wantOutline(t, trace, "5s | 7 3s*1 4s*2")
	wantNote(t, trace, `"total" is not named like a function`)
	wantRefusal(t, saveTable(t, "day,time,7\n0,0,0.056\n"), Selection{}, "t.csv:2:", "not a whole number")
	wantRefusal(t, saveTable(t, "day,time,7\n0,0,1\n2,172800,1\n"), Selection{}, "days are missing")
}

func TestHuaweiDaysWithAGap(t *testing.T) {
	for _, names := range [][4]string{{"day_000", "day_001", "day_004", "day_005"}, {"2023-01-01", "2023-01-02", "2023-01-05", "2023-01-06"}, {"d", "c", "b", "a"}} {
		folder := tree{
			names[0] + ".csv": huaweiDay(0, "1"), names[1] + ".csv": huaweiDay(1, "2"),
			names[2] + ".csv": huaweiDay(4, "5"), names[3] + ".csv": huaweiDay(5, "6"),
		}.save(t)
		for _, selection := range []Selection{{}, {FirstDay: 2, LastDay: 3}, {FirstDay: 3, LastDay: 3}, {FirstDay: 4}} {
			wantRefusal(t, folder, selection, "days are missing", "--days 1-2 or --days 5-6")
		}
		wantOutline(t, openPath(t, folder, Selection{LastDay: 2}), "48h0m0s | 0 0s*1 24h0m0s*2")
		wantOutline(t, openPath(t, folder, Selection{FirstDay: 5, LastDay: 5}), "24h0m0s | 0 0s*5")
		wantRefusal(t, folder, Selection{FirstDay: 7}, "has no day 7", "--days 1-6")
	}
}

func TestHuawei2025Requests(t *testing.T) {
	trace := openPath(t, tree{
		"requests/R1/part-00000.csv": huaweiRequestsTable,
		"requests/R1/part-00001.csv": huaweiRequestsHeader + "2592003,2592004,r4,1,400,pool22-300-128-1,418,2,0,0,3,0,0,0,0,0.1,30.5,1.0\n",
		"requests/R1/part-00002.csv": "",
		"cold_start/R1/day_00.csv":   huaweiStartsTable,
	}.save(t), Selection{})
	wantOutline(t, trace, "11s | 400---418---pool22-300-128 1s+2s | 400---418---pool24-600-512 5s+124µs 10.25s+250ms")
	small, large := trace.Functions[0], trace.Functions[1]
	if small.Profile.ColdStart != nil || large.Profile.ColdStart.Mean() != 2*time.Second || large.Limits != (openfaas.Limits{MemoryBytes: 512 << 20, MilliCPU: 600}) {
		t.Errorf("got %+v and %+v", small, large)
	}
	wantNote(t, trace, "no time: 1 row")
	wantNote(t, trace, "no start-up time for 1 of 2")
}

func TestHuawei2025ColdStartsAlone(t *testing.T) {
	trace := openPath(t, saveTable(t, huaweiStartsTable), Selection{})
	wantOutline(t, trace, "1m21s | 400---418---pool24-600-512 1.5s 1m10s | 400---7---custom-300-128 1m20s")
	wantNote(t, trace, "Warm calls are missing")
	if custom := trace.Functions[1]; custom.Limits.MilliCPU != 300 || custom.Profile.ColdStart.Mean() != time.Second/2 {
		t.Errorf("got %+v", custom)
	}
}

func TestHuawei2025Series(t *testing.T) {
	const header = "day,time,400---418---pool24-600-512\n"
	folder := tree{
		"R2/requests/day_00.csv":        header + "0,0,6.0\n0,60,\n",
		"R2/num_cold_starts/day_00.csv": header + "0,0,1.0\n0,60,1.0\n",
		"R2/totalCost_avg/day_00.csv":   header + "0,0,0.125\n0,60,\n",
		"R2/cpu_usage/avg/day_00.csv":   header + "0,0,1\n0,60,\n",
		"R2/day_00.csv":                 huaweiStartsTable,
		"R2/functions.csv":              "funcID,cpu_request,runtime,triggerType-invocationType\n400---418---pool24-600-512,600,Go,APIG-S TIMER-A\n",
		"R3/requests/day_00.csv":        header + "0,0,1.0\n",
	}.save(t)
	trace := openPath(t, filepath.Join(folder, "R2"), Selection{})
	wantOutline(t, trace, "2m0s | 400---418---pool24-600-512 0s*6+125ms")
	if f := trace.Functions[0]; trace.Layout != "Huawei 2025 time series" || f.Trigger != "APIG-S TIMER-A" || f.Profile.ColdStart.Mean() != 2*time.Second {
		t.Errorf("got %s and %+v", trace.Layout, f)
	}
	wantRefusal(t, folder, Selection{}, "different regions")
	wantRefusal(t, filepath.Join(folder, "R2", "num_cold_starts"), Selection{}, "not counts of requests")
	wantRefusal(t, filepath.Join(folder, "R2", "cpu_usage"), Selection{}, "not counts of requests")
}

func TestSamplesAreBoundedAndEven(t *testing.T) {
	taken, f := samples{}, &Function{}
	for i := range 100_000 {
		taken.add(f, time.Duration(i))
	}
	if kept, mean := len(taken[f].kept), taken.of(f).Mean(); kept != sampleSize || (mean-50_000).Abs() > 3000 {
		t.Errorf("kept %d with a mean of %d", kept, mean)
	}
}
