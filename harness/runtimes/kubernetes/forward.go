package kubernetes

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/thaw/thaw/harness/runtimes"
)

// tunnel carries connections to one pod through the API server. It stands in for client-go's PortForwarder,
// which drops every connection, for good, when the pod resets one of them.
type tunnel struct {
	*cluster
	pod string

	mu          sync.Mutex
	connection  httpstream.Connection
	connections int
	closed      bool
}

// forward returns a loopback address that leads to the pod until disconnect is called.
func (c *cluster) forward(ctx context.Context, pod string) (address string, disconnect func(), err error) {
	t := &tunnel{cluster: c, pod: pod}
	// A dial cannot be cancelled, only left behind.
	dialled := make(chan error, 1)
	go func() {
		_, _, err := t.next()
		dialled <- err
	}()
	select {
	case err = <-dialled:
	case <-ctx.Done():
		err = ctx.Err()
	}
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		go t.close()
		return "", nil, fmt.Errorf("port-forward: %w", err)
	}
	go func() {
		for {
			local, err := listener.Accept()
			if err != nil {
				return
			}
			go t.carry(local)
		}
	}()
	return listener.Addr().String(), func() {
		listener.Close()
		go t.close()
	}, nil
}

// next returns the connection to the API server, dialling again if it broke, and a new number for a stream on it.
func (t *tunnel) next() (httpstream.Connection, int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, 0, net.ErrClosed
	}
	if t.connection != nil {
		select {
		case <-t.connection.CloseChan():
			t.connection = nil
		default:
		}
	}
	if t.connection == nil {
		url := t.request("GET", "pods").Name(t.pod).SubResource("portforward").URL()
		dialer, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, t.config)
		if err != nil {
			return nil, 0, err
		}
		connection, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
		if err != nil {
			return nil, 0, err
		}
		t.connection = connection
	}
	t.connections++
	return t.connection, t.connections, nil
}

// carry joins a local connection to a new one in the pod. A failure shows as the local one closing.
func (t *tunnel) carry(local net.Conn) {
	defer local.Close()
	connection, number, err := t.next()
	if err != nil {
		return
	}
	// The protocol wants a stream for errors beside each one for data.
	var streams [2]httpstream.Stream
	for i, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(runtimes.Port))
		headers.Set(corev1.PortForwardRequestIDHeader, strconv.Itoa(number))
		if streams[i], err = connection.CreateStream(headers); err != nil {
			connection.Close()
			return
		}
		defer connection.RemoveStreams(streams[i])
		// Data left unread would block every other stream.
		defer streams[i].Reset() //nolint:errcheck // It fails only if the stream has gone already.
	}
	failures, remote := streams[0], streams[1]
	go io.Copy(io.Discard, failures) //nolint:errcheck // The data stream ends too.
	go func() {
		_, _ = io.Copy(remote, local)
		remote.Close()
	}()
	_, _ = io.Copy(local, remote)
}

func (t *tunnel) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed = true; t.connection != nil {
		t.connection.Close()
	}
}
