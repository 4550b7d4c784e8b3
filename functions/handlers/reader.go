package handlers

import (
	"bytes"
	"context"
	"io"
)

// interruptibleReader puts checkpoints into decoders, which take no context.
type interruptibleReader struct {
	ctx  context.Context
	data *bytes.Reader
}

func interruptible(ctx context.Context, data []byte) io.Reader {
	return interruptibleReader{ctx, bytes.NewReader(data)}
}

func (r interruptibleReader) Read(p []byte) (int, error) {
	if err := checkpoint(r.ctx); err != nil {
		return 0, err
	}
	return r.data.Read(p[:min(len(p), 4<<10)])
}
