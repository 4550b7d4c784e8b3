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
)

const (
	callTimeout = 10 * time.Second
	// deployTimeout leaves room for a platform to pull the image.
	deployTimeout   = 10 * time.Minute
	updateTimeout   = 30 * time.Second
	largestAnswer   = 256 << 20
	longestErrorLen = 2000
)

// Client calls a gateway's /system API.
type Client struct {
	gateway  *url.URL
	password string
}

// APIError is an answer other than success.
type APIError struct {
	Call string
	Code int
	Body string
	// RetryAfter is zero unless the answer asks for a pause.
	RetryAfter time.Duration
}

func (e *APIError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %d %s: %s", e.Call, e.Code, http.StatusText(e.Code), e.Body), ": ")
}

// httpClient follows no redirect, which could carry the password elsewhere.
var httpClient = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// NewClient returns a client of the gateway at address.
func NewClient(address, password string) (*Client, error) {
	gateway, err := parseURL(address)
	if err != nil {
		return nil, fmt.Errorf("gateway: %w", err)
	}
	return &Client{gateway: gateway, password: password}, nil
}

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

// List returns a namespace's functions, with usage where the platform reports it.
func (c *Client) List(ctx context.Context, namespace string) ([]Status, error) {
	var functions []Status
	query := in(namespace)
	query.Set("usage", "1")
	err := c.call(ctx, callTimeout, http.MethodGet, "functions", query, nil, &functions)
	for i := range functions {
		functions[i].dropZeros()
	}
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
		return status, fmt.Errorf("reading the status of %s: %w", name, err)
	}
	status.dropZeros()
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(Status)); err != nil {
		return status, fmt.Errorf("%w (%w)", ErrUnknownField, err)
	}
	return status, nil
}

// Scale sets a function's desired replicas.
func (c *Client) Scale(ctx context.Context, name, namespace string, replicas int) error {
	// Providers differ in whether they read the name and namespace from the URL or the body.
	request := ScaleRequest{ServiceName: name, Namespace: namespace, Replicas: replicas}
	return c.call(ctx, callTimeout, http.MethodPost, "scale-function/"+url.PathEscape(name), in(namespace), request, nil)
}

func (c *Client) call(ctx context.Context, timeout time.Duration, method, path string, query url.Values, body, answer any) error {
	return c.exchange(ctx, timeout, method, path, query, body, anySuccess, answer)
}

func (c *Client) exchange(ctx context.Context, timeout time.Duration, method, path string, query url.Values, body any, success int, answer any) error {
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
	request.SetBasicAuth(User, c.password)
	return send(request, success, func(response io.Reader) error {
		if answer == nil {
			return nil
		}
		return json.NewDecoder(response).Decode(answer)
	})
}

// anySuccess accepts every 2xx status.
const anySuccess = 0

// send passes the body of a successful answer to read.
func send(request *http.Request, success int, read func(io.Reader) error) error {
	response, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	call := request.Method + " " + request.URL.String()
	if response.StatusCode/100 != 2 || (success != anySuccess && response.StatusCode != success) {
		text, _ := io.ReadAll(io.LimitReader(response.Body, longestErrorLen))
		pause, _ := time.ParseDuration(response.Header.Get("Retry-After") + "s")
		return &APIError{Call: call, Code: response.StatusCode, Body: strings.TrimSpace(string(text)), RetryAfter: pause}
	}
	if err := read(io.LimitReader(response.Body, largestAnswer)); err != nil {
		return fmt.Errorf("%s: reading the answer: %w", call, err)
	}
	return nil
}

func parseURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	// The address is not repeated, since it may hold a password.
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || parsed.User != nil {
		return nil, fmt.Errorf("want a URL such as http://127.0.0.1:8080, with no user or password in it")
	}
	return parsed, nil
}
