package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"strconv"

	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/internal/plain"
)

const jsonType = "application/json"

// refusal is an error that the caller is told in full.
type refusal struct {
	status  int
	Message string `json:"error"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// answer turns an endpoint's error into JSON.
func (s *service) answer(e endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := e(w, r)
		if err == nil {
			return
		}
		refused, ok := errors.AsType[*refusal](err)
		switch {
		case ok:
		case errors.Is(err, store.ErrNotFound):
			refused = refuse(http.StatusNotFound, "%v", err)
		case errors.Is(err, store.ErrConflict):
			refused = refuse(http.StatusConflict, "%v", err)
		case r.Context().Err() != nil:
			refused = refuse(http.StatusRequestTimeout, "the request was abandoned, or ran past the limit of %v", s.limits.request)
		default:
			s.Log.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
			refused = refuse(http.StatusInternalServerError, "the service failed; its log has the cause")
		}
		if refused.status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "5")
		}
		// To keep the connection, the server would wait for the rest of the body before it answered.
		if r.ContentLength != 0 {
			w.Header().Set("Connection", "close")
		}
		_ = sendJSON(w, refused.status, refused)
	}
}

// badBody says why a request's body could not be read.
func (s *service) badBody(err error) *refusal {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %s", plain.Plural(large.Limit, "byte"))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refuse(http.StatusRequestTimeout, "the body stalled for %v", s.limits.stall)
	}
	return refuse(http.StatusBadRequest, "reading the body: %v", err)
}

// send ignores a client that has left, since nobody could be told.
func send(w http.ResponseWriter, status int, kind string, body []byte) {
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func sendJSON(w http.ResponseWriter, status int, value any) error {
	body, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		send(w, status, jsonType, append(body, '\n'))
	}
	return err
}

// sendCreated answers a POST to a collection. The Location is relative to that, so it keeps a gateway's prefix.
func sendCreated[T any](w http.ResponseWriter, r *http.Request, status int, id store.ID, get func(context.Context, store.ID) (T, error)) error {
	value, err := get(r.Context(), id)
	if err != nil {
		return err
	}
	w.Header().Set("Location", fmt.Sprintf("%s/%d", path.Base(r.URL.Path), id))
	return sendJSON(w, status, value)
}

func constant(kind string, body []byte) endpoint {
	return func(w http.ResponseWriter, _ *http.Request) error {
		send(w, http.StatusOK, kind, body)
		return nil
	}
}

func parseID(text string) (store.ID, error) {
	id, err := strconv.ParseInt(text, 10, 32)
	if err != nil || id < 1 {
		return 0, refuse(http.StatusBadRequest, "%q is not an id, which is a whole number from 1", plain.Shorten(text, 40))
	}
	return store.ID(id), nil
}

func withID(next func(http.ResponseWriter, *http.Request, store.ID) error) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		id, err := parseID(r.PathValue("id"))
		if err != nil {
			return err
		}
		return next(w, r, id)
	}
}

func item[T any](get func(context.Context, store.ID) (T, error)) endpoint {
	return withID(func(w http.ResponseWriter, r *http.Request, id store.ID) error {
		value, err := get(r.Context(), id)
		if err != nil {
			return err
		}
		return sendJSON(w, http.StatusOK, value)
	})
}

// stored answers with JSON byte for byte.
func stored(get func(context.Context, store.ID) ([]byte, error)) endpoint {
	return withID(func(w http.ResponseWriter, r *http.Request, id store.ID) error {
		body, err := get(r.Context(), id)
		if err == nil {
			send(w, http.StatusOK, jsonType, body)
		}
		return err
	})
}

func deletion(remove func(context.Context, store.ID) error) endpoint {
	return withID(func(w http.ResponseWriter, r *http.Request, id store.ID) error {
		err := remove(r.Context(), id)
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
		return err
	})
}

func page[T any](list func(context.Context, store.ID) ([]T, error)) endpoint {
	return func(w http.ResponseWriter, r *http.Request) (err error) {
		var before store.ID
		if query := r.URL.Query(); query.Has("before") {
			if before, err = parseID(query.Get("before")); err != nil {
				return err
			}
		}
		values, err := list(r.Context(), before)
		if err != nil {
			return err
		}
		return sendJSON(w, http.StatusOK, values)
	}
}
