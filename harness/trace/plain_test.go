package trace

import (
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/table"
)

func TestSpellingsOfATime(t *testing.T) {
	want := time.Date(2024, time.March, 15, 13, 30, 7, 0, time.UTC)
	for _, cell := range []string{
		"2024-03-15T13:30:07Z", "2024-03-15T14:30:07+01:00", "2024-03-15t13:30:07z", "2024-03-15T08:30:07.000-0500", "2024-03-15T13:30:07",
		"2024-03-15 13:30:07", "2024-03-15 13:30:07,000", "2024-03-15 15:30:07+02", "2024-03-15 13:30:07 UTC", "2024-03-15 14:30:07 +0100 CET",
		"2024/3/15 13:30:07", "15/03/2024 13:30:07", "3/15/2024 1:30:07 PM", "3/15/24, 1:30:07\u202fpm", "15.03.2024 13:30:07", "15-Mar-2024 13:30:07",
		"[15/Mar/2024:13:30:07 +0000]", "Fri, 15 Mar 2024 13:30:07 GMT", "Mar 15, 2024 @ 13:30:07.000", "March 15, 2024 1:30:07 PM",
		"Fri Mar 15 13:30:07 UTC 2024", "20240315T133007Z", "20240315133007",
		"1710509407", "1710509407.0", "1710509407,0", "1.710509407e9", "1,710,509,407", "1710509407000", "1710509407000000", "1710509407000000000",
	} {
		t.Run(cell, func(t *testing.T) {
			trace := openPath(t, saveTable(t, "timestamp,function\n\""+cell+"\",f\n"), Selection{})
			if got := trace.Start.Add(allCalls(trace.Functions[0], 1)[0].At); !got.Equal(want) || trace.Start.Second() != 0 {
				t.Errorf("got %s in a trace from %s", got, trace.Start)
			}
		})
	}
}

func TestFormsOfAPlainTable(t *testing.T) {
	for _, text := range []string{
		"timestamp,function,duration\n1.5,f.openfaas-fn,0.25\n61,g,90\n2,f.openfaas-fn,\n",
		"Status,Duration (ms),Function Name,Time (UTC),runtime\n200,\"90,000.0\",g,2024-03-15 00:01:01,go\n200,-,f.openfaas-fn,2024-03-15 00:00:02,go\n200,250,f.openfaas-fn,2024-03-15 00:00:01.5,go\n",
		"sep=;\nMy export\n\nts;fn;latency\n1,5;f.openfaas-fn;0,25\n61;g;1,5 min\n2;f.openfaas-fn\n",
		"@timestamp\tservice\tduration_ms\n1710460801500\tf.openfaas-fn\t250000µs\n1710460861000\tg\t1m30s\n1710460802000\tf.openfaas-fn\tnull\n",
		"offset_ms|name|elapsed\n1500|f.openfaas-fn|00:00:00.25\n61000|g|0:01:30\n2000|f.openfaas-fn|\n",
		"date,time,function,duration\n15/03/2024,00:00:01.5,f.openfaas-fn,0.25 s\n15/03/2024,0:01:01,g,90s\n15/03/2024,00:00:02,f.openfaas-fn,\n",
		"start_time,end_time,function\n1.5,1.75,f\n61,151,g\n2,,f\n",
		"time,function,duration\n1.5,f,0 days 00:00:00.250000\n# hi, there\n61,g,0 days 00:01:30\n2,f,",
		"end_time,function,duration\n1.75,f.openfaas-fn,0.25\n151,g,90\n2,f.openfaas-fn,\n",
	} {
		trace := openPath(t, saveTable(t, text), Selection{})
		wantOutline(t, trace, "1m2s | f 1.5s+250ms 2s | g 1m1s+1m30s")
		wantNote(t, trace, "no duration in 1 of 3 rows")
	}
}

