package platform

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxIdleConnections = 256
	// replicaIdleTimeout is below that of common servers (Node's is 5 s), so that a replica does not
	// close a connection just as a request is written to it.
	replicaIdleTimeout = 4 * time.Second
)

// connections keeps alive the connections to one replica. It stands in for http.Transport's pool, which
// would repeat a GET that a replica received and dropped, and would not say whether anything was sent.
type connections struct {
	address string
	// life ends when the replica is gone.
	life context.Context

	mu     sync.Mutex
	idle   []*connection
	closed bool
}

type connection struct {
	*http.ClientConn
	socket    syscall.RawConn
	idleSince time.Time
}

// get returns a connection that was open a moment ago. After an error, nothing has been sent.
func (c *connections) get(ctx context.Context) (*connection, error) {
	for conn := c.pop(); conn != nil; conn = c.pop() {
		if time.Since(conn.idleSince) < replicaIdleTimeout && conn.open() {
			return conn, nil
		}
		conn.Close()
	}
	// A dead container's address may answer nothing at all, or come to be another's.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	conn, err := c.dial(ctx)
	if c.life.Err() == nil {
		return conn, err
	}
	if err == nil {
		conn.Close()
	}
	return nil, errReplicaGone
}

func (c *connections) dial(ctx context.Context) (*connection, error) {
	conn := &connection{}
	transport := &http.Transport{
		DisableCompression: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			dialed, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			conn.socket, err = dialed.(syscall.Conn).SyscallConn()
			return dialed, err
		},
	}
	var err error
	conn.ClientConn, err = transport.NewClientConn(ctx, "http", c.address)
	return conn, err
}

func (c *connections) pop() *connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.idle) - 1
	if last < 0 {
		return nil
	}
	conn := c.idle[last]
	c.idle[last], c.idle = nil, c.idle[:last]
	return conn
}

// put keeps the connection if it can take another request, and closes it otherwise.
func (c *connections) put(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || len(c.idle) == maxIdleConnections || conn.Available() == 0 {
		conn.Close()
		return
	}
	conn.idleSince = time.Now()
	c.idle = append(c.idle, conn)
}

func (c *connections) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		conn.Close()
	}
	c.idle, c.closed = nil, true
}

// open asks the kernel, which knows of a replica's death before the connection's reader has run.
func (c *connection) open() bool {
	var peeked error
	err := c.socket.Control(func(fd uintptr) {
		_, _, peeked = unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
	})
	return err == nil && errors.Is(peeked, unix.EAGAIN) && c.Err() == nil
}

// wasRefused reports whether dialling failed because nothing listens any more. A connection that the
// dying replica had yet to accept is reset instead of refused.
func wasRefused(err error) bool {
	return errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ECONNRESET) ||
		errors.Is(err, unix.EHOSTUNREACH) || errors.Is(err, errReplicaGone)
}
