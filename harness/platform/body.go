package platform

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"
)

// A held request's body is read up to 1 MiB ahead.
const (
	chunkSize   = 16 << 10
	chunksAhead = 64
)

// requestBody notes whether a request's body has been read to its end.
type requestBody struct {
	io.ReadCloser
	complete atomic.Bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		b.complete.Store(true)
	}
	return n, err
}

// readAhead reads a body in the background, because the server notices that a client has gone only
// once it has read the whole request.
type readAhead struct {
	chunks chan []byte
	// err is set before chunks is closed.
	err  error
	rest []byte
}

func newReadAhead(ctx context.Context, body io.Reader) *readAhead {
	r := &readAhead{chunks: make(chan []byte, chunksAhead)}
	go func() {
		defer close(r.chunks)
		buffer := make([]byte, chunkSize)
		for r.err == nil {
			var n int
			n, r.err = body.Read(buffer)
			select {
			case r.chunks <- bytes.Clone(buffer[:n]):
			case <-ctx.Done():
				r.err = ctx.Err()
			}
		}
	}()
	return r
}

func (r *readAhead) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		var more bool
		if r.rest, more = <-r.chunks; !more {
			return 0, r.err
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (*readAhead) Close() error { return nil }

// answerBody ends a call as soon as the replica's answer has been read. That is before the client has
// it all, so a client that sends one request after another never finds its last one still counted.
type answerBody struct {
	io.ReadCloser
	call *call
}

func (b *answerBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		b.call.finish()
	} else if err != nil {
		b.call.code = statusOf(b.call.explain(err))
	}
	return n, err
}
