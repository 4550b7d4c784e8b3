// Package access is how Thaw gets into someone's server: TLS, connections, and credentials that go nowhere else.
package access

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// ParseURL accepts the address of a server, with any path prefix, which loses its trailing slash.
// The error does not repeat the address, since that may hold a secret.
func ParseURL(address, whose, example string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" || strings.ContainsAny(address, "@?#") {
		return nil, fmt.Errorf("want %s URL, such as %s, with no user, password or query in it", whose, example)
	}
	return parsed, nil
}

// Client sends requests with one server's credentials. It is safe for concurrent use.
type Client struct {
	transport   *http.Transport
	credentials *Credentials
}

// NewClient returns a client with connections of its own. Nil roots are the system's, and nil credentials are none.
func NewClient(roots *x509.CertPool, credentials *Credentials) *Client {
	if credentials == nil {
		credentials = &Credentials{}
	}
	return &Client{NewTransport(roots), credentials}
}

// Do follows no redirect, which could carry the credentials elsewhere. Its errors are safe to show.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	authorization := c.credentials.header()
	response, err := c.send(request, authorization)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	// The secret may have been replaced while the request was on its way.
	renewed := c.credentials.header()
	if renewed == authorization {
		return response, nil
	}
	response.Body.Close()
	if request = request.Clone(request.Context()); request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return c.send(request, renewed)
}

func (c *Client) send(request *http.Request, authorization string) (*http.Response, error) {
	if authorization != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", authorization)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		// What silently broke this connection, such as a firewall that forgot it, has broken the idle ones too.
		c.transport.CloseIdleConnections()
		return nil, c.Hide(Explain(err))
	}
	return response, nil
}

// Repeatable marks a POST as safe to send again if its kept connection turns out to be closed.
func Repeatable(request *http.Request) {
	// With no value the transport heeds the key and does not send it.
	request.Header["Idempotency-Key"] = nil
}

// Date is the time of an answer by the server's clock or, if it does not say, by ours.
func Date(header http.Header) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}

// Explain adds the remedy to an error of a connection, if there is one.
func Explain(err error) error {
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return fmt.Errorf("%w; if its CA is private, give --ca-file", err)
	}
	return err
}
