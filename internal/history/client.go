package history

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/thaw/thaw/internal/plain"
)

const (
	largestAnswer = 256 << 20
	longestQuote  = 300
)

// ErrRefused means that Prometheus wants credentials, or other ones.
var ErrRefused = errors.New("access was refused")

// Credentials are a bearer token, or a user and password, or nothing.
type Credentials struct {
	User, Password, Token string
}

// Client asks one Prometheus.
type Client struct {
	api     v1.API
	address string
	// secrets are kept out of whatever the server says, since it may repeat a request's headers.
	secrets []string
}

// NewClient returns a client of the Prometheus at address, which may have a path.
func NewClient(address string, credentials Credentials) (*Client, error) {
	parsed, err := url.Parse(address)
	// The address is not repeated, since it may hold a secret.
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || strings.ContainsAny(address, "@?#") {
		return nil, errors.New("want Prometheus's URL, such as http://127.0.0.1:9090, with no user, password or query in it")
	}
	client, authorization := &Client{address: address}, ""
	switch basic := credentials.User != "" || credentials.Password != ""; {
	case basic && credentials.Token != "":
		return nil, errors.New("give Prometheus's token, or its user and password, but not both")
	case strings.ContainsFunc(credentials.Token, unicode.IsControl):
		return nil, errors.New("the token for Prometheus must be one line of text")
	case basic:
		encoded := base64.StdEncoding.EncodeToString([]byte(credentials.User + ":" + credentials.Password))
		authorization, client.secrets = "Basic "+encoded, []string{encoded, credentials.Password}
	case credentials.Token != "":
		authorization, client.secrets = "Bearer "+credentials.Token, []string{credentials.Token}
	}
	inner, err := api.NewClient(api.Config{Address: address, RoundTripper: transport{authorization}})
	client.api = v1.NewAPI(inner)
	return client, err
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

type transport struct{ authorization string }

// RoundTrip makes an error of a redirect, which could carry the credentials elsewhere.
func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.authorization != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", t.authorization)
	}
	response, err := api.DefaultRoundTripper.RoundTrip(request)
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
		err = fmt.Errorf("%w: %w", status, ErrRefused)
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("it did not answer in time")
	case answer != nil && answer.Type == v1.ErrBadResponse:
		// The decoder's message quotes a cut piece of the body, in which a secret could not be recognised.
		err = errors.New("its answer is not that of Prometheus's API")
	default:
		err = errors.New(c.quote(err.Error()))
	}
	return fmt.Errorf("asking Prometheus at %s: %w", c.address, err)
}

// quote makes the server's words safe to show.
func (c *Client) quote(text string) string {
	for _, secret := range c.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return plain.Shorten(plain.Printable(text), longestQuote)
}
