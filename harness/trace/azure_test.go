package trace

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/internal/need"
)

func azureFolder(t *testing.T) string {
	return tree{
		"data/invocations_per_function_md.anon.d01.csv":    azureDay("o,a,f,http,5", "o,a,g,timer,1", "o,a,quiet,queue,0", "p,b,h,event,2"),
		"data/invocations_per_function_md.anon.d02.csv.gz": azureDay("o,a,f,http,7", "p,c,h,http,3", "o,a,f,http,1"),
		"data/function_durations_percentiles.anon.d01.csv": durationsHeader +
			"o,a,f,100,3,1.0,900.0,0,10,50,80,120,400,900\no,a,g,-5,1,-9.0,1.0,0,0,0,0,0,0,0\np,b,h,0,2,,,0,0,0,0,0,0,0\no,a,unseen,9,1,9.0,9.0,9,9,9,9,9,9,9\n",
		"data/function_durations_percentiles.anon.d02.csv": durationsHeader + "o,a,f,500,1,1.0,900.0,-1,10,50,80,120,400,900\n",
		"data/app_memory_percentiles.anon.d01.csv":         memoryHeader + "o,a,1,600,1\no,a,3,200,1\np,b,9,128,1\n",
		"README.md":             "not a table",
		"data/.DS_Store":        "\x00",
		"__MACOSX/data/d01.csv": "\x00",
		"dataset.tar.xz":        "\x00",
	}.save(t)
}

func TestAzure2019Folder(t *testing.T) {
	trace := openPath(t, azureFolder(t), Selection{})
	wantOutline(t, trace, "48h0m0s | f 0s*5 24h0m0s*8 | g 0s*1 | h@b 0s*2 | h@c 24h0m0s*3")
	if trace.Layout != "Azure Functions 2019" || !strings.Contains(trace.Credit, "Shahrad") || trace.Step != time.Minute || !trace.Start.IsZero() {
		t.Errorf("got %+v", trace)
	}
	for i, want := range []struct {
		trigger   string
		exec      time.Duration
		megabytes int64
	}{{"http", 200 * time.Millisecond, 100}, {"timer", 0, 100}, {"event", shortestExec, 128}, {"http", 0, 0}} {
		f := trace.Functions[i]
		var exec time.Duration
		if f.Profile.Exec != nil {
			exec = f.Profile.Exec.Mean()
		}
		if f.Trigger != want.trigger || exec != want.exec || f.Limits.MemoryBytes != want.megabytes<<20 {
			t.Errorf("%s has %s, %s and %+v, want %+v", f.Name, f.Trigger, exec, f.Limits, want)
		}
	}
	wantNote(t, trace, "no execution time for 2 of 4 functions")
	wantNote(t, trace, "no memory size for 1 of 4 functions")
	wantNote(t, trace, "no calls: 1 function")
}

func TestSelectingChangesNoNameAndNoMemory(t *testing.T) {
	trace := openPath(t, azureFolder(t), Selection{Functions: []string{"F", "h*"}, FirstDay: 2, LastDay: 2})
	wantOutline(t, trace, "24h0m0s | f 0s*8 | h@c 0s*3")
	if got := trace.Functions[0].Limits.MemoryBytes; got != 100<<20 {
		t.Errorf("f has %d bytes, want a third of its app's 300 MiB", got)
	}
}

func TestAzure2019Excerpts(t *testing.T) {
	for _, text := range []string{
		"HashFunction,1,2,3\nf,1,0,2\n",
		"HashApp,HashFunction,HashOwner,480,481,482\na,f,o,1,0,2\n",
		"HashFunction,minute_1439,minute_1440,minute_1441\nf,1.0,,2.0\n",
		"Unnamed: 0,2_minute,0_minute,1_minute,hash_function,total\n9,2,1,0,f,3\n",
		"HashFunction,1.0,2.0,3.0\nf,1,0,2\n",
	} {
		wantOutline(t, openPath(t, saveTable(t, text), Selection{}), "3m0s | f 0s*1 2m0s*2")
	}
	wantRefusal(t, saveTable(t, "HashFunction,1.00E+00,2,3\nf,1,0,2\n"), Selection{}, `t.csv:1: the column "1.00E+00" is beside the minutes`)
	wantRefusal(t, saveTable(t, "HashFunction,1,2,4\nf,1,0,2\n"), Selection{}, "t.csv:1: minute 4 follows minute 2")
	wantRefusal(t, saveTable(t, "HashFunction,1,2,3\nf,1,0,2\ng,1"), Selection{}, "t.csv:3:", "cut short")
	wantRefusal(t, saveTable(t, "HashFunction,1,2\nf,1,1000000001\n"), Selection{}, `t.csv:2: "1000000001" in column "2"`)
}

