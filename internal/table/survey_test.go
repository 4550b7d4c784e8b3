package table

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSurvey(t *testing.T) {
	survey := func(text string, most int) Survey {
		path := filepath.Join(t.TempDir(), "t.csv")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		rows, err := Open(t.Context(), path, func(h Header) bool { return h.Has("a") })
		if err != nil {
			t.Fatal(err)
		}
		defer rows.Close()
		return rows.Survey(most)
	}
	clean := survey("a,b\n1,2\n3,4\n5,6\n", 9)
	if saved := survey("\ufeffA,B\r\n1,2\r\n\r\n,\r\n3,4\r\n5,6", 9); clean.Rows != 3 || saved != clean {
		t.Errorf("got %v, and for a copy %v", clean, saved)
	}
	for _, other := range []string{"a,b\n1,2\n3,4\n5,7\n", "b,a\n1,2\n3,4\n5,6\n"} {
		if survey(other, 9) == clean {
			t.Errorf("%q is taken for a copy", other)
		}
	}
	if got := survey("a,b\n1,2\n3,4\n5,6\n", 1); got.Rows != 2 {
		t.Errorf("counted on to %d rows", got.Rows)
	}
}
