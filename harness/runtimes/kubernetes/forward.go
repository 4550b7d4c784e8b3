package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"
)

const (
	// dialsAtOnce is for all pods' spare tunnels. Each costs the API server two TLS handshakes, so a burst of
	// requests mostly takes turns on the tunnels that there are, while their number grows as far as it must.
	dialsAtOnce  = 3
	sparesPerPod = 2
	// idleTimeout is below that of common servers, so that a pod does not close a connection as it is being reused.
	idleTimeout = 4 * time.Second
	mostIdle    = 256
)

// forwarder passes requests to one pod through the API server.
//
// Client-go's PortForwarder puts all connections in one tunnel, which has no flow control: one upload that
// the pod does not read stalls them all. Here each has its own.
type forwarder struct {
	*cluster
	pod string
	// spares holds the tunnels that are dialled ahead of need. Each that is taken is replaced once it is through.
	spares chan *tunnel
}

type requestKey struct{}

// forward returns a loopback address that leads to the pod until disconnect is called.
func (c *cluster) forward(ctx context.Context, pod string) (address string, disconnect func(), err error) {
	first := c.dial(pod, nil)
	var listener net.Listener
	if err = first.await(ctx); err == nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		go first.close()
		return "", nil, fmt.Errorf("port-forward: %w", err)
	}
	f := &forwarder{cluster: c, pod: pod, spares: make(chan *tunnel, sparesPerPod)}
	f.spares <- first
	for range sparesPerPod - 1 {
		f.spares <- c.dial(pod, c.spareDials)
	}

	transport := &http.Transport{
		DialContext: f.connect, DisableCompression: true, IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: mostIdle,
	}
	silent := log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: silent,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", pod, r.In.URL.RawQuery
			for _, name := range []string{"X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				r.Out.Header[name] = r.In.Header[name]
			}
		},
		// The gateway must see a broken connection, and no answer that could pass for the function's.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	server := &http.Server{ErrorLog: silent, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 servers always allow it.
		proxy.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, r.Context())))
	})}
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), func() {
		listener.Close()
		server.Close()
		transport.CloseIdleConnections()
		go func() {
			for range sparesPerPod {
				(<-f.spares).close()
			}
		}()
	}, nil
}

// connect gives up once the request that asked has ended, as it may on another connection. The transport would go on.
func (f *forwarder) connect(ctx context.Context, _, _ string) (net.Conn, error) {
	request := ctx.Value(requestKey{}).(context.Context)
	var t *tunnel
	select {
	case t = <-f.spares:
	case <-request.Done():
		return nil, request.Err()
	}
	if err := t.await(request); request.Err() != nil {
		f.spares <- t
		return nil, cmp.Or(err, request.Err())
	}
	f.spares <- f.dial(f.pod, f.spareDials)
	connection, err := t.open()
	if err != nil {
		// A spare may have broken while it waited.
		connection, err = f.dial(f.pod, nil).open()
	}
	return connection, err
}
