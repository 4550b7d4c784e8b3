package process

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"
)

func TestAnnouncementInPiecesOfAnySize(t *testing.T) {
	output := []byte("127.0.0.1:4567\nhello\nworld\n")
	for size := 1; size <= len(output); size++ {
		var rest bytes.Buffer
		announcement := newAnnouncement(&rest)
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
	announcement := newAnnouncement(io.Discard)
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
