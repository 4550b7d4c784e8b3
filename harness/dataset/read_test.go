package dataset

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/dataset/datasettest"
)

const (
	short = "function_name,latency,cpu_usage,memory_usage,cold\n"
	// storedRun was made with the process runtime.
	storedRun = "../results/testdata/format1"
)

var liveOutline = []string{
	"fib 500m 128Mi cold 2: 0.3/0.2/0.5 1.25/1/0.25 0.29/0.2/0.5",
	"=sum 500m 128Mi cold 0: 0.002/0.004/0.0625 0.004/0.004/0.0625!",
	"fib 1000m 256Mi cold 2: 0.1/0.5/0.125",
}

func TestLiveInvocations(t *testing.T) {
	d := mustRead(t, "testdata/invocations.csv")
	wantOutline(t, d, liveOutline...)
	wantNotes(t, d, "a failure and no reading of CPU or memory: 1 row.", "no CPU or memory limit: 1 row.", "no reading of CPU or memory: 1 row.")
}

func TestTheThesisTables(t *testing.T) {
	d := mustRead(t, "testdata/table-7.3.csv")
	wantOutline(t, d, "unnamed-3-1-0.5 0m 0Mi cold 3: 0.125/0.1/0.2 1.125/0.5/0.6", "unnamed-7-0-0 0m 0Mi cold 7: 0.01/0.3/0.4")
	wantNotes(t, d, "names no functions")

	d = mustRead(t, saveTable(t, `id,function_name,invocation,run,latency,cpu_usage,memory_usage,number_of_cold_starts,number_above_threshold,slo_violation_rate,latency_label
1,a,1,1,0.5,0.1,0.2,5,1,0.5,high
2,b,1,1,0.1,0.1,0.2,2,0,0,low
3,a,2,1,0.1,0.1,0.2,5,1,0.5,low
`))
	wantOutline(t, d, "a 0m 0Mi cold 5: 0.5/0.1/0.2 0.1/0.1/0.2", "b 0m 0Mi cold 2: 0.1/0.1/0.2")
	wantNotes(t, d)
}

func TestAsASpreadsheetSavesIt(t *testing.T) {
	d := mustRead(t, saveTable(t, "\ufeffMy run;;\r\n\r\nFunction Name;Latency;CPU Usage;Memory Usage;Cold;Failed;Memory limit (bytes)\r\n"+
		"f;1,5;25 %;0,5;TRUE;no;134.217.728\r\n;;;;;;\r\nf;0,25;1;50%;FALSE;1,0;134.217.728\r\n"))
	wantOutline(t, d, "f 0m 128Mi cold 1: 1.5/0.25/0.5 0.25/1/0.5!")
}

func TestAStoredRun(t *testing.T) {
	first, second := filepath.Join(storedRun, "1-openfaas-rps"), filepath.Join(storedRun, "2-openfaas-ce", "invocations.csv")
	whole, arms := mustRead(t, storedRun), mustRead(t, first, second)
	var cold int64
	for _, f := range whole.Functions {
		cold += f.ColdStarts
	}
	if len(whole.Records) != 24 || cold != 4 || !whole.repeats(arms) || !slices.Equal(arms.Sources, []string{"1-openfaas-rps", "invocations.csv"}) {
		t.Errorf("got %q, and %q from %q", outline(whole), outline(arms), arms.Sources)
	}
	for _, d := range []*Dataset{whole, mustRead(t, first), mustRead(t, second)} {
		wantNotes(t, d, "The process runtime did not enforce CPU limits or memory limits")
	}
	wantRefusal(t, filepath.Join(first, "requests.jsonl"), "training needs")
	wantRefusal(t, filepath.Join(first, "usage.csv"), "training needs")
}

func TestOnlyARunsInvocationsAreRead(t *testing.T) {
	d := mustRead(t, tree{
		"summary.json":           `{"format":1,"mode":"live","runtime":{"name":"docker","unenforced":["secrets"]},"trace":{"credit":"Someone 2020"}}`,
		"labels.csv":             short + "saved,1,0,0,0\n",
		"1-a/invocations.csv.gz": short + "f,1,0,0,1\n",
		"1-a/edited.csv":         short + "saved,2,0,0,0\n",
		"2-b/invocations.csv":    short,
		"3-c/invocations.csv":    short + "f,2,0,0,1\n",
	}.save(t))
	wantOutline(t, d, "f 0m 0Mi cold 2: 1/0/0 2/0/0")
	wantNotes(t, d, "came from Someone 2020")
}

func TestOtherFilesInAFolder(t *testing.T) {
	d := mustRead(t, tree{"a.csv": short + "f,1,0,0,1\n", "notes.csv": "x,y\n1,2\n", "plot.png": "", "README": "", "usage.csv": "x,y\n"}.save(t))
	wantNotes(t, d, "2 files, starting with notes.csv")
	wantRefusal(t, tree{"a.csv": short + "f,1,0,0,1\n", "part-1.csv": "f,1,0,0,1\n"}.save(t), "part-1.csv: found no known header")
}

