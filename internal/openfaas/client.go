package openfaas

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/access"
)

const (
	callTimeout = 10 * time.Second
	// deployTimeout leaves room for a platform to pull the image.
	deployTimeout = 10 * time.Minute
	updateTimeout = 30 * time.Second
	largestAnswer = 256 << 20
	longestPause  = time.Hour
)

// Client calls a gateway's /system API. It is safe for concurrent use.
type Client struct {
	gateway *url.URL
	server  *access.Client
	lists   lists
}

// NewClient returns a client of the gateway at address, which logs in as User.
func NewClient(address, password string) (*Client, error) {
	return NewClientThrough(address, access.NewClient(nil, access.Basic(User, password)))
}

// NewClientThrough returns a client of the gateway at address, which may have a path prefix.
func NewClientThrough(address string, server *access.Client) (*Client, error) {
	gateway, err := access.ParseURL(address, "the gateway's", "http://127.0.0.1:8080")
	if err != nil {
		return nil, err
	}
	return &Client{gateway: gateway, server: server}, nil
}

// URL is the gateway's, with no trailing slash.
func (c *Client) URL() string { return c.gateway.String() }

// Deploy creates a function.
func (c *Client) Deploy(ctx context.Context, deployment Deployment) error {
	return c.call(ctx, deployTimeout, http.MethodPost, "functions", nil, deployment, nil)
}

// Update replaces a function's whole definition. Only 202 is success, since faas-netes answers some
// failures with an empty 200. It is therefore not for faasd, whose success is 200.
func (c *Client) Update(ctx context.Context, deployment Deployment) error {
	return c.exchange(ctx, updateTimeout, http.MethodPut, "functions", nil, deployment, http.StatusAccepted, nil)
}

// Provider asks what runs the gateway's functions.
func (c *Client) Provider(ctx context.Context) (Provider, error) {
	var info struct{ Provider Provider }
	err := c.call(ctx, callTimeout, http.MethodGet, "info", nil, nil, &info)
	return info.Provider, err
}

// CreateSecret stores a secret for later deployments to name.
func (c *Client) CreateSecret(ctx context.Context, secret Secret) error {
	return c.call(ctx, callTimeout, http.MethodPost, "secrets", nil, secret, nil)
}

// Remove deletes a function.
func (c *Client) Remove(ctx context.Context, name, namespace string) error {
	request := RemoveRequest{FunctionName: name, Namespace: namespace}
	return c.call(ctx, callTimeout, http.MethodDelete, "functions", in(namespace), request, nil)
}

// Namespaces returns those in which the installation runs functions.
func (c *Client) Namespaces(ctx context.Context) ([]string, error) {
	var names []string
	err := c.call(ctx, callTimeout, http.MethodGet, "namespaces", nil, nil, &names)
	return names, err
}

// in names a namespace in a query. Empty is the installation's default.
func in(namespace string) url.Values {
	if namespace == "" {
		return url.Values{}
	}
	return url.Values{"namespace": {namespace}}
}

// OrDefault is the namespaces to list: those given, or else "", which a gateway takes for its default.
func OrDefault(namespaces []string) []string {
	if len(namespaces) == 0 {
		return []string{""}
	}
	return namespaces
}

// List returns a namespace's functions, with usage where the platform reports it. What a Status points to is
// shared with later lists, and must not be changed. With an *UnreadableError it still returns the other functions.
func (c *Client) List(ctx context.Context, namespace string) ([]Status, error) {
	var functions []Status
	query := in(namespace)
	query.Set("usage", "1")
	err := c.exchange(ctx, callTimeout, http.MethodGet, "functions", query, nil, anySuccess, func(answer io.Reader) (err error) {
		functions, err = c.lists.read(namespace, answer)
		return err
	})
	return functions, err
}

// ErrUnknownField says that a status holds something which a Deployment made from it would lose.
var ErrUnknownField = errors.New("the gateway reports a setting that this version of Thaw does not know")

// Status returns one function. With ErrUnknownField it still returns the fields that it knows.
func (c *Client) Status(ctx context.Context, name, namespace string) (Status, error) {
	var text json.RawMessage
	var status Status
	if err := c.call(ctx, callTimeout, http.MethodGet, "function/"+url.PathEscape(name), in(namespace), nil, &text); err != nil {
		return status, err
	}
	if err := json.Unmarshal(text, &status); err != nil {
		return status, fmt.Errorf("reading the status of %s: %w", name, c.server.Hide(err))
	}
	status.dropZeros()
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(Status)); err != nil {
		return status, fmt.Errorf("%w (%w)", ErrUnknownField, c.server.Hide(err))
	}
	return status, nil
}

// Scale sets a function's desired replicas.
func (c *Client) Scale(ctx context.Context, name, namespace string, replicas int) error {
	// Providers differ in whether they read the name and namespace from the URL or the body.
	request := ScaleRequest{ServiceName: name, Namespace: namespace, Replicas: replicas}
	return c.call(ctx, callTimeout, http.MethodPost, scalePath+url.PathEscape(name), in(namespace), request, nil)
}

const (
	// anySuccess accepts every 2xx status.
	anySuccess = 0
	scalePath  = "scale-function/"
)

func (c *Client) call(ctx context.Context, timeout time.Duration, method, path string, query url.Values, body, answer any) error {
	if answer == nil {
		return c.exchange(ctx, timeout, method, path, query, body, anySuccess, nil)
	}
	return c.exchange(ctx, timeout, method, path, query, body, anySuccess, func(text io.Reader) error { return json.NewDecoder(text).Decode(answer) })
}

// exchange passes the body of a successful answer to read, if that is not nil.
func (c *Client) exchange(ctx context.Context, timeout time.Duration, method, path string, query url.Values, body any, success int, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	target := c.gateway.JoinPath("system", path)
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, target.String(), &payload)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if strings.HasPrefix(path, scalePath) {
		access.Repeatable(request)
	}
	return c.send(request, success, read)
}

func (c *Client) send(request *http.Request, success int, read func(io.Reader) error) error {
	call := request.Method + " " + request.URL.String()
	response, err := c.server.Do(request)
	if err != nil {
		return &url.Error{Op: request.Method, URL: request.URL.String(), Err: err}
	}
	defer response.Body.Close()
	failed := response.StatusCode/100 != 2 || (success != anySuccess && response.StatusCode != success)
	if !failed && read != nil {
		if err := read(http.MaxBytesReader(nil, response.Body, largestAnswer)); err != nil {
			return fmt.Errorf("%s: reading the answer: %w", call, c.server.Hide(err))
		}
	}
	// A connection is kept only if its answer is read to the end.
	text, _ := io.ReadAll(io.LimitReader(response.Body, access.LongestText))
	if failed {
		return &APIError{Call: call, Code: response.StatusCode, Body: c.server.Quote(string(text)), RetryAfter: retryAfter(response.Header)}
	}
	return nil
}
