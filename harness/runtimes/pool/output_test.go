package pool

import (
	"bytes"
	"context"
	"slices"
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

func TestAnnouncementInPiecesOfAnySize(t *testing.T) {
	output := []byte("127.0.0.1:4567\nhello\nworld\n")
	for size := 1; size <= len(output); size++ {
		var rest bytes.Buffer
		announcement := NewAnnouncement(&rest)
		for piece := range slices.Chunk(output, size) {
			if written, err := announcement.Write(piece); written != len(piece) || err != nil {
				t.Fatalf("wrote %d of %d: %v", written, len(piece), err)
			}
		}
		if address, err := announcement.Address(t.Context()); address != "127.0.0.1:4567" || rest.String() != "hello\nworld\n" {
			t.Errorf("in pieces of %d: address %q (%v), then %q", size, address, err, rest.String())
		}
	}
}

func TestAnnouncementThatIsMissingOrNoAddress(t *testing.T) {
	announcement := NewAnnouncement(&Tail{})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if address, err := announcement.Address(ended); err == nil {
		t.Errorf("heard %q in silence", address)
	}
	_, _ = announcement.Write([]byte("hello\n"))
	if address, err := announcement.Address(t.Context()); err == nil {
		t.Errorf("took %q for an address", address)
	}
}
