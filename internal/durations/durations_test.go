package durations

import (
	"testing"
	"time"
)

// FuzzParse checks that Parse only adds to Go's durations, and reads what Format writes.
func FuzzParse(f *testing.F) {
	for _, text := range []string{"0", "1.5h", "9d", "1d12h", "2w", "9999w", "-1s", "1µs"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Parse(text)
		if want, refused := time.ParseDuration(text); refused == nil && (err != nil || got != want) {
			t.Fatalf("%q is %v, want %v: %v", text, got, want, err)
		}
		if again, refused := Parse(Format(got)); err == nil && (refused != nil || again != got) {
			t.Fatalf("%q is written as %q, which is %v: %v", text, Format(got), again, refused)
		}
	})
}
