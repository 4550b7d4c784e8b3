package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
)

const (
	maxConnections = 512
	maxHeaderBytes = 8 << 10
	maxHeaderLines = 128
)

// connections is a listener that bounds what open connections cost, and knows which are busy.
type connections struct {
	net.Listener
	slots  chan struct{}
	closed chan struct{}
	rested chan struct{} // signals that a connection finished a request
	busy   sync.Map      // a set of net.Conn
}

func newConnections(listener net.Listener) *connections {
	return &connections{
		Listener: listener,
		slots:    make(chan struct{}, maxConnections),
		closed:   make(chan struct{}),
		rested:   make(chan struct{}, 1),
	}
}

// Accept leaves connections beyond the limit waiting in the kernel's queue.
func (c *connections) Accept() (net.Conn, error) {
	select {
	case c.slots <- struct{}{}:
	case <-c.closed:
		return nil, net.ErrClosed
	}
	conn, err := c.Listener.Accept()
	if err != nil {
		<-c.slots
		return nil, err
	}
	return &headerGuard{TCPConn: conn.(*net.TCPConn)}, nil
}

// Close is called once, by http.Server.
func (c *connections) Close() error {
	close(c.closed)
	return c.Listener.Close()
}

// crowded reports whether keeping a connection alive could lock new ones out.
func (c *connections) crowded() bool { return len(c.slots) > maxConnections/2 }

// track is the http.Server's ConnState hook.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateActive:
		c.busy.Store(conn, nil)
		return
	case http.StateIdle:
		conn.(*headerGuard).expectHeader()
	case http.StateClosed:
		<-c.slots
	}
	c.busy.Delete(conn)
	select {
	case c.rested <- struct{}{}:
	default:
	}
}

// awaitRest returns when no response is outstanding. http.Server.Shutdown would instead stop
// answering health checks, and wait five seconds for a connection that never sent a request.
func (c *connections) awaitRest(ctx context.Context) error {
	for c.anyBusy() {
		select {
		case <-c.rested:
		case <-ctx.Done():
			return fmt.Errorf("drain requests: %w", ctx.Err())
		}
	}
	return nil
}

func (c *connections) anyBusy() bool {
	for range c.busy.Range {
		return true
	}
	return false
}

// headerGuard limits the lines of a request's header. net/http limits only its bytes, and a header
// of very short lines takes twenty times its size in memory, before any handler can refuse it.
type headerGuard struct {
	*net.TCPConn
	lines   int
	midLine bool
	inBody  bool
}

func (g *headerGuard) expectHeader() { g.lines, g.midLine, g.inBody = 0, false, false }

func (g *headerGuard) Read(p []byte) (int, error) {
	n, err := g.TCPConn.Read(p)
	for i := 0; i < n && !g.inBody && g.lines <= maxHeaderLines; i++ {
		switch p[i] {
		case '\r':
		case '\n':
			g.inBody = !g.midLine && g.lines > 0
			g.midLine = false
			g.lines++
		default:
			g.midLine = true
		}
	}
	if g.inBody || g.lines <= maxHeaderLines {
		return n, err
	}
	fmt.Fprintf(g, "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n\r\n"+
		"the header has over %d lines\n", maxHeaderLines)
	g.Close()
	return 0, io.EOF
}
