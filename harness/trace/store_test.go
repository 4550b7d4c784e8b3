package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRowsInAnyOrderComeBackSortedWhateverIsSpilled(t *testing.T) {
	path := saveTable(t, "")
	rapid.Check(t, func(t *rapid.T) {
		counted := rapid.Bool().Draw(t, "counted")
		text, want := "timestamp,function,duration_ms,count\n0,f0,,1\n1,f0,,1\n", map[string][]entry{"f0": {{0, 1, 0}, {time.Second, 1, 0}}}
		if !counted {
			text = strings.Replace(text, "count", "extra", 1)
		} else {
			text = "# thaw trace 1, step 1s, from 1970-01-01T00:00:00Z, to 1970-01-01T00:04:00Z\n" + text
		}
		for range rapid.IntRange(0, 400).Draw(t, "rows") {
			name, second := fmt.Sprint("f", rapid.IntRange(0, 3).Draw(t, "function")), rapid.IntRange(0, 200).Draw(t, "second")
			e := entry{at: time.Duration(second) * time.Second, count: rapid.Int64Range(1, 300).Draw(t, "count"), exec: time.Duration(second%3) * time.Millisecond}
			if second < 2 {
				e.exec = 0
			}
			text += fmt.Sprintf("%d,%s,%s,%d\n", second, name, strings.TrimPrefix(fmt.Sprint(e.exec.Milliseconds()), "0"), e.count)
			if same := slices.IndexFunc(want[name], func(other entry) bool { return other.at == e.at }); counted && same >= 0 {
				want[name][same].count += e.count
				continue
			}
			if !counted {
				e.count = 1
			}
			want[name] = append(want[name], e)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		small := budget{memory: rapid.IntRange(1, 4000).Draw(t, "memory"), tail: rapid.IntRange(1, 2000).Draw(t, "tail"), file: mostKeptBytes}
		trace, err := open(t.Context(), path, Selection{}, small)
		if err != nil || len(trace.Functions) != len(want) {
			t.Fatalf("got %+v and %v", trace, err)
		}
		defer trace.Close()
		for _, f := range trace.Functions {
			got := slices.Collect(merge([]scanner{f.entries()}))
			if slices.SortFunc(want[f.Name], compareEntries); !slices.Equal(got, want[f.Name]) {
				t.Fatalf("%s has %v, want %v", f.Name, got, want[f.Name])
			}
		}
	})
}

// shuffledCalls has one call at each of so many seconds, by turns to so many functions.
func shuffledCalls(rows, functions int) string {
	var text strings.Builder
	text.WriteString("timestamp,function,duration\n")
	for i := range rows {
		second := i * 7919 % rows
		fmt.Fprintf(&text, "%s,f%d,0.%03d\n", time.Unix(18e8+int64(second), 0).UTC().Format(time.RFC3339), second%functions, second%1000)
	}
	return text.String()
}

var tightBudget = budget{memory: 16 << 10, tail: 8 << 10, file: mostKeptBytes}

func TestSpilledCalls(t *testing.T) {
	const rows = 20_000
	path, scratch := saveTable(t, shuffledCalls(rows, 4)), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	trace, err := open(t.Context(), path, Selection{}, tightBudget)
	if err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(scratch); trace.store.file == nil || len(left) > 0 {
		t.Errorf("want a temporary file with no name, and found %v", left)
	}
	held := 0
	var readers sync.WaitGroup
	for i, inMemory := range openPath(t, path, Selection{}).Functions {
		held += len(trace.Functions[i].series.tail)
		readers.Go(func() {
			if got := allCalls(trace.Functions[i], 1); len(got) != rows/4 || !slices.Equal(got, allCalls(inMemory, 1)) {
				t.Errorf("%s has other calls when spilled", inMemory.Name)
			}
		})
	}
	readers.Wait()
	if held > tightBudget.memory || trace.Err() != nil {
		t.Errorf("holds %d bytes, with error %v", held, trace.Err())
	}
	trace.Close()
	if calls := allCalls(trace.Functions[0], 1); len(calls) > 0 || trace.Err() == nil {
		t.Errorf("a closed trace gave %d calls and error %v", len(calls), trace.Err())
	}
}

func TestSpillingCanFail(t *testing.T) {
	path, full := saveTable(t, shuffledCalls(20_000, 4)), tightBudget
	full.file = 32 << 10
	if _, err := open(t.Context(), path, Selection{}, full); err == nil || !strings.Contains(err.Error(), "--sample N") {
		t.Errorf("past the limit, got %v", err)
	}
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	if _, err := open(t.Context(), path, Selection{}, tightBudget); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("with nowhere to spill, got %v", err)
	}
}
