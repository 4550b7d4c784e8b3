// Package openfaastest stands in for the gateways of real installations in tests. It reproduces their
// answers from published descriptions, and runs no function.
package openfaastest

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

// Password is the one that a Gateway accepts.
const Password = "stand-in-password"

// Edition is a kind of installation.
type Edition openfaas.Provider

// The editions. Standard's source is closed and its documentation gives no provider's name, so that is made up,
// and it is taken to report every setting and to reset replicas as Community Edition does.
var (
	Community = Edition{Name: "faas-netes-ce", Orchestration: "kubernetes"}
	Standard  = Edition{Name: "standard", Orchestration: "kubernetes"}
	Faasd     = Edition{Name: "faasd-ce", Orchestration: "containerd"}
	// Embedded answers as Thaw's own platform does, for the packages that cannot import it.
	Embedded = Edition{Name: "thaw", Orchestration: "docker"}
)

// free reports whether the edition has Community Edition's gateway and limits.
func (e Edition) free() bool { return e == Community || e == Faasd }

// Options are how an installation is set up. The zero value is what Start uses.
type Options struct {
	// StartUp is how long a replica takes to become ready. At zero, replicas become ready only by Change.
	StartUp time.Duration
	// Work is how long a function takes to answer.
	Work time.Duration
	// NoScaleFromZero makes a call that finds no ready replica fail, rather than wait for one.
	NoScaleFromZero bool
	// Skew is how far the gateway's clock is ahead.
	Skew time.Duration
	// Namespaces exist besides the default one and those that Deploy has named.
	Namespaces []string
	// Unpullable are the images that no registry has.
	Unpullable []string
	// TLS serves with a certificate of a private CA, which Certificate returns.
	TLS bool
	// Prefix is a path such as "/faas", under which everything is served.
	Prefix string
	// Token, if set, is the bearer token that is accepted in place of Password.
	Token string
}

// Gateway serves the API, the functions and the metrics at one URL, which includes any prefix.
// It is safe for concurrent use.
type Gateway struct {
	*httptest.Server
	edition Edition
	options Options
	// closing ends when the test does.
	closing context.Context
	running sync.WaitGroup

	mu sync.Mutex
	// functions, and the other maps of functions and secrets, are by "name.namespace".
	functions map[string]*Function
	// removed keeps the counters of deleted functions, which a gateway goes on showing.
	removed    map[string]*Function
	secrets    map[string]openfaas.Secret
	intercepts map[string]Intercept
	restarts   int
}

// Intercept answers a call in the gateway's place. It may call usual to have the gateway do its work.
type Intercept func(w http.ResponseWriter, r *http.Request, usual http.Handler)

// The calls that can be intercepted.
const (
	Info         = "GET /system/info"
	Namespaces   = "GET /system/namespaces"
	List         = "GET /system/functions"
	Status       = "GET /system/function/{name}"
	Create       = "POST /system/functions"
	Update       = "PUT /system/functions"
	Delete       = "DELETE /system/functions"
	Scale        = "POST /system/scale-function/{name}"
	ListSecrets  = "GET /system/secrets"
	CreateSecret = "POST /system/secrets"
	DeleteSecret = "DELETE /system/secrets"
	Metrics      = "GET /metrics"
	Health       = "GET /healthz"
	Invoke       = "/function/{target...}"
)

// Start serves a gateway with no functions on loopback, until the test ends.
func Start(t interface{ Cleanup(func()) }, edition Edition) *Gateway {
	return StartWith(t, edition, Options{})
}

// StartWith is Start for an installation that is set up otherwise.
func StartWith(t interface{ Cleanup(func()) }, edition Edition, options Options) *Gateway {
	closing, closeNow := context.WithCancel(context.Background())
	g := &Gateway{
		edition: edition, options: options, closing: closing,
		functions: map[string]*Function{}, removed: map[string]*Function{},
		secrets: map[string]openfaas.Secret{}, intercepts: map[string]Intercept{},
	}
	mux := http.NewServeMux()
	for call, handler := range map[string]http.HandlerFunc{
		Info: g.info, Namespaces: g.namespaces, List: g.list, Status: g.status,
		Create: g.create, Update: g.update, Delete: g.delete, Scale: g.scale,
		ListSecrets: g.listSecrets, CreateSecret: g.createSecret, DeleteSecret: g.deleteSecret,
	} {
		mux.Handle(call, g.guarded(g.intercepted(call, g.exclusive(handler))))
	}
	mux.Handle(Metrics, g.intercepted(Metrics, g.exclusive(g.metrics)))
	mux.Handle(Health, g.intercepted(Health, func(http.ResponseWriter, *http.Request) {}))
	mux.Handle(Invoke, g.intercepted(Invoke, g.invoke))
	g.Server = httptest.NewUnstartedServer(http.StripPrefix(options.Prefix, mux))
	if options.TLS {
		g.StartTLS()
	} else {
		g.Start()
	}
	g.URL += options.Prefix
	t.Cleanup(func() {
		closeNow()
		g.Close()
		g.running.Wait()
	})
	return g
}

func (g *Gateway) guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		admitted := user == openfaas.User && password == Password
		if g.options.Token != "" {
			admitted = r.Header.Get("Authorization") == "Bearer "+g.options.Token
		}
		if !admitted {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func (g *Gateway) intercepted(call string, usual http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		intercept := g.intercepts[call]
		g.mu.Unlock()
		if intercept != nil {
			intercept(w, r, usual)
		} else {
			usual(w, r)
		}
	}
}

func (g *Gateway) exclusive(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { g.locked(func() { handler(w, r) }) }
}

// locked does work on functions whose replicas are up to date, and then starts any that it asked for.
func (g *Gateway) locked(work func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.advanceStarts()
	work()
	g.advanceStarts()
}

// Intercept replaces the answer to a call. Nil puts the usual one back.
func (g *Gateway) Intercept(call string, intercept Intercept) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.intercepts[call] = intercept
}

// Restart is the gateway's: its counters begin again, and a function has none until its next call. Replicas stay.
func (g *Gateway) Restart() {
	g.locked(func() {
		g.restarts++
		clear(g.removed)
		for _, f := range g.functions {
			f.Served, f.Failed, f.InFlight, f.Seconds = 0, 0, 0, 0
		}
	})
}

func keyOf(name, namespace string) string {
	return name + "." + cmp.Or(namespace, openfaas.DefaultNamespace)
}
