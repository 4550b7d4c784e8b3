package trace

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
)

func calledAt(times ...string) string {
	text := "timestamp,function\n"
	for _, at := range times {
		text += "2026-12-" + at + ":00Z,f\n"
	}
	return text
}

func TestFoldersThatAreNotOneTrace(t *testing.T) {
	one := azureDay("o,a,f,http,1")
	for want, files := range map[string]tree{
		"holds no trace":                      {"README.txt": "hello"},
		"unpack it with tar -xf":              {"azure.tar.xz": "", "README.md": ""},
		"which are not one trace":             {"a.csv": azure2021Table, "b.csv": calledAt("01T09:00")},
		"Azure 2019 durations, and no calls":  {"durations.csv": durationsHeader},
		"both plain and as .gz":               {"a.csv": azure2021Table, "a.csv.gz": azure2021Table},
		"cover the same time":                 {"a/x.d01.csv": one, "b/x.d01.csv": one},
		"b.csv cover the same time":           {"a.csv": countsTable, "b.csv": countsTable + "\n"},
		"are identical":                       {"log.csv": calledAt("01T09:00"), "log (1).csv": calledAt("01T09:00")},
		"its name gives no day":               {"a.csv": one, "b.csv": one},
		"x.d02.csv:1: there are no rows":      {"x.d01.csv": one, "x.d02.csv": azureDay()},
		"x.d02.csv is empty":                  {"x.d01.csv": one, "x.d02.csv": ""},
		"with --days 1-1 or --days 3-4":       {"x.d05.csv": one, "x.d07.csv": one, "x.d08.csv": one},
		"with --days 1-1 or --days 2-2":       {"2026-12-01.csv": calledAt("01T09:00"), "2026-12-03.csv": calledAt("03T08:00")},
		"days are missing between the files":  {"a.csv": calledAt("01T09:00"), "b.csv": calledAt("03T08:00")},
		"b.csv does not: give it one":         {"a.csv": countsTable, "b.csv": "time,function,count\n2026-12-01T02:00:00Z,f,1\n"},
		"has folders over 8 deep":             {"1/2/3/4/5/6/7/8/9/a.csv": azure2021Table},
		"notes.txt: found no known header; t": {"notes.txt": "hello"},
	} {
		wantRefusal(t, files.save(t), Selection{}, want)
	}
}

func TestFilesThatMustBeUnpacked(t *testing.T) {
	for name, want := range map[string]string{"a.tar.xz": "tar -xf", "a.tar.gz": "tar -xf", "a.rar": "unrar", "a.ZIP": "unzip", "a.xlsx": "save the sheet as CSV"} {
		wantRefusal(t, filepath.Join(tree{name: "x"}.save(t), name), Selection{}, name, want)
	}
}

func TestAQuietDayIsNotAMissingOne(t *testing.T) {
	trace := openPath(t, tree{
		"2026/12/01/log.csv": calledAt("01T09:00"), "2026/12/02/log.csv": calledAt(), "2026/12/03/log.csv": calledAt("03T08:00"),
		"2026/12/04/log.csv": calledAt("04T20:00"), "notes.txt": "hello",
	}.save(t), Selection{})
	wantOutline(t, trace, "83h0m1s | f 0s 47h0m0s 83h0m0s")
	wantNote(t, trace, "notes.txt has no known header")
}

func TestSelectedDaysStopAtAGap(t *testing.T) {
	folder := tree{"2026-12-01.csv": calledAt("01T09:00", "01T10:00"), "2026-12-03.csv": calledAt("03T08:00")}.save(t)
	wantOutline(t, openPath(t, folder, Selection{LastDay: 1}), "1h0m1s | f 0s 1h0m0s")
	wantOutline(t, openPath(t, folder, Selection{FirstDay: 2}), "1s | f 0s")
}

func TestHoursBetweenFilesAreNoted(t *testing.T) {
	const window = "HashFunction,1,2\nf,1,1\n"
	wantNote(t, openPath(t, tree{"x.d01.csv": window, "x.d02.csv": window}.save(t), Selection{}), "no records for 23h58m")
}

func TestOpenHonoursItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ctx, azureFolder(t), Selection{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRotatedFilesAreReadAndOthersNoted(t *testing.T) {
	trace := openPath(t, tree{
		"calls.csv": calledAt("01T09:02"), "calls.csv.1": calledAt("01T09:01"), "calls.csv.2.gz": calledAt("01T09:00"),
		"quiet.csv": calledAt(), "idle.csv": calledAt(), "calls.csv.bak": calledAt("01T09:02"), "old.csv.zst": "x", "old.xlsx": "x", "README": "x",
	}.save(t), Selection{})
	wantOutline(t, trace, "2m1s | f 0s 1m0s 2m0s")
	for _, part := range []string{"3 files", "calls.csv.bak is not named as a table", "old.csv.zst is compressed", "old.xlsx is a workbook"} {
		wantNote(t, trace, part)
	}
}

func TestANamedFileGoesByItsContent(t *testing.T) {
	const series = "day,time,7\n0,0,1\n"
	folder := tree{"a.json": calledAt("01T09:00"), "lowcost.csv": series, "std.csv": series, "a.tar": "a.csv\x00\x00id,time,function\n1,1,f\n"}.save(t)
	wantOutline(t, openPath(t, filepath.Join(folder, "a.json"), Selection{}), "1s | f 0s")
	wantOutline(t, openPath(t, filepath.Join(folder, "lowcost.csv"), Selection{}), "1m0s | 7 0s*1")
	wantOutline(t, openPath(t, filepath.Join(folder, "std.csv"), Selection{}), "1m0s | 7 0s*1")
	wantRefusal(t, filepath.Join(folder, "a.tar"), Selection{}, "tar -xf")
}
