// Package platform is the embedded platform: the OpenFaaS API and the gateway's metrics, served on
// loopback over any runtimes.Runtime.
package platform

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

const defaultTimeout = time.Minute

// Config sets up a platform. Only Runtime is required.
type Config struct {
	// Runtime is the caller's to close, so that it can serve several platforms in turn.
	Runtime runtimes.Runtime
	// Listen and MetricsListen must be on loopback. Each defaults to a free port.
	Listen, MetricsListen string
	// Password guards /system/. It is generated if empty.
	Password string
	// Now is the experiment's clock, which can jump ahead. The default is time.Now.
	Now func() time.Time
	// Timeout is the longest hold for a replica, and then the longest run of a request, in real time.
	// The default is a minute.
	Timeout time.Duration
	// MetricsLag makes the request metrics show what had happened this long ago by Now.
	MetricsLag time.Duration
	// DeployAtZero starts new functions with no replica instead of their minimum.
	DeployAtZero bool
	Version      string
	Observer     Observer
	Log          *slog.Logger
}

// Platform is safe for concurrent use.
type Platform struct {
	config           Config
	gateway, scrapes *server
	proxy            *httputil.ReverseProxy
	metrics          *metrics
	// open ends when Close begins, and patience when replicas are to be killed instead of drained.
	open, patience            context.Context
	beginClosing, endPatience context.CancelFunc
	closeOnce                 sync.Once
	closeErr                  error

	// mu guards these, and every function and replica. Nothing waits while holding it.
	mu        sync.Mutex
	functions map[string]*function
	// claimed has a channel for each name being deployed, updated or removed, closed when that ends.
	claimed map[string]chan struct{}
	secrets map[string][]byte
	// unread holds the replicas that have served a request since their last reading.
	unread   map[*replica]struct{}
	activity activity
}

// Start returns a platform that is listening.
func Start(config Config) (*Platform, error) {
	if config.Runtime == nil {
		return nil, errors.New("the platform needs a runtime")
	}
	if config.Timeout < 0 || config.MetricsLag < 0 {
		return nil, fmt.Errorf("the time-out (%v) and the metrics' lag (%v) cannot be negative", config.Timeout, config.MetricsLag)
	}
	config.Password = cmp.Or(config.Password, rand.Text())
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.Version = cmp.Or(config.Version, "dev")
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Observer == nil {
		config.Observer = unobserved{}
	}
	p := &Platform{
		config:    config,
		proxy:     newProxy(config.Log),
		metrics:   newMetrics(config.Now, config.MetricsLag),
		functions: map[string]*function{},
		claimed:   map[string]chan struct{}{},
		secrets:   map[string][]byte{},
		unread:    map[*replica]struct{}{},
	}
	var err error
	if p.gateway, err = listen(config.Listen, p.routes(), config.Log); err != nil {
		return nil, fmt.Errorf("gateway: %w", err)
	}
	scrapes := http.NewServeMux()
	scrapes.Handle("GET /metrics", p.metrics)
	if p.scrapes, err = listen(config.MetricsListen, scrapes, config.Log); err != nil {
		p.gateway.listener.Close()
		return nil, fmt.Errorf("metrics: %w", err)
	}
	p.open, p.beginClosing = context.WithCancel(context.Background())
	p.patience, p.endPatience = context.WithCancel(context.Background())
	go p.gateway.serve()
	go p.scrapes.serve()
	return p, nil
}

// URL is the gateway's address.
func (p *Platform) URL() string { return p.gateway.url() }

// MetricsURL is the address to scrape.
func (p *Platform) MetricsURL() string { return p.scrapes.url() + "/metrics" }

// Password is that of openfaas.User.
func (p *Platform) Password() string { return p.config.Password }

// Close stops listening, lets the requests that it has finish, and removes every function. When ctx
// ends it cuts those requests off and kills the replicas.
func (p *Platform) Close(ctx context.Context) error {
	defer context.AfterFunc(ctx, p.endPatience)()
	p.closeOnce.Do(func() {
		defer p.endPatience()
		p.beginClosing()
		p.gateway.stop(p.patience)
		p.scrapes.stop(p.patience)
		p.closeErr = p.removeAll()
	})
	return p.closeErr
}

func (p *Platform) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/system/", p.guard(p.systemRoutes()))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "OK") })
	mux.HandleFunc("/async-function/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "this platform has no queue: call /function/ instead", http.StatusNotImplemented)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The mux would clean the path, which is the function's to interpret.
		if target, found := strings.CutPrefix(r.URL.EscapedPath(), "/function/"); found {
			p.invoke(w, r, target)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

type unobserved struct{}

func (unobserved) Replica(ReplicaEvent)           {}
func (unobserved) Usage(UsageSample)              {}
func (unobserved) Limits(string, openfaas.Limits) {}
