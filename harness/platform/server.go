package platform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/thaw/thaw/internal/guard"
)

const (
	headerTimeout = 30 * time.Second
	// clientIdleTimeout outlasts Go's default for clients, so that the client is the one to close.
	clientIdleTimeout = 5 * time.Minute
)

// CheckListen accepts a host and port on loopback.
func CheckListen(address string) error {
	host, port, err := guard.SplitListen(address)
	if err != nil {
		return err
	}
	if !guard.IsLoopback(host) {
		return fmt.Errorf("address %q must be on loopback, such as 127.0.0.1:%s, since anyone who reaches it can call the functions", address, port)
	}
	return nil
}

type server struct {
	listener net.Listener
	http     *http.Server
	log      *slog.Logger
	// unused holds the connections that have sent nothing yet, for which Shutdown would wait 5 s.
	unused sync.Map
}

func listen(address string, handler http.Handler, log *slog.Logger) (*server, error) {
	address = cmp.Or(address, "127.0.0.1:0")
	if err := CheckListen(address); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &server{listener: listener, log: log}
	s.http = &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       clientIdleTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateNew {
				s.unused.Store(conn, nil)
			} else {
				s.unused.Delete(conn)
			}
		},
	}
	return s, nil
}

func (s *server) url() string { return "http://" + s.listener.Addr().String() }

func (s *server) serve() {
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		s.log.Error("stopped listening", "address", s.url(), "error", err)
	}
	for conn := range s.unused.Range {
		conn.(net.Conn).Close()
	}
}

// stop waits for the requests under way until ctx ends, and then cuts them off.
func (s *server) stop(ctx context.Context) {
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	s.listener.Close() // Serve may not have taken it over yet.
}
