package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

// readBody reads a small body at once, and a larger one when there is memory for it.
func (r *replica) readBody(ctx context.Context, w http.ResponseWriter, req *http.Request, held *lease) ([]byte, error) {
	limit := r.function.MaxBody
	if req.ContentLength > int64(limit) {
		return nil, r.bodyError(ErrTooLong)
	}
	body, err := io.ReadAll(io.LimitReader(req.Body, int64(min(limit+1, unbudgeted))))
	switch {
	case err != nil:
		return nil, r.bodyError(err)
	case len(body) > limit:
		return nil, r.bodyError(ErrTooLong)
	case len(body) < unbudgeted:
		return body, nil
	case req.ContentLength > 0:
		limit = int(req.ContentLength)
	}
	if *held, err = r.bodies.reserve(ctx, limit+1); err != nil {
		return nil, err
	}

	// The wait for memory was not the client's doing, so its time starts again.
	reading, cancel := context.WithTimeout(ctx, r.config.ReadTimeout)
	defer cancel()
	deadline, _ := reading.Deadline()
	conn := http.NewResponseController(w)
	if err := conn.SetReadDeadline(deadline); err != nil {
		return nil, err
	}
	if body, err = ReadUpTo(req.Body, body, limit); err != nil {
		return nil, r.bodyError(err)
	}
	return body, conn.SetReadDeadline(time.Time{})
}

func (r *replica) bodyError(err error) error {
	switch {
	case errors.Is(err, ErrTooLong):
		return TooLarge("the body is over the limit of %d bytes", r.function.MaxBody)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return Errorf(http.StatusRequestTimeout, "the body did not arrive in time")
	default:
		return BadInput("read the body: %v", err)
	}
}

// ErrTooLong is ReadUpTo's error for input past its limit.
var ErrTooLong = errors.New("too long")

// ReadUpTo returns prefix and all of r, at most limit bytes together. Unlike io.ReadAll it allocates
// once, so its memory is known beforehand.
func ReadUpTo(r io.Reader, prefix []byte, limit int) ([]byte, error) {
	buffer := make([]byte, limit+1)
	for size := copy(buffer, prefix); ; {
		n, err := r.Read(buffer[size:])
		switch size += n; {
		case size > limit:
			return nil, ErrTooLong
		case errors.Is(err, io.EOF):
			return buffer[:size], nil
		case err != nil:
			return nil, err
		}
	}
}
