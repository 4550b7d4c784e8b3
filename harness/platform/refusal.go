package platform

import (
	"errors"
	"fmt"
	"net/http"
)

// refusal is an error with the HTTP status that reports it.
type refusal struct {
	code int
	text string
}

func (r *refusal) Error() string { return r.text }

func refuse(code int, format string, args ...any) error {
	return &refusal{code: code, text: fmt.Sprintf(format, args...)}
}

func invalid(cause error) error { return refuse(http.StatusBadRequest, "%v", cause) }

func noSuchFunction(name string) error {
	return refuse(http.StatusNotFound, "function %q is not deployed", name)
}

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code
	}
	return http.StatusInternalServerError
}

func writeError(w http.ResponseWriter, err error) { http.Error(w, err.Error(), statusOf(err)) }