func TestACopyCountsOnce(t *testing.T) {
	text := fixture(t, "invocations.csv")
	folder := tree{"a.csv": text, "a.csv.gz": text, "b.csv": strings.ReplaceAll(text, "\n", "\r\n")}.save(t)
	d := mustRead(t, folder, filepath.Join(folder, "a.csv"), "testdata/invocations.csv")
	wantOutline(t, d, liveOutline...)
	wantNotes(t, d, ": 1 row.", ": 1 row.", ": 1 row.", "counted once")
}

func TestNothingToTrainOn(t *testing.T) {
	const simulated = `{"format":1,"mode":"simulated"}`
	for want, files := range map[string]tree{
		"is from a simulated run":     {"summary.json": simulated, "1-a/timeline.csv": "x,y\n"},
		"a simulation measures":       {"summary.json": simulated, "1-a/invocations.csv": short + "f,1,,,0\n"},
		"each function needs both":    {"a.csv": "latency,cpu_usage,memory_usage,memory_bytes,cpu_limit_cores\n1,0.5,,8000,1\n"},
		"has no column memory_usage":  {"a.csv": short + "f,1,0,0,0\n", "b.csv": "latency,cpu_usage\n1,1\n"},
		"has no column podID":         {"a.csv": strings.Replace(fixture(t, "huawei-requests.csv"), "podID", "pod", 1)},
		"1 row with no latency":       {"a.csv": short + "f,,1,1,0\n"},
		"has no invocations.csv":      {"summary.json": `{"format":1,"mode":"live"}`},
		"from a later Thaw":           {"summary.json": `{"format":999}`, "1-a/invocations.csv": short + "f,1,0,0,0\n"},
		"a header, and no rows":       {"a.csv": short},
		"unpack it with tar":          {"a.tgz": ""},
		"holds no records; training":  {"plot.png": ""},
		"give the region's request":   {"day_30.csv": fixture(t, "huawei-cold-starts.csv")},
		`duration"; training needs`:   {"a.csv": "app,func,end_timestamp,duration\na,f,1,1\n"},
		`function"; training needs`:   {"a.csv": "timestamp,function\n1,f\n"},
		`Trigger,1"; training needs`:  {"invocations.csv": "HashOwner,HashApp,HashFunction,Trigger,1\no,a,f,http,1\n"},
		"invocations.csv is empty; t": {"invocations.csv": ""},
	} {
		wantRefusal(t, files.save(t), want)
	}
}

func TestBadCells(t *testing.T) {
	for row, want := range map[string]string{
		"f,soon,0,0,0":                        `"soon" in column "latency" is not a number`,
		"f,-1,0,0,0":                          "is not from 0 to 86400 seconds",
		"f,1e39,0,0,0":                        "is not from 0 to 86400 seconds",
		"f,1,35,0,0":                          `"35" in column "cpu_usage" is not a share`,
		"f,1,0,101%,0":                        `"memory_usage" is not a share`,
		"f,1,0,0,2":                           `"cold" is not a whole number from 0 to 1`,
		",1,0,0,0":                            "names no function",
		"f\x1b,1,0,0,0":                       "control character",
		"f,1,0":                               "cut short",
		strings.Repeat("f", 513) + ",1,0,0,0": "longer than 512 bytes",
	} {
		wantRefusal(t, saveTable(t, short+"f,1,0,0,0\n"+row+"\n"), "t.csv:3: ", want)
	}
}

func TestBounds(t *testing.T) {
	paths := []string{saveTable(t, short+"a,1,0,0,0\n\n,,,,\nb,1,0,0,0\n"), saveTable(t, short+"b,1,0,0,0\nc,1,0,0,0\n")}
	if d, err := read(t.Context(), bounds{rows: 4, functions: 3}, paths); err != nil || len(d.Records) != 4 || cap(d.Records) != 4 {
		t.Errorf("at the bounds got %+v and %v", d, err)
	}
	for want, most := range map[string]bounds{"t.csv brings the rows to over 3": {3, 3}, "t.csv:3: there are over 2 functions": {4, 2}} {
		if _, err := read(t.Context(), most, paths); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReadStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, storedRun); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSyntheticRecordsHaveALiveRunsLayout(t *testing.T) {
	if live := fixture(t, "../../results/testdata/invocations.csv"); !strings.HasPrefix(live, datasettest.Header+"\n") {
		t.Errorf("a live run writes %.300q", live)
	}
	d := mustRead(t, datasettest.File(t, 1000, 1))
	if len(d.Records) != 1000 || len(d.Functions) != datasettest.Functions || len(d.Notes) > 0 {
		t.Errorf("got %d records of %d functions, and the notes %q", len(d.Records), len(d.Functions), d.Notes)
	}
	if !d.repeats(mustRead(t, datasettest.File(t, 1000, 1))) || d.repeats(mustRead(t, datasettest.File(t, 1000, 2))) {
		t.Error("the records do not follow from the seed")
	}
}
