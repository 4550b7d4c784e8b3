package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/harness/workload"
)

func TestPatterns(t *testing.T) {
	for pattern, want := range map[string]bool{"*": true, "a*": true, "*a": true, "a*b*a": true, "ab*ba": false, "*c*": false, "b*": false, "aba**": true} {
		if matches(pattern, "aba") != want {
			t.Errorf("%s matches aba: want %t", pattern, want)
		}
	}
}

func TestSampleIsTheLowestKeysThatHaveACall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		selection := Selection{Sample: rapid.IntRange(1, 12).Draw(t, "size"), Seed: rapid.Uint64().Draw(t, "seed")}
		counts, want := map[string][]int{"always": {1}}, []string{"always"}
		for i, count := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 100).Draw(t, "counts") {
			name := fmt.Sprint("f", i)
			if counts[name] = []int{count, count}; count > 0 {
				want = append(want, name)
			}
		}
		slices.SortFunc(want, func(a, b string) int {
			return cmp.Compare(workload.Key(selection.Seed, a)[0], workload.Key(selection.Seed, b)[0])
		})
		want = slices.Sorted(slices.Values(want[:min(len(want), selection.Sample)]))
		var got []string
		for _, f := range fromCounts(t, time.Minute, counts, selection).Functions {
			if got = append(got, f.Name); len(allCalls(f, 1)) != counts[f.Name][0]*len(counts[f.Name]) {
				t.Fatalf("%s lost calls", f.Name)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestDaysCountFromTheEarliestRow(t *testing.T) {
	path := saveTable(t, "timestamp,function\n2026-12-02T10:00:00Z,mail\n2026-12-03T09:30:00Z,mail\n2026-12-02T09:30:00Z,mail\n2026-12-01T09:30:20Z,resize\n")
	trace := openPath(t, path, Selection{Functions: []string{"mail"}, FirstDay: 2, LastDay: 2})
	wantOutline(t, trace, "24h0m0s | mail 0s 30m0s")
	if got := trace.Start.Format(time.RFC3339); got != "2026-12-02T09:30:00Z" {
		t.Errorf("starts at %s", got)
	}
	for want, selection := range map[string]Selection{
		`none of the trace's 2 functions matches "resze": did you mean "resize"?`: {Functions: []string{"resze"}},
		"choose from mail, resize":                {Functions: []string{"x*"}},
		"no calls on the selected days":           {Functions: []string{"resize"}, FirstDay: 2},
		"has no day 4: it lasts 48h0m1s":          {FirstDay: 2, LastDay: 4},
		"--days 3-2: want days from 1 to 3660, t": {FirstDay: 3, LastDay: 2},
		"--sample -1":                             {Sample: -1},
	} {
		wantRefusal(t, path, selection, want)
	}
}

func TestALongTraceIsReadInPart(t *testing.T) {
	path := saveTable(t, "timestamp,function\n2024-01-01T00:00:01Z,f\n2026-01-01T00:00:00Z,f\n")
	wantRefusal(t, path, Selection{}, "over 366 days", "t.csv:2", "t.csv:3", "--days")
	wantRefusal(t, path, Selection{FirstDay: 1, LastDay: 400}, "too large", "--days")
	wantOutline(t, openPath(t, path, Selection{LastDay: 1}), "24h0m0s | f 1s")
	wantRefusal(t, saveTable(t, "timestamp,function\n2024-01-01T00:00:01Z,f\n1970-01-01T00:00:00Z,f\n"), Selection{LastDay: 1}, "1970-01-01T00:00:00Z", "t.csv:3")
}

func TestTooManyFunctionsAreSampled(t *testing.T) {
	var text strings.Builder
	text.WriteString("timestamp,function\n")
	for i := range mostFunctions + 1 {
		fmt.Fprintf(&text, "1,f%d\n", i)
	}
	path := saveTable(t, text.String())
	wantRefusal(t, path, Selection{}, "over 200000 functions", "--functions NAMES", "--sample N", "--days 1-3")
	if got := len(openPath(t, path, Selection{Sample: 10}).Functions); got != 10 {
		t.Errorf("kept %d functions", got)
	}
}

func TestPartsShareOutTheFunctions(t *testing.T) {
	names := func(selection Selection) (list []string) {
		opened, err := Synthetic(selection)
		if err != nil {
			t.Fatal(err)
		}
		defer opened.Close()
		for _, function := range opened.Functions {
			list = append(list, function.Name)
		}
		return list
	}
	first, second := names(Selection{Part: 1, Parts: 2, Seed: 1}), names(Selection{Part: 2, Parts: 2, Seed: 2})
	if both := slices.Sorted(slices.Values(slices.Concat(first, second))); !slices.Equal(both, names(Selection{})) {
		t.Errorf("the parts are %v and %v", first, second)
	}
}
