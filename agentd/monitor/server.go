package monitor

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/thaw/thaw/internal/guard"
)

// mostAtOnce bounds the requests for /status, and those for /metrics, that are being worked on.
const mostAtOnce = 4

// Serve answers on the listener until the returned function is called.
func (m *Monitor) Serve(listener net.Listener, log *slog.Logger) (stop func()) {
	handler := m.Handler()
	if host, _, _ := net.SplitHostPort(listener.Addr().String()); guard.IsLoopback(host) {
		handler = onlyByLocalName(handler)
	}
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("status and metrics are no longer served; scaling goes on", "error", err)
		}
	}()
	return func() {
		_ = server.Close() // Nothing that it serves is worth waiting for.
		<-done
	}
}

// Handler serves /healthz, /readyz, /status and /metrics.
func (m *Monitor) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /healthz", m.probe(view.unhealthy))
	routes.Handle("GET /readyz", m.probe(view.unready))
	routes.Handle("GET /status", limited(http.HandlerFunc(m.serveStatus)))
	routes.Handle("GET /metrics", limited(m.metrics()))
	routes.Handle("GET /{$}", http.RedirectHandler("status", http.StatusFound))
	return routes
}

func (m *Monitor) probe(fault func(view) string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if text := fault(m.view()); text != "" {
			http.Error(w, text, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

func limited(next http.Handler) http.HandlerFunc {
	slots := make(chan struct{}, mostAtOnce)
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("Retry-After", "1")
			http.Error(w, fmt.Sprintf("%d such requests are being answered already", mostAtOnce), http.StatusTooManyRequests)
		}
	}
}

// onlyByLocalName keeps out a web page whose own name has been pointed at loopback.
func onlyByLocalName(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !guard.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "agentd must be addressed as localhost or by a loopback address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}
}
