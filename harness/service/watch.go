package service

import (
	"io"
	"net/http"
	"time"
)

// watched is a long transfer, which fails once the client stalls or the request's time is up.
type watched struct {
	w       http.ResponseWriter
	r       *http.Request
	body    io.Reader
	control *http.ResponseController
	stall   time.Duration
}

func (s *service) watch(w http.ResponseWriter, r *http.Request) watched {
	return watched{w, r, r.Body, http.NewResponseController(w), s.limits.stall}
}

func (t watched) Read(p []byte) (int, error) {
	if err := t.extend(t.control.SetReadDeadline); err != nil {
		return 0, err
	}
	return t.body.Read(p)
}

func (t watched) Write(p []byte) (int, error) {
	if err := t.extend(t.control.SetWriteDeadline); err != nil {
		return 0, err
	}
	return t.w.Write(p)
}

func (t watched) extend(setDeadline func(time.Time) error) error {
	if err := t.r.Context().Err(); err != nil {
		return err
	}
	return setDeadline(time.Now().Add(t.stall))
}
