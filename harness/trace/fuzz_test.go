package trace

import (
	"os"
	"testing"
	"time"
)

// FuzzOpen checks that whatever is not refused keeps the promises of a Trace.
func FuzzOpen(f *testing.F) {
	for _, seed := range []string{
		azure2021Table, huaweiStartsTable, huaweiRequestsTable, countsTable, calledAt("01T09:00", "03T08:00"),
		"HashOwner,HashApp,HashFunction,Trigger,1440,1441\no,a,f,http,1,2\no,b,f,timer,0,3\n",
		"day,time,0,1\n0,86340,6.0,\n1,86400,NaN,2\n",
		"sep=;\ndate;time;function;duration_ms\n13/02/2024;09:00;\"f\";1.234,5\n01/03/2024;1:00 PM;g;1m30s\n",
		"time,function,count\n7,f,1\n86407,f,2\n25207,g,3\n",
	} {
		f.Add([]byte(seed), uint8(0), uint8(0))
		f.Add([]byte(seed), uint8(1), uint8(1))
	}
	path := saveTable(f, "")
	f.Fuzz(func(t *testing.T, content []byte, sample, onlyDay uint8) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		trace, err := Open(t.Context(), path, Selection{Sample: int(sample), FirstDay: int(onlyDay % 4), LastDay: int(onlyDay % 4)})
		if err != nil {
			return
		}
		defer trace.Close()
		if trace.Length <= 0 || trace.Length%time.Second != 0 || trace.origin%time.Minute != 0 || len(trace.Functions) == 0 {
			t.Fatalf("got %+v", trace)
		}
		for i, function := range trace.Functions {
			requests := function.Stats(0, trace.Length).Requests
			if requests < 1 || i > 0 && function.Name <= trace.Functions[i-1].Name {
				t.Fatalf("%q is out of order, or has %d calls", function.Name, requests)
			}
			next, before := function.Calls(1, 0, 2*longestSpan), time.Duration(0)
			const mostPlayed = 10_000
			for range min(requests, mostPlayed) {
				call, ok := next()
				if !ok || call.At < before || call.At >= trace.Length || call.Exec < 0 {
					t.Fatalf("got %+v and %t after %s, in %s", call, ok, before, trace.Length)
				}
				before = call.At
			}
			if _, more := next(); more != (requests > mostPlayed) {
				t.Fatalf("the calls are not the %d that were counted", requests)
			}
		}
	})
}
