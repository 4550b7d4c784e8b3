package kubernetes

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/thaw/thaw/harness/runtimes"
)

// tunnel is one connection to a pod's node, through the API server.
type tunnel struct {
	// dialled is closed once the rest is set.
	dialled    chan struct{}
	connection httpstream.Connection
	err        error
}

// forward returns a loopback address that leads to the pod until disconnect is called.
//
// Client-go's PortForwarder puts all connections in one tunnel, which has no flow control: one upload that
// the pod does not read stalls them all. Here each has its own, and the next is dialled ahead of need.
func (c *cluster) forward(ctx context.Context, pod string) (address string, disconnect func(), err error) {
	spare := c.dial(pod)
	select {
	case <-spare.dialled:
		err = spare.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		go spare.close()
		return "", nil, fmt.Errorf("port-forward: %w", err)
	}
	go func() {
		defer func() { spare.close() }()
		for {
			local, err := listener.Accept()
			if err != nil {
				return
			}
			go func(t *tunnel) {
				defer local.Close()
				// A spare may have broken while it waited, and then nothing has been sent.
				if !t.carry(local) {
					c.dial(pod).carry(local)
				}
			}(spare)
			spare = c.dial(pod)
		}
	}()
	return listener.Addr().String(), func() { listener.Close() }, nil
}

func (c *cluster) dial(pod string) *tunnel {
	t := &tunnel{dialled: make(chan struct{})}
	go func() {
		defer close(t.dialled)
		url := c.request("GET", "pods").Name(pod).SubResource("portforward").URL()
		var dialer httpstream.Dialer
		if dialer, t.err = portforward.NewSPDYOverWebsocketDialerForStreaming(url, c.config); t.err == nil {
			t.connection, _, t.err = dialer.Dial(portforward.PortForwardProtocolV1Name)
		}
	}()
	return t
}

// carry joins a local connection to the pod's port until the pod closes it, and reports whether it could.
func (t *tunnel) carry(local net.Conn) bool {
	defer t.close()
	if <-t.dialled; t.err != nil {
		return false
	}
	// The protocol wants a stream for errors beside the one for data.
	var streams [2]httpstream.Stream
	for i, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(runtimes.Port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		var err error
		if streams[i], err = t.connection.CreateStream(headers); err != nil {
			return false
		}
	}
	// Any failure from here on shows as the local connection closing.
	failures, remote := streams[0], streams[1]
	go func() { _, _ = io.Copy(io.Discard, failures) }()
	go func() {
		_, _ = io.Copy(remote, local)
		remote.Close()
	}()
	_, _ = io.Copy(local, remote)
	local.Close()
	return true
}

func (t *tunnel) close() {
	if <-t.dialled; t.err == nil {
		t.connection.Close()
	}
}
