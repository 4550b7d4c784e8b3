package dataset

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/dataset/datasettest"
)

func written(tb testing.TB, d *Dataset) string {
	tb.Helper()
	var text strings.Builder
	if err := d.Prepare(slo).WriteCSV(&text); err != nil {
		tb.Fatal(err)
	}
	return text.String()
}

// The first row's latency is exactly the SLO, and the fifth row failed within it.
func TestTheTable(t *testing.T) {
	const want = `id,total_latency,cpu_usage,memory_usage,number_of_cold_starts,number_above_threshold,slo_violation_rate,latency_label,function_name,cpu_limit_cores,memory_limit_bytes,failed
1,0.3,0.2,0.5,2,1,0.33333334,medium,fib,0.5,134217728,0
2,0.002,0.004,0.0625,0,1,0.5,low,'=sum,0.5,134217728,0
3,1.25,1,0.25,2,1,0.33333334,high,fib,0.5,134217728,0
4,0.1,0.5,0.125,2,0,0,low,fib,1,268435456,0
5,0.004,0.004,0.0625,0,1,0.5,low,'=sum,0.5,134217728,1
6,0.29,0.2,0.5,2,1,0.33333334,medium,fib,0.5,134217728,0
`
	if got := written(t, mustRead(t, "testdata/invocations.csv")); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestJoiningIsReadingTogether(t *testing.T) {
	paths := []string{
		"testdata/invocations.csv", "testdata/table-7.3.csv", requestsPath, storedRun, datasettest.File(t, 30, 1), datasettest.File(t, 50, 2),
		saveTable(t, strings.ReplaceAll(fixture(t, "invocations.csv"), "0.29", "0.28")),
		saveTable(t, short+"f,1,0,0,1\n"+strings.Repeat("f,1,,,1\n", 1200)),
	}
	rapid.Check(t, func(r *rapid.T) {
		chosen := rapid.SliceOfN(rapid.SampledFrom(paths), 1, 5).Draw(r, "paths")
		var apart []*Dataset
		for _, path := range chosen {
			apart = append(apart, mustRead(t, path))
		}
		if joined, together := Join(apart...), mustRead(t, chosen...); !reflect.DeepEqual(joined, together) {
			r.Fatalf("joined %+v\nread together %+v", joined, together)
		}
		if last := len(apart) - 1; !reflect.DeepEqual(apart[last], mustRead(t, chosen[last])) {
			r.Fatal("joining changed a dataset")
		}
	})
}

// FuzzRead checks that whatever is not refused keeps the promises of a Dataset, and reads back once written.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"invocations.csv", "table-7.3.csv", "huawei-requests.csv", "huawei-cold-starts.csv"} {
		f.Add([]byte(fixture(f, name)))
	}
	f.Add([]byte("function;latency;cpu_usage;memory_usage;failed;cpu_limit_cores\n''a;1.234,5;5%;0,5;TRUE;1,125\n\"@ \"\"b\"\",c\";0;1;1;0;\n"))
	path := saveTable(f, "")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		d, err := Read(t.Context(), path)
		if err != nil {
			return
		}
		within := func(value, most float32) bool { return value >= 0 && value <= most }
		for _, r := range d.Records {
			if !within(r.Latency, longestLatency) || !within(r.CPU, 1) || !within(r.Memory, 1) {
				t.Fatalf("got %+v", r)
			}
		}
		if totals := d.Prepare(slo).Totals; len(totals) == 0 || slices.Contains(totals, Totals{}) {
			t.Fatalf("there is no record, or a function has none: %+v", d)
		}
		if again := mustRead(t, saveTable(t, written(t, d))); !again.repeats(d) {
			t.Fatalf("wrote %q, and read %q", outline(d), outline(again))
		}
	})
}
