package runtimetest

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

// patience is generous, since a test waits this long only when it is about to fail.
const patience = 3 * time.Minute

// Kind names one of a Watcher's methods.
type Kind string

// The kinds, in the order of a replica's life.
const (
	Starting Kind = "starting"
	Ready    Kind = "ready"
	Drain    Kind = "drain"
	Gone     Kind = "gone"
	// Resized may come anywhere between Starting and Gone.
	Resized Kind = "resized"
)

// mayFollow lists what the contract lets come straight before each kind.
var mayFollow = map[Kind][]Kind{
	Starting: {""}, Ready: {Starting}, Drain: {Ready}, Gone: {Starting, Ready, Drain},
	Resized: {Starting, Ready, Drain},
}

// Event is one call to a Watcher.
type Event struct {
	Kind    Kind
	Replica string
	Address string
	Cause   error
	Limits  openfaas.Limits
}

// Deployment is a function whose watcher records events, and fails the test if their order breaks the contract.
type Deployment struct {
	runtimes.Function
	t testing.TB

	mu      sync.Mutex
	events  []Event
	latest  map[string]Kind
	drained chan struct{}
}

// Deploy deploys the spec, and removes it when the test ends.
func Deploy(t testing.TB, runtime runtimes.Runtime, spec runtimes.Spec) *Deployment {
	t.Helper()
	d := &Deployment{t: t, latest: map[string]Kind{}}
	var err error
	if d.Function, err = runtime.Deploy(t.Context(), spec, recorder{d}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Remove(t.Context()); err != nil {
			t.Error(err)
		}
	})
	return d
}

// Events returns the events of the given kinds so far.
func (d *Deployment) Events(kinds ...Kind) []Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.events), func(e Event) bool { return !slices.Contains(kinds, e.Kind) })
}

// Await returns the nth event of a kind, counting from one, once it has happened.
func (d *Deployment) Await(kind Kind, nth int) Event {
	d.t.Helper()
	if !Eventually(func() bool { return len(d.Events(kind)) >= nth }) {
		d.t.Fatalf("no %s event number %d in %v", kind, nth, d.Events(Starting, Ready, Drain, Gone))
	}
	return d.Events(kind)[nth-1]
}

// Start scales a new function to one, and returns the event of that replica's becoming ready.
func (d *Deployment) Start() Event {
	d.t.Helper()
	d.Scale(1)
	return d.Await(Ready, 1)
}

// AwaitCause waits for the nth replica to go, and requires its cause to hold each of the phrases.
func (d *Deployment) AwaitCause(nth int, phrases ...string) {
	d.t.Helper()
	cause := d.Await(Gone, nth).Cause
	if cause == nil {
		d.t.Fatal("the replica went without a cause")
	}
	for _, phrase := range phrases {
		if !strings.Contains(cause.Error(), phrase) {
			d.t.Errorf("cause %q does not mention %q", cause, phrase)
		}
	}
}

// HoldDrains makes Drain wait, as for a long request, until release is called.
func (d *Deployment) HoldDrains() (release func()) {
	drained := make(chan struct{})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.drained = drained
	return func() { close(drained) }
}

type recorder struct{ *Deployment }

func (r recorder) Starting(replica string) { r.record(Event{Kind: Starting, Replica: replica}) }

func (r recorder) Ready(replica, address string) {
	r.record(Event{Kind: Ready, Replica: replica, Address: address})
}

func (r recorder) Drain(ctx context.Context, replica string) {
	r.record(Event{Kind: Drain, Replica: replica})
	r.mu.Lock()
	drained := r.drained
	r.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-ctx.Done():
		}
	}
}

func (r recorder) Resized(replica string, limits openfaas.Limits) {
	r.record(Event{Kind: Resized, Replica: replica, Limits: limits})
}

func (r recorder) Gone(replica string, cause error) {
	r.record(Event{Kind: Gone, Replica: replica, Cause: cause})
}

func (r recorder) record(event Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.latest[event.Replica]
	if !slices.Contains(mayFollow[event.Kind], before) {
		r.t.Errorf("%s: %q came after %q", event.Replica, event.Kind, before)
	}
	if event.Kind == Gone && before == Ready && event.Cause == nil {
		r.t.Errorf("%s was stopped without being drained", event.Replica)
	}
	if event.Kind != Resized {
		r.latest[event.Replica] = event.Kind
	}
	r.events = append(r.events, event)
}

// Eventually reports whether the condition came true in time.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}

var replicaClient = &http.Client{Timeout: patience, Transport: &http.Transport{
	DisableKeepAlives: true,
	// A live replica's kernel accepts at once. The address of a pod that has gone refuses nothing.
	DialContext: (&net.Dialer{Timeout: 4 * time.Second}).DialContext,
}}

// Get requests a path from a replica, and returns the response's headers and body.
func Get(address, path string) (http.Header, string, error) {
	response, err := replicaClient.Get("http://" + address + path)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.Header, string(body), err
}

// Answers reports whether the replica of a Ready event is still the one at its address.
func (e Event) Answers() bool {
	header, _, err := Get(e.Address, "/")
	return err == nil && header.Get("X-Replica") == e.Replica
}
