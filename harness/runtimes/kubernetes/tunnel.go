package kubernetes

import (
	"context"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/thaw/thaw/harness/runtimes"
)

// tunnel leads through the API server to a pod's node, and carries one connection to the pod.
type tunnel struct {
	// dialled is closed once the rest is set.
	dialled    chan struct{}
	connection httpstream.Connection
	err        error
}

// dial returns at once, since client-go's own cannot be cancelled. Given turns, it waits for room there.
func (c *cluster) dial(pod string, turns chan struct{}) *tunnel {
	t := &tunnel{dialled: make(chan struct{})}
	go func() {
		defer close(t.dialled)
		if turns != nil {
			turns <- struct{}{}
			defer func() { <-turns }()
		}
		url := c.request("GET", "pods").Name(pod).SubResource("portforward").URL()
		var dialer httpstream.Dialer
		if dialer, t.err = portforward.NewSPDYOverWebsocketDialerForStreaming(url, c.config); t.err == nil {
			t.connection, _, t.err = dialer.Dial(portforward.PortForwardProtocolV1Name)
		}
	}()
	return t
}

func (t *tunnel) await(ctx context.Context) error {
	select {
	case <-t.dialled:
		return t.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// open connects to the pod's port. The tunnel closes when either end does.
func (t *tunnel) open() (net.Conn, error) {
	if <-t.dialled; t.err != nil {
		return nil, t.err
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
			t.close()
			return nil, err
		}
	}
	// Any failure from here on shows as the connection closing.
	failures, remote := streams[0], streams[1]
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, failures) }()
	go func() {
		_, _ = io.Copy(remote, far)
		remote.Close()
	}()
	go func() {
		_, _ = io.Copy(far, remote)
		far.Close()
		t.close()
	}()
	return near, nil
}

func (t *tunnel) close() {
	if <-t.dialled; t.err == nil {
		t.connection.Close()
	}
}
