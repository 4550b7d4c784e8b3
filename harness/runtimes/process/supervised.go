package process

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/netip"
)

// supervised is the environment in which the built-in binary takes a free port on loopback, announces
// it, and exits when its standard input closes, as it does if this process is killed.
func supervised(replica string) map[string]string {
	return map[string]string{"replica": replica, "supervised": "true", "host": "127.0.0.1", "port": "0"}
}

// announcement is the standard output of a supervised replica, whose first line is its address.
// One goroutine writes to it.
type announcement struct {
	rest     io.Writer
	line     []byte
	complete bool
	heard    chan struct{}
}

// newAnnouncement passes all that follows the first line on to rest.
func newAnnouncement(rest io.Writer) *announcement {
	return &announcement{rest: rest, heard: make(chan struct{})}
}

func (a *announcement) Write(text []byte) (int, error) {
	if a.complete {
		return a.rest.Write(text)
	}
	line, rest, complete := bytes.Cut(text, []byte("\n"))
	a.line, a.complete = append(a.line, line...), complete
	if complete {
		close(a.heard)
	}
	_, err := a.rest.Write(rest)
	return len(text), err
}

// Address waits for the first line.
func (a *announcement) Address(ctx context.Context) (string, error) {
	select {
	case <-a.heard:
	case <-ctx.Done():
		return "", fmt.Errorf("no address was announced: %w", ctx.Err())
	}
	address, err := netip.ParseAddrPort(string(a.line))
	if err != nil {
		return "", fmt.Errorf("announced %q, which is not an address", a.line)
	}
	return address.String(), nil
}
