package demand

import (
	"bufio"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/thaw/thaw/internal/access"
	"github.com/thaw/thaw/internal/plain"
)

const (
	readTimeout = 10 * time.Second
	largestPage = 512 << 20
	// oldestCopy is the greatest Age of a page from a cache, in seconds.
	oldestCopy   = 2
	longestError = 300
)

// page is a metrics page at one address.
type page struct {
	endpoint
	url       *url.URL
	transport *http.Transport
	// fetching is nil unless a fetch is under way or uncollected. Until then the fields below are the fetch's.
	fetching *errand[error]
	// slow says that its last fetch outlasted the patience of a tick.
	slow bool

	lines    *bufio.Reader
	snapshot snapshot
}

// newPage reads the URL at an IP address or, if that is empty, wherever its host leads.
func newPage(address *url.URL, ip string, roots *x509.CertPool) *page {
	p := &page{url: address, transport: access.NewTransport(roots), lines: bufio.NewReaderSize(nil, longestLine)}
	// Compressing a page every second costs the gateway more than sending it.
	p.transport.DisableCompression = true
	p.name, p.job = display(address), address.String()
	if ip != "" {
		p.name += " at " + ip
		dial := p.transport.DialContext
		p.transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dial(ctx, network, net.JoinHostPort(ip, port(address)))
		}
	}
	return p
}

// display leaves out the query, which may hold a secret.
func display(address *url.URL) string {
	return address.Scheme + "://" + address.Host + address.EscapedPath()
}

func port(address *url.URL) string {
	if address.Scheme == "https" {
		return cmp.Or(address.Port(), "443")
	}
	return cmp.Or(address.Port(), "80")
}

// fetch fills the snapshot.
func (p *page) fetch(ctx context.Context, now int64) error {
	err := p.get(ctx, now)
	switch {
	case err == nil, errors.Is(err, ErrNoFunction):
		return err
	case ctx.Err() != nil:
		return errors.New("it did not answer in time")
	}
	return errors.New(plain.Shorten(plain.Printable(err.Error()), longestError))
}

func (p *page) get(ctx context.Context, now int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/plain; version=0.0.4")
	request.Header.Set("Cache-Control", "no-cache")
	// A kept connection through a load balancer would stay with one replica, and hide that there are others.
	// The embedded platform, which gives no time of birth, has none.
	request.Close = p.snapshot.born != 0
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return access.Explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d %s: want the gateway's metrics port, usually 8082, which needs no login", response.StatusCode, http.StatusText(response.StatusCode))
	}
	if age, _ := strconv.Atoi(response.Header.Get("Age")); age > oldestCopy {
		return fmt.Errorf("a cache gave a copy that is %d s old; read the gateway itself", age)
	}
	p.snapshot.begin(float64(now), float64(access.Date(response.Header).Unix()))
	p.lines.Reset(http.MaxBytesReader(nil, response.Body, largestPage))
	if err := p.snapshot.parse(p.lines); errors.As(err, new(*http.MaxBytesError)) {
		return fmt.Errorf("it is over %d MiB, which is the limit", largestPage>>20)
	} else if err != nil {
		return err
	}
	return p.snapshot.end()
}
