package platform

import (
	"errors"
	"net"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A killed container's network may go before its connections are reset, and then nothing answers at all.
func TestNoRequestWaitsForAReplicaThatWentSilently(t *testing.T) {
	// With no backlog, Linux takes one connection and ignores attempts at more.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	socket, _ := listener.SyscallConn()
	var shortened error
	if err := errors.Join(socket.Control(func(fd uintptr) { shortened = unix.Listen(int(fd), 0) }), shortened); err != nil {
		t.Fatal(err)
	}

	g := newRig(t, func(c *Config) { c.Runtime = &deafRuntime{Runtime: c.Runtime, address: listener.Addr().String()} })
	g.deploy("")
	g.awaitQuiet()
	sent := g.callMany(1, "")
	g.await("the first request to connect", func() (queued bool) {
		_ = socket.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			queued = ready > 0
		})
		return queued
	})
	unsent := g.callMany(1, "")
	g.await("the second to be given the replica", func() (given bool) {
		_ = g.withFunction("f", func(f *function) { given = f.replicas[0].inFlight == 2 })
		return given
	})
	g.runtime.Kill("f-1")

	if got := g.expect(unsent()[0], 200); got.body != "input" || got.Get(HeaderReplica) != "f-2" {
		t.Errorf("the unsent request got %q with %v", got.body, got.Header)
	}
	// It is repeated only if the gateway had yet to learn that it had connected.
	if got := sent()[0]; got.Get(HeaderReplica) == "f-1" && !strings.Contains(g.expect(got, 502).body, "its replica has gone") {
		t.Errorf("the sent request got %q", got.body)
	}
}
