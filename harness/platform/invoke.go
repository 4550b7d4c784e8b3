package platform

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

const (
	headerCallID    = "X-Call-Id"
	headerStartTime = "X-Start-Time"
	ownHeaderPrefix = "X-Thaw-"
	copyBufferSize  = 32 << 10
)

type callKey struct{}

func callOf(r *http.Request) *call { return r.Context().Value(callKey{}).(*call) }

// invoke serves /function/TARGET, where the target is NAME[.NAMESPACE][/path], still escaped.
func (p *Platform) invoke(w http.ResponseWriter, r *http.Request, target string) {
	name, path, _ := strings.Cut(target, "/")
	c := &call{platform: p, client: r.Context(), control: http.NewResponseController(w), path: "/" + path}
	if c.id = r.Header.Get(headerCallID); c.id == "" {
		c.id = newCallID()
	}
	if !c.begin(bareName(name)) {
		w.Header().Set(headerCallID, c.id)
		writeError(w, noSuchFunction(name))
		return
	}
	defer c.finish()

	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), callKey{}, c))
	defer cancel()
	c.cancel = cancel
	r = r.WithContext(ctx)
	if r.ContentLength != 0 {
		c.body = &requestBody{ReadCloser: r.Body}
		r.Body = c.body
		// A function may answer while it still reads. HTTP/1 servers, as this is, always allow that.
		_ = c.control.EnableFullDuplex()
	}
	p.proxy.ServeHTTP(w, r)
	// The function's trailers have arrived here by now.
	dropOwnHeaders(w.Header())
}

func newProxy(log *slog.Logger) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			c := callOf(r.In)
			path, _ := url.PathUnescape(c.path) // It came from EscapedPath.
			r.Out.URL = &url.URL{Scheme: "http", Path: path, RawPath: c.path, RawQuery: r.In.URL.RawQuery}
			r.Out.Host = ""
			r.SetXForwarded()
			r.Out.Header.Set(headerCallID, c.id)
		},
		Transport: callTransport{},
		ModifyResponse: func(answer *http.Response) error {
			c := callOf(answer.Request)
			c.code = answer.StatusCode
			dropOwnHeaders(answer.Header)
			c.stamp(answer.Header)
			if c.code != http.StatusSwitchingProtocols {
				answer.Body = &answerBody{ReadCloser: answer.Body, call: c}
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			c := callOf(r)
			err = c.explain(err)
			c.code = statusOf(err)
			c.stamp(w.Header())
			writeError(w, err)
		},
		BufferPool: &bufferPool{},
		ErrorLog:   slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
}

type callTransport struct{}

func (callTransport) RoundTrip(r *http.Request) (*http.Response, error) { return callOf(r).send(r) }

// stamp adds the gateway's own headers to an answer.
func (c *call) stamp(header http.Header) {
	header[headerCallID] = []string{c.id}
	header[headerStartTime] = []string{c.startTime()}
	if c.ticket.replica != nil {
		header[HeaderReplica] = []string{c.ticket.replica.name}
	}
	if c.ticket.ahead > 0 {
		header[HeaderAhead] = []string{strconv.Itoa(c.ticket.ahead)}
	}
	if c.coldEvent > 0 {
		header[HeaderColdEvent] = []string{strconv.Itoa(c.coldEvent)}
		header[HeaderColdWait] = []string{strconv.FormatFloat(c.coldWait.Seconds(), 'f', -1, 64)}
	}
	// The server cannot safely reuse a full-duplex connection whose request is still being read.
	if c.body != nil && !c.body.complete.Load() {
		header.Set("Connection", "close")
	}
}

func (c *call) startTime() string { return strconv.FormatInt(c.ticket.decidedAt.UnixNano(), 10) }

func dropOwnHeaders(header http.Header) {
	for name := range header {
		if strings.HasPrefix(strings.TrimPrefix(name, http.TrailerPrefix), ownHeaderPrefix) {
			delete(header, name)
		}
	}
}

// newCallID returns a random UUID.
func newCallID() string {
	var id [16]byte
	rand.Read(id[:])
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[copyBufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, copyBufferSize)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[copyBufferSize]byte)(buffer)) }
