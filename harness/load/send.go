package load

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// RoundTrip sends the call that has the placeholder's sequence number.
func (s *stream) RoundTrip(placeholder *http.Request) (*http.Response, error) {
	seq, err := strconv.ParseUint(placeholder.Header.Get("X-Vegeta-Seq"), 10, 64)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	call := s.sent[seq]
	s.mu.Unlock()
	target := s.Targets[call.function]
	call.sentAt, call.Lag = time.Now(), s.Clock.Now().Sub(call.Due)

	ctx, cancel := context.WithTimeout(s.ctx, s.Timeout)
	response, err := s.send(ctx, call, target)
	if err != nil {
		cancel()
		// These are the generator running out of sockets or ports, and no fault of the platform.
		call.Unsent = errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.EADDRNOTAVAIL)
		return nil, err
	}
	if s.Judge == nil {
		call.readHeaders(response, target.Slots)
	}
	response.Body = &countedBody{ReadCloser: response.Body, count: &call.BytesIn, cancel: cancel}
	return response, nil
}

func (s *stream) send(ctx context.Context, call *answer, target Target) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, target.Request.Method, s.Gateway+call.Path, bytes.NewReader(target.Request.Body))
	if err != nil {
		return nil, err
	}
	for name, value := range target.Request.Header {
		request.Header.Set(name, value)
	}
	if s.Judge != nil {
		return s.timed(request, call)
	}
	return s.transport.RoundTrip(request)
}

// countedBody counts what Vegeta reads but does not keep.
type countedBody struct {
	io.ReadCloser
	count  *uint64
	cancel context.CancelFunc
}

func (b *countedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	*b.count += uint64(n)
	return n, err
}

func (b *countedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
