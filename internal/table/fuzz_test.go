package table

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzCell checks that a cell which encoding/csv wrote is read back, with any delimiter, and leaves the next row alone.
func FuzzCell(f *testing.F) {
	for i, cell := range []string{"a", ` "b", c;`, "d\n# e\n\n---\nname,size", `"`} {
		f.Add(cell, uint8(i))
	}
	path := save(f, "")
	f.Fuzz(func(t *testing.T, cell string, delimiter uint8) {
		want := strings.TrimSpace(cell)
		if strings.Contains(cell, "\r") || strings.HasPrefix(want, `="`) || !utf8.ValidString(cell) {
			t.Skip("is not meant to be kept as it is")
		}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rune(",;\t|"[delimiter%4])
		if err := w.WriteAll([][]string{{"size", "name"}, {"1", cell}, {"2", "last"}}); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		rows, err := read(t.Context(), path, pair)
		if err != nil || len(rows) != 2 || rows[0] != [2]string{want, "1"} || rows[1] != [2]string{"last", "2"} {
			t.Errorf("read %q as %q: %v", &text, rows, err)
		}
	})
}

// FuzzNumber checks that a number keeps its digits, and means the same with its points and commas exchanged.
func FuzzNumber(f *testing.F) {
	for _, text := range []string{"1", "-1.5e3", "1,234.5", "1.234.567", "12,34,567", "1 234,5", "0x1p4", "1_000"} {
		f.Add(text)
	}
	exchange := strings.NewReplacer(".", ",", ",", ".")
	parse := func(text string) (float64, bool) {
		mark, sure := decimalMark([]byte(text))
		value, ok := parseNumber([]byte(text), mark)
		return value, ok && sure
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, ok := parse(text)
		if other, otherOK := parse(exchange.Replace(text)); ok != otherOK || ok && value != other {
			t.Fatalf("%q is %v (%t), but %v (%t) with the other marks", text, value, ok, other, otherOK)
		}
		if !ok {
			return
		}
		if plain, err := strconv.ParseFloat(text, 64); err == nil && plain != value || math.IsInf(value, 0) || math.IsNaN(value) {
			t.Fatalf("%q is %v", text, value)
		}
	})
}
