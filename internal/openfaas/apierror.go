package openfaas

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/access"
)

// APIError is an answer other than success.
type APIError struct {
	Call string
	Code int
	// Body is the start of the answer, safe to show.
	Body string
	// RetryAfter is zero unless the answer asks for a pause.
	RetryAfter time.Duration
}

func (e *APIError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %d %s: %s", e.Call, e.Code, http.StatusText(e.Code), e.Body), ": ")
}

// CodeOf is the status of the answer that err reports, or 0 if it reports none.
func CodeOf(err error) int {
	if answer, ok := errors.AsType[*APIError](err); ok {
		return answer.Code
	}
	return 0
}

// retryAfter reads seconds or a date. A date is by the server's clock, which may differ from ours.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(longestPause.Seconds()))) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	return max(0, min(until.Sub(access.Date(header)), longestPause))
}
