package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/table/tabletest"
)

const slo = 300 * time.Millisecond

// tree is files by their paths. Those named .gz are compressed when saved.
type tree map[string]string

func (files tree) save(tb testing.TB) string { return tabletest.Save(tb, files) }

func saveTable(tb testing.TB, text string) string {
	tb.Helper()
	return filepath.Join(tree{"t.csv": text}.save(tb), "t.csv")
}

func fixture(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func mustRead(tb testing.TB, paths ...string) *Dataset {
	tb.Helper()
	d, err := Read(tb.Context(), paths...)
	if err != nil {
		tb.Fatal(err)
	}
	return d
}

// outline has a line for each function: its name, limits and cold starts, then each record's latency, CPU and memory.
func outline(d *Dataset) []string {
	var lines []string
	for _, f := range d.Functions {
		lines = append(lines, fmt.Sprintf("%s %dm %dMi cold %d:", f.Name, f.Limits.MilliCPU, f.Limits.MemoryBytes>>20, f.ColdStarts))
	}
	for _, r := range d.Records {
		if lines[r.Function] += fmt.Sprintf(" %v/%v/%v", r.Latency, r.CPU, r.Memory); r.Failed {
			lines[r.Function] += "!"
		}
	}
	return lines
}

func wantOutline(t *testing.T, d *Dataset, want ...string) {
	t.Helper()
	if got := outline(d); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// wantNotes takes a part of every note, in order.
func wantNotes(t *testing.T, d *Dataset, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(d.Notes, parts, strings.Contains) {
		t.Errorf("got the notes %q, want %q", d.Notes, parts)
	}
}

func wantRefusal(t *testing.T, path string, parts ...string) {
	t.Helper()
	_, err := Read(t.Context(), path)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}
