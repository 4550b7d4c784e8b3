package handlers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/thaw/thaw/functions/server"
)

const (
	maxPage       = 1 << 20
	maxPageHeader = 32 << 10
	maxRedirects  = 5
	fetchTimeout  = 10 * time.Second
)

// fetcher gets pages from the origins that it was told to allow, and from no others.
type fetcher struct {
	allowed map[string]bool
	client  *http.Client
}

func newFetcher(allowList string) (*fetcher, error) {
	f := &fetcher{allowed: map[string]bool{}}
	for entry := range strings.FieldsSeq(strings.ReplaceAll(allowList, ",", " ")) {
		target, err := url.Parse(entry)
		if err != nil || !isWebURL(target) || strings.Contains(entry, "*") ||
			!strings.EqualFold(strings.TrimSuffix(entry, "/"), target.Scheme+"://"+target.Host) {
			return nil, fmt.Errorf("fetch_allow has %q: want origins such as https://example.com:8443, with no path or wildcard", entry)
		}
		f.allowed[origin(target)] = true
	}
	f.client = &http.Client{
		// With no Proxy set, HTTP_PROXY cannot send a request to a host that is not on the list.
		Transport: &http.Transport{
			MaxResponseHeaderBytes: maxPageHeader,
			MaxIdleConns:           64,
			MaxIdleConnsPerHost:    64,
			IdleConnTimeout:        time.Minute,
			TLSHandshakeTimeout:    fetchTimeout,
			DialContext:            (&net.Dialer{Timeout: fetchTimeout}).DialContext,
		},
		Timeout: fetchTimeout,
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) > maxRedirects {
				return fmt.Errorf("over %d redirects", maxRedirects)
			}
			return f.permit("the redirect's target", next.URL)
		},
	}
	return f, nil
}

func isWebURL(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.User == nil
}

func origin(u *url.URL) string {
	usualPort := "80"
	if u.Scheme == "https" {
		usualPort = "443"
	}
	// Only ASCII is folded: lower-casing other letters can turn one host's name into another's.
	host := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, u.Hostname())
	return u.Scheme + "://" + net.JoinHostPort(host, cmp.Or(u.Port(), usualPort))
}

func (f *fetcher) permit(what string, target *url.URL) error {
	if !isWebURL(target) {
		return server.BadInput("%s is not an http or https URL without a user name", what)
	}
	if !f.allowed[origin(target)] {
		return server.BadInput("%s has the origin %.300q, which is not in fetch_allow", what, origin(target))
	}
	return nil
}

func (f *fetcher) plan(in server.Input) (server.Job, error) {
	target, err := f.target(in.Body)
	// Twice the page's size leaves room for the connection and the headers of every redirect.
	return server.Job{Memory: 2 * maxPage, Run: func(ctx context.Context) (server.Output, error) {
		page, err := f.get(ctx, target)
		if err != nil {
			return server.Output{}, cmp.Or(ctx.Err(), upstreamError(err))
		}
		// As text, so that a browser never runs another site's page under the gateway's origin.
		return server.Output{ContentType: server.PlainText, Body: page}, nil
	}}, err
}

func (f *fetcher) target(body []byte) (string, error) {
	address, err := text(body)
	if err != nil {
		return "", err
	}
	if len(address) == 0 {
		return samplePageURL()
	}
	target, err := url.Parse(string(address))
	if err != nil {
		return "", server.BadInput("the body is not a URL: %v", errors.Unwrap(err))
	}
	return target.String(), f.permit("the body", target)
}

func (f *fetcher) get(ctx context.Context, target string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	response, err := f.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	limit := int64(maxPage)
	if response.ContentLength >= 0 {
		limit = min(limit, response.ContentLength)
	}
	return server.ReadUpTo(response.Body, nil, int(limit))
}

func upstreamError(err error) error {
	if refusal, ok := errors.AsType[*server.Error](err); ok {
		return refusal
	}
	if errors.Is(err, server.ErrTooLong) {
		return server.TooLarge("the page is over the limit of %d bytes", maxPage)
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return server.Errorf(http.StatusGatewayTimeout, "the page did not arrive in time: %v", err)
	}
	return server.Errorf(http.StatusBadGateway, "fetch the page: %v", err)
}

// samplePageURL serves the default target until the process ends. It has its own port on loopback, so
// that a fetch neither counts twice against the replica's limits nor is refused while that drains.
var samplePageURL = sync.OnceValues(func() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("serve the sample page: %w", err)
	}
	page := "<!doctype html>\n<title>Sample page</title>\n" + strings.Repeat("<p>A paragraph of the sample page.</p>\n", 400)
	pages := &http.Server{ReadHeaderTimeout: fetchTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		_, _ = io.WriteString(w, page)
	})}
	go func() { _ = pages.Serve(listener) }()
	return "http://" + listener.Addr().String() + "/", nil
})
