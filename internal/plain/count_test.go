package plain_test

import (
	"math"
	"testing"

	"github.com/thaw/thaw/internal/plain"
)

func TestPlural(t *testing.T) {
	for n, want := range map[int64]string{
		0: "0 calls", 1: "1 call", 999: "999 calls", 1000: "1,000 calls", -100_000: "-100,000 calls",
		math.MaxInt64: "9,223,372,036,854,775,807 calls",
	} {
		if got := plain.Plural(n, "call"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
