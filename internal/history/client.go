package history

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/thaw/thaw/internal/access"
)

const largestAnswer = 256 << 20

// The variables that hold Prometheus's credentials.
const (
	UserVariable     = "PROMETHEUS_USER"
	PasswordVariable = "PROMETHEUS_PASSWORD"
	TokenVariable    = "PROMETHEUS_TOKEN"
)

// ErrRefused means that Prometheus wants credentials, or other ones.
var ErrRefused = errors.New("access was refused")

// Login says where Prometheus's credentials are: in one of the files, or else in the variables.
func Login(passwordFile, tokenFile string) access.Login {
	return access.Login{
		UserVariable: UserVariable, PasswordFile: passwordFile, PasswordVariable: PasswordVariable,
		TokenFile: tokenFile, TokenVariable: TokenVariable,
	}
}

// Client asks one Prometheus.
type Client struct {
	api     v1.API
	inner   api.Client
	address string
	server  *access.Client
}

// NewClient returns a client of the Prometheus at address, which may have a path.
func NewClient(address string, server *access.Client) (*Client, error) {
	if _, err := access.ParseURL(address, "Prometheus's", "http://127.0.0.1:9090"); err != nil {
		return nil, err
	}
	inner, err := api.NewClient(api.Config{Address: address, RoundTripper: transport{server}})
	return &Client{api: v1.NewAPI(inner), inner: inner, address: address, server: server}, err
}

// statusError is an answer that is not the API's own. Its body is never shown.
type statusError int

func (s statusError) Error() string {
	text := fmt.Sprintf("it answered %d %s", int(s), http.StatusText(int(s)))
	switch {
	case s/100 == 3:
		return text + ", and no redirect is followed: give the URL that it leads to"
	case s == http.StatusNotFound:
		return text + ": want the URL that comes before /api/v1"
	}
	return text
}

type transport struct{ server *access.Client }

// RoundTrip makes an error of a redirect, which the API client would follow.
func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.server.Do(request)
	if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusOK, http.StatusBadRequest, http.StatusUnprocessableEntity:
	case http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		// After these the API client tries again with GET.
		if request.Method == http.MethodPost {
			break
		}
		fallthrough
	default:
		response.Body.Close()
		return nil, statusError(response.StatusCode)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, largestAnswer)
	return response, nil
}

// explain words a failed request for the user.
func (c *Client) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	status, _ := errors.AsType[statusError](err)
	answer, _ := errors.AsType[*v1.Error](err)
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		err = fmt.Errorf("%w: %w; check %s, or %s and %s, or the file given instead", status, ErrRefused, TokenVariable, UserVariable, PasswordVariable)
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("it did not answer in time")
	case answer != nil && answer.Type == v1.ErrBadResponse:
		// The decoder's message quotes a cut piece of the body, in which a secret could not be recognised.
		err = errors.New("its answer is not that of Prometheus's API")
	default:
		err = errors.New(c.server.Quote(err.Error()))
	}
	return fmt.Errorf("asking Prometheus at %s: %w", c.address, err)
}
