package table

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func save(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func hasName(header Header) bool { return header.Has("name", "size") }

// read gives what a function makes of each row.
func read[T any](ctx context.Context, path string, row func(*Reader) T) ([]T, error) {
	r, err := Open(ctx, path, hasName)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var rows []T
	for r.Next() {
		rows = append(rows, row(r))
	}
	return rows, r.Err()
}

func pair(r *Reader) [2]string {
	return [2]string{string(r.Cell(r.Column("name"))), string(r.Cell(r.Column("size")))}
}

func zipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // A buffer takes anything.
	w.Close()
	return packed.String()
}

func TestEveryFormGivesTheSameRows(t *testing.T) {
	const clean = "name,size\ncafé,1\nb c,2\n"
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
		return text
	}
	for name, text := range map[string]string{
		"clean":           clean,
		"gzip":            zipped(clean),
		"gzip in parts":   zipped(clean[:14]) + zipped(clean[14:]),
		"BOM":             "\ufeff" + clean,
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE, gzip":  zipped(utf16(unicode.BigEndian)),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"no last newline": strings.TrimSpace(clean),
		"semicolons":      strings.ReplaceAll(clean, ",", ";"),
		"Markdown":        "```\n| name | size |\n|:---|---:|\n| café | 1 |\n| b c | 2 |\n```\n",
		"psql":            " name | size \n------+------\n café |    1\n b c  |    2\n(2 rows)\n\n",
		"DOS":             clean + "\x1a",
		"text formulas":   "name,size\n=\"café\",\"=\"\"1\"\"\"\nb c, =\"2\"\n",
		"pipes":           strings.ReplaceAll(clean, ",", " | "),
		"sep line":        "sep=^\n" + strings.ReplaceAll(clean, ",", "^"),
		"titles":          "Report, \"final\n\n,\n" + clean,
		"filler":          "name,size\n\ncafé,1\n,\n# a comment\n# hi, there, \"you\n  \n\ufeffname,size\nb c,2\n\n",
		"quotes":          "\"name\",\"size\"\n\"café\", \"1\" \n\"b c\",2\n",
		"padding":         " Name , SIZE ,,\n café\u00a0,\t1,,\nb c ,2\n",
		"other columns":   ",size,note,name\n0,1,\"two\nlines, \"\"quoted\"\"\",café\n1,2,5\" disk,b c\n",
		"wrapped header":  "name,size,\"a\nnote\"\ncafé,1\nb c,2\n",
	} {
		got, err := read(t.Context(), save(t, text), pair)
		if diff := cmp.Diff([][2]string{{"café", "1"}, {"b c", "2"}}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestWhatEncodingCSVWritesReadsBack(t *testing.T) {
	path := save(t, "")
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringMatching(`[a",;|é]([a",;|\t\n é]{0,8}[a",;|é])?`)
		want := rapid.SliceOf(rapid.Custom(func(t *rapid.T) [2]string { return [2]string{cell.Draw(t, "name"), cell.Draw(t, "size")} })).Draw(t, "rows")
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "delimiter"), rapid.Bool().Draw(t, "CRLF")
		records := [][]string{{"name", "size"}}
		for _, row := range want {
			records = append(records, row[:])
		}
		if err := errors.Join(w.WriteAll(records), os.WriteFile(path, text.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		got, err := read(t.Context(), path, pair)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
	})
}

func TestFailuresNameTheLineAndTheCause(t *testing.T) {
	const header = "name,size\n"
	whole := zipped(header + strings.Repeat("a,1\n", 100))
	for want, text := range map[string]string{
		"t.csv is empty": "\n\n",
		`t.csv: found no known header; the file begins "a,b"`: "a,b\n1,2\n",
		"t.csv is not text":                                    "n\x00a\x00m\x00e\x00",
		"t.csv:4: the row has 3 cells and the header 2":        header + "\"a\nb\",1\nc,1,5\n",
		"t.csv:2: a quote is opened and not closed":            header + "\"a,1\nb,2\n",
		"t.csv:3: a quote is opened and not closed":            header + "a,1\n\"b,2\n\"c,3\n",
		"t.csv:2: the row ends after 1 of the header's 2":      header + "a\n",
		`t.csv:2: two columns are named "size"`:                "name,size,Size\na,1,2\n",
		"cannot be read to its end: unexpected EOF":            whole[:len(whole)-4],
		"t.csv:2: the line is longer than 16 MiB":              header + strings.Repeat("a", LongestRow+1),
		"t.csv:2: the row has over 600000 cells":               header + strings.Repeat(",", MostColumns),
		"over 2000000 empty rows":                              header + strings.Repeat("\n", mostEmptyRows),
		`t.csv: found no known header; the file begins "many"`: strings.Repeat("many\n", mostTitles) + header,
	} {
		_, err := read(t.Context(), save(t, text), func(r *Reader) bool { return pair(r)[0] != "" && r.Whole() })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Open(t.Context(), t.TempDir(), hasName); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a folder gave %v", err)
	}
}

func TestOnlyFarTooMuchUnpackingIsRefused(t *testing.T) {
	for _, c := range []struct {
		packed, unpacked int64
		refused          bool
	}{{1, freelyUnpacked, false}, {freelyUnpacked / 100, freelyUnpacked + 1, false}, {freelyUnpacked / 400, freelyUnpacked + 1, true}} {
		m := meter{ctx: t.Context(), from: strings.NewReader("a"), packed: &meter{bytes: c.packed}, bytes: c.unpacked}
		if _, err := m.Read(make([]byte, 1)); (err != nil) != c.refused {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestCancellingEndsTheRows(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	const count = 100_000
	rows, err := read(ctx, save(t, "name,size\n"+strings.Repeat("a,1\n", count)), func(*Reader) bool { cancel(); return true })
	if !errors.Is(err, context.Canceled) || len(rows) == count {
		t.Errorf("got %d rows and %v", len(rows), err)
	}
}

func TestTitlesLoseWhatASpreadsheetAdded(t *testing.T) {
	r, err := Open(t.Context(), save(t, "one, two,,\n,,\n\"say \"\"three\"\"\",\" four\",\nname,size,x\n"), hasName)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if diff := cmp.Diff([]string{"one, two", `say "three", four`}, r.Titles); diff != "" {
		t.Error(diff)
	}
}

// column saves cells, which are given apart by slashes, under the delimiter.
func column(t *testing.T, delimiter, cells string) string {
	text := "name" + delimiter + "size\n"
	for cell := range strings.SplitSeq(cells, "/") {
		text += "a" + delimiter + `"` + cell + "\"\n"
	}
	return save(t, text)
}

func TestNumbers(t *testing.T) {
	for _, c := range []struct{ delimiter, cells, want string }{
		{",", "1/-2.5/1.24E-4/+3/.5/6./1.234", "[1 -2.5 0.000124 3 0.5 6 1.234]"},
		{",", "/NaN/null/-/NA", "[missing missing missing missing missing]"},
		{";", "0,5/1,234/1.234/1.234,5/1,2E3", "[0.5 1.234 1234 1234.5 1200]"},
		{";", "1,234/7/2,5", "[1.234 7 2.5]"},
		{";", "1.234/2,5", "[1234 2.5]"},
		{";", "1.234/2.5", "[1.234 2.5]"},
		{"\t", "1.234/7", "[1.234 7]"},
		{",", "1,234/1,234,567", "[1234 1.234567e+06]"},
		{",", "1 234.5/1'234/12,34,567/1\u202f234,5", "[1234.5 1234 1.234567e+06 1234.5]"},
		{",", "7/1,234", `t.csv:3: "1,234" in column "size" is ambiguous`},
		{";", "1.234", "is ambiguous"},
		{",", "inf", "is not a number"},
		{",", "0x1p4", "is not a number"},
		{",", "1e999", "is not a number"},
		{",", "1.2.3", "is not a number"},
		{",", "1 2", "is not a number"},
	} {
		values, err := read(t.Context(), column(t, c.delimiter, c.cells), func(r *Reader) any {
			if value, known := r.Number(1); known {
				return value
			}
			return "missing"
		})
		if got := fmt.Sprint(values, err); !strings.Contains(got, c.want) || (err == nil) != (c.want[0] == '[') {
			t.Errorf("%s under %q: got %s, want %s", c.cells, c.delimiter, got, c.want)
		}
	}
}

func TestCounts(t *testing.T) {
	for cells, want := range map[string]string{
		"0/7/6.0/ 12 //NaN/2.5e3/6,00/10000": "[0 7 6 12 0 0 2500 6 10000] <nil>",
		"1,200/3":                            "[1200 3] <nil>",
		"1.200/3":                            "[1200 3] <nil>",
		"1.5":                                `"1.5" in column "size" is not a whole number from 0 to 10000`,
		"-1":                                 "is not a whole number",
		"10001":                              "is not a whole number",
		"18446744073709551617":               "is not a whole number",
		"many":                               "is not a number",
	} {
		got := fmt.Sprint(read(t.Context(), column(t, ";", cells), func(r *Reader) int64 { return r.Count(1, 10_000) }))
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", cells, got, want)
		}
	}
}

func BenchmarkHalfAMillionRowsOfNumbers(b *testing.B) {
	const rows, numbers = 500_000, 12
	path := save(b, "name,size"+strings.Repeat(",x", numbers-1)+"\n"+strings.Repeat("resize"+strings.Repeat(",0.012345", numbers)+"\n", rows))
	b.ReportAllocs()
	for b.Loop() {
		_, err := read(b.Context(), path, func(r *Reader) (none struct{}) {
			for column := range numbers {
				r.Number(column + 1)
			}
			return none
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}
