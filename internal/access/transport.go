package access

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	// idleConnections is twice the calls that agentd makes at once.
	idleConnections = 32
	// idleTimeout is under the minute after which most proxies drop a connection.
	idleTimeout    = 50 * time.Second
	connectTimeout = 10 * time.Second
	probeAfter     = 5 * time.Second
)

// Roots returns the system's certificate authorities and those in a PEM file. With no file it is nil.
func Roots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	certificates, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("reading the system's certificates: %w", err)
	}
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("--ca-file: %s holds no certificate in PEM form, which begins with -----BEGIN CERTIFICATE-----", file)
	}
	return roots, nil
}

// NewTransport returns connections that trust the roots, or the system's if nil, and that notice when they die.
func NewTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(1)},
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     idleTimeout,
		ForceAttemptHTTP2:   true,
		// A request that times out does not close an HTTP/2 connection, so without pings a dead one stays in use.
		HTTP2: &http.HTTP2Config{SendPingTimeout: probeAfter, PingTimeout: connectTimeout},
	}
}
