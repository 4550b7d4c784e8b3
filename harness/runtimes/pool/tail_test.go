package pool

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTailKeepsABoundedEndHoweverItIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tail Tail
		var all []byte
		for _, line := range rapid.SliceOf(rapid.StringMatching(`[a-z]{1,9}\n?`)).Draw(t, "lines") {
			text := bytes.Repeat([]byte(line), rapid.SampledFrom([]int{1, 1, 1000}).Draw(t, "repeats"))
			if written, err := tail.Write(text); written != len(text) || err != nil {
				t.Fatalf("wrote %d of %d: %v", written, len(text), err)
			}
			all = append(all, text...)
		}
		got, whole := tail.String(), strings.TrimSpace(string(all))
		fits := len(all) <= tailBytes && strings.Count(whole, "\n") < tailLines
		if !strings.HasSuffix(whole, got) || len(got) > tailBytes || strings.Count(got, "\n") >= tailLines || (fits && got != whole) {
			t.Fatalf("kept %q of %q", got, whole)
		}
	})
}
