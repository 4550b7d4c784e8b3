package service

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"mime/multipart"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/thaw/thaw/harness/dataset/datasettest"
	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/harness/store/storetest"
	"github.com/thaw/thaw/internal/testkit"
)

const (
	quick = "q-resources:iterations=3,episodes=50,eval-iterations=2,eval-episodes=10,slo=100ms"
	// endless makes steady progress for longer than any test waits.
	endless = "q-resources:iterations=10000,episodes=20000"
)

// rig is a running service. Every answer that it gets is checked against the description.
type rig struct {
	*testing.T
	host, database string
	store          *store.Store
	header         http.Header
	stop           func()
}

func newRig(t *testing.T, database, token string, adjust ...func(*limits)) *rig {
	t.Helper()
	opened, err := store.Open(t.Context(), database)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	limits := defaultLimits
	for _, change := range adjust {
		change(&limits)
	}
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() {
		served <- serve(ctx, listener, Config{Store: opened, Token: token, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}, limits)
	}()
	r := &rig{T: t, host: listener.Addr().String(), database: database, store: opened, header: http.Header{}}
	r.stop = sync.OnceFunc(func() {
		cancel()
		must(t, <-served)
	})
	t.Cleanup(func() {
		r.stop()
		opened.Close()
	})
	return r
}

func onBoth(t *testing.T, test func(*rig), adjust ...func(*limits)) {
	storetest.Each(t, func(t *testing.T, database string) { test(newRig(t, database, "", adjust...)) })
}

var must = testkit.Must

type answer struct {
	status int
	header http.Header
	body   string
}

func (r *rig) send(method, path, kind string, body io.Reader) answer {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), method, "http://"+r.host+path, body)
	must(r.T, err)
	request.Header, request.Host, request.Close = r.header.Clone(), r.header.Get("Host"), true
	request.Header.Set("Content-Type", kind)
	response, err := http.DefaultTransport.RoundTrip(request)
	must(r.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(r.T, err)
	got := answer{response.StatusCode, response.Header, string(text)}
	checkDescribed(r.T, request, got)
	return got
}

// want makes a call such as "GET /v1/traces", and checks the answer's status and that its body has the words.
func (r *rig) want(status int, call, body string, words ...string) answer {
	r.Helper()
	method, path, _ := strings.Cut(call, " ")
	// This is what curl calls any body.
	return r.check(r.send(method, path, "application/x-www-form-urlencoded", strings.NewReader(body)), status, words...)
}

func (r *rig) check(got answer, status int, words ...string) answer {
	r.Helper()
	if got.status != status {
		r.Fatalf("want %d, got %d: %s", status, got.status, got.body)
	}
	for _, word := range words {
		if !strings.Contains(got.body, word) {
			r.Fatalf("want %q in %s", word, got.body)
		}
	}
	return got
}

func decode[T any](r *rig, got answer) (value T) {
	r.Helper()
	must(r.T, json.Unmarshal([]byte(got.body), &value))
	return value
}

// form holds files, given as name and content in turn.
func form(files ...string) (kind, body string) {
	var text bytes.Buffer
	writer := multipart.NewWriter(&text)
	for i := 0; i < len(files); i += 2 {
		part, _ := writer.CreateFormFile("file", files[i])
		fmt.Fprint(part, files[i+1])
	}
	writer.Close()
	return writer.FormDataContentType(), text.String()
}

func (r *rig) uploadForm(files ...string) answer {
	r.Helper()
	kind, body := form(files...)
	return r.send("POST", "/v1/traces", kind, strings.NewReader(body))
}

func records(rows int, seed uint64) string {
	var text strings.Builder
	_ = datasettest.Write(&text, rows, seed)
	return text.String()
}

// start queues a training on trace 1, and returns its path.
func (r *rig) start(spec string) string {
	r.Helper()
	return "/v1/" + r.want(202, "POST /v1/trainings", fmt.Sprintf(`{"traces": [1], "policy": %q}`, spec)).header.Get("Location")
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	testkit.Await(r, what, holds)
}

// await returns the training once it is in the state, and has done an iteration if that is Running.
func (r *rig) await(path string, state store.State) (got store.Training) {
	r.Helper()
	r.eventually(path+" is "+string(state), func() bool {
		got = decode[store.Training](r, r.want(200, "GET "+path, ""))
		if got.State != state && !got.Ended.IsZero() {
			r.Fatalf("want %s, got %+v", state, got)
		}
		return got.State == state && (state != store.Running || got.IterationsDone > 0)
	})
	return got
}