func TestMemoryByFunctionIsNotDivided(t *testing.T) {
	trace := openPath(t, tree{
		"invocations.csv": "HashOwner,HashApp,HashFunction,1\no,a,f,1\no,a,g,1\n",
		"memory.csv":      "HashFunction," + memoryHeader + "f,o,a,1,64,1\ng,o,a,1,0.5,1\n",
	}.save(t), Selection{})
	if f, g := trace.Functions[0].Limits.MemoryBytes, trace.Functions[1].Limits.MemoryBytes; f != 64<<20 || g != 1<<19 {
		t.Errorf("got %d and %d bytes", f, g)
	}
}

func TestAzure2021(t *testing.T) {
	trace := openPath(t, tree{"AzureFunctionsInvocationTraceForTwoWeeksJan2021.txt": azure2021Table}.save(t), Selection{})
	wantOutline(t, trace, "1m2s | f@a1 250ms+10.25s 1m1s+125ms | f@a2 1s+500ms | g 2s+500µs")
	if !strings.Contains(trace.Credit, "Zhang") {
		t.Errorf("credits %q", trace.Credit)
	}
}

func TestPercentilesRiseAndHaveTheirMean(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var points [len(shares)]time.Duration
		for i := range points {
			points[i] = time.Duration(rapid.IntRange(0, 100_000).Draw(t, "ms")) * time.Millisecond
		}
		mean := time.Duration(rapid.IntRange(1, 100_000).Draw(t, "mean")) * time.Millisecond
		p := newPercentiles(points, mean)
		const draws = 20_000
		sum, before := 0.0, time.Duration(1)
		for i := range draws {
			got := p.Quantile((float64(i) + 0.5) / draws)
			if got < before {
				t.Fatalf("fell from %s to %s", before, got)
			}
			sum, before = sum+float64(got), got
		}
		if math.Abs(sum/draws/float64(mean)-1) > 0.002 {
			t.Fatalf("the draws' mean is %s, want %s", time.Duration(sum/draws), mean)
		}
	})
}

func TestPercentilesInterpolateGeometrically(t *testing.T) {
	p := newPercentiles([...]time.Duration{1e6, 1e6, 1e6, 100e6, 100e6, 100e6, 100e6}, time.Second)
	if ratio := float64(p.Quantile(0.375)) / float64(p.Quantile(0.25)); math.Abs(ratio-10) > 0.001 {
		t.Errorf("half way from 1 to 100 is %g, want 10", ratio)
	}
}

// TestRealTraces needs excerpts of Azure's traces that are not part of the project.
func TestRealTraces(t *testing.T) {
	folder := need.Traces(t)
	for name, want := range map[string]struct {
		functions int
		length    time.Duration
		requests  int64
	}{
		"azure2019-12d-irregular.csv.gz": {158, 12 * day, 657_261},
		"azure2019-12d-regular.csv.gz":   {185, 12 * day, 1_691_854},
		"azure2019-8h":                   {293, 8 * time.Hour, 927_623},
		"azure2019-1d.csv.gz":            {329, day, 10_473_904},
		"azure2021-head.csv":             {49, 6465 * time.Second, 998},
	} {
		trace := openPath(t, filepath.Join(folder, name), Selection{})
		var requests int64
		for _, f := range trace.Functions {
			requests += f.Stats(0, trace.Length).Requests
		}
		if len(trace.Functions) != want.functions || trace.Length != want.length || requests != want.requests {
			t.Errorf("%s has %d functions, %s and %d requests, want %+v", name, len(trace.Functions), trace.Length, requests, want)
		}
	}
}