func TestAnyRowSettlesTheOrderOfDayAndMonth(t *testing.T) {
	const header = "timestamp,function\n"
	for settling, want := range map[string]string{"13/02/2024": "2024-02-01", "02/13/2024": "2024-01-02"} {
		trace := openPath(t, saveTable(t, header+"01/02/2024 09:00,f\n"+settling+" 09:00,f\n"), Selection{})
		if got := trace.Start.Format(time.DateOnly); got != want {
			t.Errorf("beside %s, 01/02/2024 is %s", settling, got)
		}
	}
	days := tree{"a.csv": header + "12/02/2024 09:00,f\n", "b.csv": header + "13/02/2024 09:00,f\n"}
	wantOutline(t, openPath(t, days.save(t), Selection{}), "24h0m1s | f 0s 24h0m0s")
}

func TestBadRowsAreNamed(t *testing.T) {
	for rows, want := range map[string]string{
		"01/02/2024 09:00,f,1":                       `t.csv:2: "01/02/2024 09:00" in column "timestamp" could have the day or the month first`,
		"13/02/2024 09:00,f,1\n02/14/2024 09:00,f,1": "t.csv:3: \"02/14/2024 09:00\" in column \"timestamp\" has the day and the month in the other order",
		"1,f,\"1,234\"":                              `t.csv:2: "1,234" in column "duration" is ambiguous`,
		"1,f,1,5":                                    "t.csv:2: the row has 4 cells",
		"1,f,-1":                                     "is negative",
		"1,f,90000":                                  "as in duration_ms",
		"1,f,3 weeks":                                "is not a duration",
		"1,,1":                                       "t.csv:2: the row names no function",
		"1,caf\xe9,1":                                "save the file as CSV UTF-8",
		"1,\x1b[31mf,1":                              "control character",
		"1," + strings.Repeat("f", table.LongestName+1): "longer than 512 bytes",
		",f,1":                        `t.csv:2: "" in column "timestamp" is not a time`,
		"-,f,1":                       "is not a time",
		"09:30:00,f,1":                "is not a time",
		"2024-03-15 09:30:00 EST,f,1": "any zone as an offset",
		"0001-01-01T00:00:00Z,f,1":    "is not from 1970 to 2200",
		"1e30,f,1":                    "is not a time from 1970 to 2200",
		"1.71051E+12,f,1":             "has lost its last digits",
		"45366.5,f,1\n45367.25,f,1":   "t.csv:2: 45366 could be seconds or a spreadsheet's number for a date",
		"1710509407,f,1\n1710509408,f,1\n0,f,1\n9,f,1": "t.csv:4) to 2024-03-15T13:30:08Z",
		"": "the trace has no calls",
	} {
		wantRefusal(t, saveTable(t, "timestamp,function,duration\n"+rows+"\n"), Selection{}, want)
	}
}

func TestDoubtsAreNoted(t *testing.T) {
	trace := openPath(t, saveTable(t, "timestamp,function,spent\n0,mail,1\n60,Mail,1\n"), Selection{Functions: []string{"mail", "post"}})
	for _, part := range []string{`Not read: "spent"`, "on a whole minute", `No function matches "post"`} {
		wantNote(t, trace, part)
	}
}

func TestNamesThatDifferOnlyInCaseAreOneFunction(t *testing.T) {
	trace := openPath(t, saveTable(t, "timestamp,function\n0,Mail\n1,mail\n2,MAIL\n3,Mail\n"), Selection{})
	if f := trace.Functions[0]; len(trace.Functions) != 1 || f.Name != "Mail" || f.Stats(0, trace.Length).Requests != 4 {
		t.Errorf("got %+v", trace.Functions)
	}
}

func TestCountsAsThawAndSpreadsheetsSaveThem(t *testing.T) {
	padded := strings.NewReplacer("filled.", "filled.,", "T01:00:00Z", "T01:00:00Z,", "\n", "\r\n").Replace(countsTable)
	var quoted string
	for line := range strings.Lines(countsTable) {
		quoted += `"` + strings.ReplaceAll(strings.TrimSpace(line), ",", `","`) + "\"\n"
	}
	for _, text := range []string{
		countsTable, "\ufeff" + padded, quoted,
		strings.NewReplacer(",", ";", "0.25", "0,25").Replace(padded),
		strings.NewReplacer("2026-12-01T00:05:00Z", "01.12.2026 00:05", "1200", `"1,200"`).Replace(countsTable),
		strings.NewReplacer("\n2026-12-01T", "\n12/1/2026 ", ":00Z,a", ",a", ":00Z,'", ",'", ":00Z,c", ",c").Replace(countsTable),
		strings.NewReplacer("\n2026-12-01T", "\n01/12/2026 ", ":00Z,a", ",a", ":00Z,'", ",'", ":00Z,c", ",c").Replace(countsTable),
	} {
		trace := openPath(t, saveTable(t, text), Selection{})
		wantOutline(t, trace, "1h0m0s | =b 6m0s*4+1.75s | a 5m0s*1200+250ms 6m0s*3")
		wantNote(t, trace, "of 5 minutes")
		if !trace.Start.Equal(time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC)) || trace.Step != time.Minute {
			t.Errorf("got %+v", trace)
		}
	}
}

