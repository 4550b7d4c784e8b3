package report_test

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/report/digest"
	"github.com/thaw/thaw/harness/results"
)

const hostile = `=1+1"'></text></title></svg></script><img src=x onerror="window.attacked=1"><script>window.attacked=1</script>&lt;]]>` + "\x00\x1b[2J\u202e"

// jagged gives every arm and function a timeline that changes in every bin, which takes most room to draw.
func jagged(s results.Summary) digest.Digest {
	const bins = 240
	random, width := rand.New(rand.NewPCG(1, 2)), time.Duration(s.Scenario.ScoredSeconds)*time.Second/bins
	timeline := func() (all digest.Timeline) {
		for from := time.Duration(0); len(all) < bins; from += width {
			all = append(all, digest.Bin{From: from, To: from + width, TimelineBin: results.TimelineBin{
				Requests: random.Int64N(100), ColdStarts: random.Int64N(9), ReplicaSeconds: 1000 * random.Float64(),
			}})
		}
		return all
	}
	names := results.RankFunctions(s.Arms)
	d := digest.Digest{Functions: names[:min(len(names), digest.MostFunctions)], Arms: make([]digest.Arm, len(s.Arms))}
	for i := range d.Arms {
		arm := &d.Arms[i]
		arm.Total, arm.Timelines = timeline(), map[string]digest.Timeline{}
		for _, name := range d.Functions {
			arm.Timelines[name] = timeline()
		}
		for range 10_000 {
			arm.Latencies.Add(time.Duration(random.ExpFloat64() * float64(time.Second)))
		}
	}
	return d
}

func published(t *testing.T, s results.Summary) string {
	t.Helper()
	dir := t.TempDir()
	if err := report.Publish(results.Open(dir), s, jagged(s)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func files(t *testing.T, dir, pattern string) map[string][]byte {
	t.Helper()
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	if len(names) == 0 {
		t.Fatalf("there is no %s", pattern)
	}
	contents := map[string][]byte{}
	for _, name := range names {
		var err error
		if contents[name], err = os.ReadFile(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return contents
}

func TestTextStaysTextInSVG(t *testing.T) {
	for name, content := range files(t, published(t, withText(hostile)), "charts/*.svg") {
		decoder, text := xml.NewDecoder(bytes.NewReader(content)), ""
		for token, err := decoder.Token(); !errors.Is(err, io.EOF); token, err = decoder.Token() {
			switch token := token.(type) {
			case nil:
				t.Fatalf("%s: %v", name, err)
			case xml.CharData:
				text += string(token)
			case xml.StartElement:
				if !slices.Contains([]string{"svg", "title", "style", "g", "rect", "path", "text"}, token.Name.Local) {
					t.Errorf("%s has a %s", name, token.Name.Local)
				}
			}
		}
		if !strings.Contains(text, `=1+1"'></text>`) {
			t.Errorf("%s has lost the text: %s", name, text)
		}
	}
}

func TestTextIsNoFormulaInCSV(t *testing.T) {
	s := withText(hostile)
	s.Price = 1
	for name, content := range files(t, published(t, s), "tables/*.csv") {
		rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
		if err != nil || len(slices.Compact(slices.Sorted(slices.Values(rows[0])))) != len(rows[0]) {
			t.Fatalf("%s: %v, or its header repeats a name: %s", name, err, content)
		}
		for _, cell := range slices.Concat(rows...) {
			if _, notNumber := strconv.ParseFloat(cell, 64); notNumber != nil && strings.IndexAny(cell, "=+-@\t\r\n") == 0 {
				t.Errorf("%s has %q", name, cell)
			}
		}
	}
}

func TestCSVHasPlainNumbers(t *testing.T) {
	s := pair(5000, 40, 9000, 22_500)
	s.Price = 0.01
	tables := files(t, published(t, s), "tables/*.csv")
	for name, want := range map[string]string{
		"comparison": "Policy,Cold starts,Cold starts ratio,Idle GiB·s,Idle GiB·s ratio,Cold events,First calls,Replica starts,Replica seconds\n" +
			"base,5000,1,9000,1,5000,0,5050,72003\nother,40,0.008,22500,2.5,40,0,90,180003\n",
		// The baseline idles 1 GiB throughout.
		"money": "Policy,Cold starts,Idle GiB·h,GiB·h in 30 days,Cost in 30 days,Saving in 30 days\nbase,5000,2.5,720,7.2,\nother,40,6.25,1800,18,-10.8\n",
	} {
		if got := string(tables["tables/"+name+".csv"]); got != want {
			t.Errorf("%s is\n%s", name, got)
		}
	}
}

func TestThePageOfTenThousandFunctionsIsUnderFiveMegabytes(t *testing.T) {
	dir := published(t, crowded(10_000))
	page := files(t, dir, report.PageFile)[report.PageFile]
	t.Logf("it has %d bytes", len(page))
	if len(page) >= 5e6 || !bytes.Contains(page, []byte("of 10,000 functions")) {
		t.Error("that is too many, or it does not say what it leaves out")
	}
	if rows := bytes.Count(files(t, dir, "tables/functions-comparison.csv")["tables/functions-comparison.csv"], []byte("\n")); rows != 1+10*10_000 {
		t.Errorf("the CSV has %d rows", rows)
	}
}

func BenchmarkPublish10kFunctions(b *testing.B) {
	s, folder := crowded(10_000), results.Open(b.TempDir())
	s.Arms, s.Checks = s.Arms[:5], nil
	details := jagged(s)
	b.ReportAllocs()
	for b.Loop() {
		if err := report.Publish(folder, s, details); err != nil {
			b.Fatal(err)
		}
	}
}
