package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type fixture struct {
	*testing.T
	address string
	client  *http.Client
	drain   func()
	ended   func() error
}

func start(t *testing.T, env map[string]string, function Function) fixture {
	config, err := readConfig(env)
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(err, listenErr); err != nil {
		t.Fatal(err)
	}
	done := make(chan error, 1)
	ctx, drain := context.WithCancel(t.Context())
	go func() { done <- Serve(ctx, listener, config, function) }()
	f := fixture{t, listener.Addr().String(), &http.Client{Transport: &http.Transport{}}, drain, sync.OnceValue(func() error { return <-done })}
	t.Cleanup(func() {
		if err := f.ended(); err != nil {
			t.Error(err)
		}
	})
	return f
}

// post sends a body of unknown length, as a gateway may.
func (f fixture) post(path, body string, status int, part string) http.Header {
	f.Helper()
	response, err := f.client.Post("http://"+f.address+path, "", io.MultiReader(strings.NewReader(body)))
	if err != nil {
		f.Error(err)
		return nil
	}
	defer response.Body.Close()
	f.check(response, status, part)
	return response.Header
}

func (f fixture) check(response *http.Response, status int, part string) {
	f.Helper()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status || !strings.Contains(string(answer), part) {
		f.Errorf("got %d %.100q, %v; want %d with %.100q", response.StatusCode, answer, err, status, part)
	}
}

func (f fixture) dial(send string) net.Conn {
	conn, err := net.Dial("tcp", f.address)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { conn.Close() })
	if _, err := io.WriteString(conn, send); err != nil {
		f.Fatal(err)
	}
	return conn
}

func (f fixture) expect(conn net.Conn, status int, part string) {
	f.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		f.Fatal(err)
	}
	defer response.Body.Close()
	f.check(response, status, part)
}

const get = "GET / HTTP/1.1\r\nHost: test\r\n\r\n"

func postHeader(length int) string {
	return fmt.Sprintf("POST / HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n", length)
}

// echo returns its input once work has.
func echo(memory int, work func(context.Context) error) Function {
	return Function{MaxBody: 1 << 16, Plan: func(in Input) (Job, error) {
		return Job{Memory: memory, Run: func(ctx context.Context) (Output, error) {
			return Text(string(in.Body)), work(ctx)
		}}, nil
	}}
}

func instant(context.Context) error { return nil }

// gate is work that lasts until the test opens it.
type gate struct{ entered, open chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 10), make(chan struct{})} }