func TestBadCounts(t *testing.T) {
	for _, c := range [][3]string{
		{"trace 1", "trace 2", `format "2", and this Thaw reads format 1`},
		{"step 60s, ", "", "is not like"},
		{"60s", "1500ms", "not whole seconds"},
		{"to 2026-12", "to 2026-11", "not after its beginning"},
		{"to 2026", "to 2028", "spans over 366 days"},
		{"00:07:00Z", "01:00:00Z", `t.csv:8: "2026-12-01T01:00:00Z" in column "timestamp" is outside the period`},
		{"00:07:00Z", "00:07:30Z", "not the beginning of one of the steps"},
		{"count,", "n,", "no column is named count"},
		{"1200", "2.5", "not a whole number"},
		{"c,0,", "c", "cut short"},
	} {
		wantRefusal(t, saveTable(t, strings.Replace(countsTable, c[0], c[1], 1)), Selection{}, c[2])
	}
}

func TestCountsWithoutAFirstLine(t *testing.T) {
	trace := openPath(t, saveTable(t, "time,function,requests\n900,'f,2\n0,'f,1\n600,g,3\n"), Selection{})
	wantOutline(t, trace, "20m0s | 'f 0s*1 15m0s*2 | g 10m0s*3")
	wantNote(t, trace, "step of 5m is taken from the timestamps")
	wantNote(t, openPath(t, saveTable(t, "time,function,count\n0,f,1\n"), Selection{}), "assumed to be 1m")
	wantRefusal(t, saveTable(t, "time,function,count\n0,f,1\n604800,f,1\n"), Selection{}, "too far to be the step")
}

func TestNamesAreSpelledAsInAnImport(t *testing.T) {
	path := saveTable(t, "time,function,namespace\n1,a,\n2,a.openfaas-fn,\n3,a,openfaas-fn\n4,a,prod\n5,a.prod,prod\n6,a,staging\n")
	wantOutline(t, openPath(t, path, Selection{}), "7s | a 1s 2s 3s | a.prod 4s 5s | a.staging 6s")
	for _, pattern := range []string{"a", "A.openfaas-fn", "*.openfaas-fn"} {
		trace := openPath(t, path, Selection{Functions: []string{pattern, "absent"}, MayBeAbsent: true})
		if wantOutline(t, trace, "7s | a 1s 2s 3s"); len(trace.Notes) > 0 {
			t.Errorf("%s has the notes %q", pattern, trace.Notes)
		}
	}
	wantRefusal(t, path, Selection{Functions: []string{"*-fn"}, MayBeAbsent: true}, "none of the trace's 3 functions")
}

func TestTablesThatCouldBeMisreadAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"time,function,count\n0,f,9\n60,f,9\n121,f,9\n180,f,9\n":                   "t.csv:4: most timestamps are a multiple of 1m",
		"time,function,count\n1,f,9\n15,f,9\n30,f,9\n45,f,9\n":                     "t.csv:3: most timestamps are a multiple of 15s",
		"time,function,duration\n" + strings.Repeat("1,f,80\n2,f,400\n3,f,7\n", 4): "name the column duration_ms or duration_s",
		"date,function,time\n2026-12-01T09:30:00Z,f,0.25\n":                        `t.csv:2: "0.25" in column "time" is no time of day`,
		"date,function,time_ms\n2026-12-01T09:30:00Z,f,250\n":                      "name it duration_ms",
		"date,function\n2026-12-01,f\n2026-12-02,f\n":                              "no time of day",
		"date,function\n20261201,f\n":                                              "no time of day",
		"date,function\n12/1/2026 9:30,f\n":                                        "--date-order",
		"start,end,function\n5,4,f\n":                                              "after the call's start",
		"time,function,duration\n1,resize,1\n3,res":                                "t.csv:3: the row ends after 2",
		"timestamp,duration\n1,1\n":                                                "no column is named function",
		"Time,a,b\n1,1,1\n":                                                        "no column is named function",
	} {
		wantRefusal(t, saveTable(t, text), Selection{}, want)
	}
}