func (g gate) work(ctx context.Context) error {
	g.entered <- struct{}{}
	select {
	case <-g.open:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestResponsesNameTheReplica(t *testing.T) {
	before := time.Now()
	f := start(t, map[string]string{"replica": "r1"}, echo(0, instant))
	for _, header := range []http.Header{f.post("/_/health", "", 200, "OK"), f.post("/", "x", 200, "x"), f.post("/?%", "", 400, "query")} {
		ready, err := time.Parse(time.RFC3339Nano, header.Get("X-Replica-Ready"))
		if err != nil || ready.Before(before) || ready.After(time.Now()) || header.Get("X-Replica") != "r1" {
			t.Errorf("got %v, %v", header, err)
		}
	}
}

func TestBodySizes(t *testing.T) {
	f := start(t, nil, echo(0, instant))
	for _, size := range []int{1, unbudgeted - 1, unbudgeted, unbudgeted + 1, 1 << 16} {
		body := strings.Repeat("\n", size-1) + "!"
		f.post("/", body, 200, body)
		f.expect(f.dial(postHeader(size)+body), 200, body)
	}
	f.post("/", strings.Repeat("x", 1<<16+1), 413, "65536 bytes")
	f.expect(f.dial(postHeader(1<<40)), 413, "65536 bytes")
}

func TestUnfinishedBodiesAreNotRun(t *testing.T) {
	f := start(t, map[string]string{"read_timeout": "500ms"}, echo(0, instant))
	large := postHeader(2*unbudgeted) + strings.Repeat("x", unbudgeted+1)
	for _, stalled := range []net.Conn{f.dial(postHeader(10) + "x"), f.dial(large)} {
		f.expect(stalled, 408, "in time")
	}
	cut := f.dial(large)
	if err := cut.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	f.expect(cut, 400, "unexpected EOF")
}

func TestWorkMayOutlastTheReadAndWriteTimeouts(t *testing.T) {
	f := start(t, map[string]string{"read_timeout": "500ms", "write_timeout": "500ms"}, echo(0, func(ctx context.Context) error {
		time.Sleep(700 * time.Millisecond)
		return ctx.Err()
	}))
	for _, conn := range []net.Conn{f.dial(get), f.dial(postHeader(unbudgeted) + strings.Repeat("x", unbudgeted))} {
		f.expect(conn, 200, "")
	}
}

func TestHeaderLinesAreLimitedForEachRequest(t *testing.T) {
	f := start(t, nil, echo(0, instant))
	header := func(lines int) string { return "GET / HTTP/1.1\r\nHost: test\r\n" + strings.Repeat("A: b\r\n", lines) }
	conn := f.dial("")
	for range 2 {
		fmt.Fprint(conn, header(100), "\r\n")
		f.expect(conn, 200, "")
	}
	fmt.Fprint(conn, header(200))
	f.expect(conn, 431, "lines")
}

func TestKeptConnectionsLeaveRoomForNewOnes(t *testing.T) {
	f := start(t, nil, echo(0, instant))
	for range maxConnections + 10 {
		f.expect(f.dial(get), 200, "")
	}
}

func TestMaxInflight(t *testing.T) {
	g := newGate()
	f := start(t, map[string]string{"max_inflight": "1"}, echo(0, g.work))
	first := f.dial(get)
	<-g.entered
	f.post("/", "", 429, "max_inflight is 1")
	f.post("/_/health", "", 200, "OK")
	close(g.open)
	f.expect(first, 200, "")
	f.post("/", "", 200, "")
}

func TestWorkStopsAtExecTimeout(t *testing.T) {
	start(t, map[string]string{"exec_timeout": "500ms"}, echo(0, newGate().work)).post("/", "", 504, "exec_timeout (500ms)")
}

func TestWorkStopsWhenTheClientLeaves(t *testing.T) {
	g, result := newGate(), make(chan error, 1)
	f := start(t, nil, echo(0, func(ctx context.Context) error {
		result <- g.work(ctx)
		return nil
	}))
	conn := f.dial(get)
	<-g.entered
	conn.Close()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("the work ended with %v", err)
	}
}

func TestRequestsWaitForMemory(t *testing.T) {
	var running atomic.Int32
	f := start(t, nil, echo(MaxJobMemory/8, func(context.Context) error {
		defer running.Add(-1)
		if n := running.Add(1); n > 8 {
			return fmt.Errorf("%d jobs are running", n)
		}
		time.Sleep(20 * time.Millisecond)
		return nil
	}))
	var group sync.WaitGroup
	for i := range 50 {
		body := strings.Repeat(fmt.Sprint(i), unbudgeted)
		group.Go(func() { f.post("/", body, 200, body) })
	}
	group.Wait()
}

func TestJobThatCanNeverFitIsRefused(t *testing.T) {
	start(t, nil, echo(MaxJobMemory+1, instant)).post("/", "", 413, "48 MiB")
}

func TestDrainFinishesRequestsAndIgnoresSilentConnections(t *testing.T) {
	g := newGate()
	f := start(t, map[string]string{"read_timeout": "1m"}, echo(0, g.work))
	f.dial("")
	inflight := f.dial(postHeader(2) + "hi")
	<-g.entered
	f.drain()
	f.post("/_/health", "", 503, "shutting down")
	f.post("/", "", 503, "shutting down")
	close(g.open)
	f.expect(inflight, 200, "hi")
	if err := f.ended(); err != nil {
		t.Error(err)
	}
}