func TestDatesInParts(t *testing.T) {
	for text, want := range map[string]string{
		"date,function,count\n20261201,f,1\n":                   "00:00",
		"timestamp,function\n202612010930,f\n":                  "09:30",
		"date,time,function\n20261201,09:30,f\n":                "09:30",
		"date,time_of_day,function\n2026-12-01,09:30:00,f\n":    "09:30",
		"date,hour,function,count\n2026-12-01,9,f,1\n":          "09:00",
		"date,hour,minute,function,count\n2026-12-01,9,5,f,1\n": "09:05",
		"date,hour,function\n2026-12-01 09:30,9,f\n":            "09:30",
	} {
		if got := openPath(t, saveTable(t, text), Selection{}).Start.Format("2006-01-02 15:04"); got != "2026-12-01 "+want {
			t.Errorf("%q starts at %s", text, got)
		}
	}
	wantOutline(t, openPath(t, saveTable(t, "time,function\n20261160,f\n20261201,f\n"), Selection{}), "42s | f 0s 41s")
}

func TestTheOrderOfDatesCanBeGiven(t *testing.T) {
	path := saveTable(t, "date,function\n12/1/2026 9:30,f\n")
	for order, want := range map[string]time.Month{"dmy": time.January, "mdy": time.December} {
		if got := openPath(t, path, Selection{DateOrder: order}).Start.Month(); got != want {
			t.Errorf("%s gives %s", order, got)
		}
	}
	wantRefusal(t, path, Selection{DateOrder: "ymd"}, "want dmy or mdy")
	wantRefusal(t, saveTable(t, "date,function\n13/1/2026 9:30,f\n"), Selection{DateOrder: "mdy"}, "other order than --date-order")
}

func TestChoicesAreNoted(t *testing.T) {
	trace := openPath(t, saveTable(t, "timestamp,service,endpoint,duration\n1,a,/x,2\n"), Selection{})
	wantNote(t, trace, `column "service" and the time from "timestamp", not from "endpoint"`)
	wantNote(t, trace, "taken as seconds")
	wantNote(t, openPath(t, saveTable(t, "time,function,count\n0,f,1\n1,f,1\n7,f,1\n95,f,1\n"), Selection{}), "step of 1s")
}

func TestSmallUnambiguousTablesAreNotDoubted(t *testing.T) {
	for text, want := range map[string]struct{ length, longest time.Duration }{
		"timestamp,function,duration\n0,f,120\n":                                       {time.Second, 2 * time.Minute},
		"timestamp,function,count\n0,f,1\n30,f,1\n600,f,1\n1200,f,1\n":                 {1230 * time.Second, 0},
		"date,hour,minute,second,function\n2026-12-01,9,5,10,f\n2026-12-01,9,5,50,f\n": {51 * time.Second, 0},
		"timestamp,function\n20261201T000000,f\n20261202000000,f\n":                    {day + time.Second, 0},
		"day,timestamp,function\n1,10,f\n2,86500,f\n":                                  {86501 * time.Second, 0},
		"date,start,end,function\n2026-12-01,23:59:59,00:00:01,f\n":                    {time.Minute, 2 * time.Second},
	} {
		trace := openPath(t, saveTable(t, text), Selection{})
		if longest := trace.Functions[0].Stats(0, trace.Length).LongestExec; trace.Length != want.length || longest != want.longest {
			t.Errorf("%q spans %v, and its longest call is %v", text, trace.Length, longest)
		}
	}
}
