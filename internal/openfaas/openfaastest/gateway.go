// Package openfaastest stands in for the gateways of real installations in tests. It reproduces their
// answers from published descriptions, and runs no function.
package openfaastest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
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

// Function is the whole truth about a function, of which an edition reports a part.
type Function struct {
	openfaas.Deployment
	Replicas, Ready int
	Usage           *openfaas.Usage
	// Served and Failed count its requests.
	Served, Failed int
	// Updates counts the PUTs that it has taken.
	Updates int
	// Extra are further fields of its status.
	Extra map[string]any

	createdAt time.Time
}

// Gateway serves the API and the metrics at one URL. It is safe for concurrent use.
type Gateway struct {
	*httptest.Server
	edition Edition

	mu         sync.Mutex
	functions  map[string]*Function
	intercepts map[string]Intercept
}

// Intercept answers a call in the gateway's place. It may call usual to have the gateway do its work.
type Intercept func(w http.ResponseWriter, r *http.Request, usual http.Handler)

// The calls that can be intercepted.
const (
	Info    = "GET /system/info"
	List    = "GET /system/functions"
	Status  = "GET /system/function/{name}"
	Update  = "PUT /system/functions"
	Scale   = "POST /system/scale-function/{name}"
	Metrics = "GET /metrics"
)

// Start serves a gateway with no functions on loopback, until the test ends.
func Start(t interface{ Cleanup(func()) }, edition Edition) *Gateway {
	g := &Gateway{edition: edition, functions: map[string]*Function{}, intercepts: map[string]Intercept{}}
	mux := http.NewServeMux()
	for call, handler := range map[string]http.HandlerFunc{
		Info: g.info, List: g.list, Status: g.status, Update: g.update, Scale: g.scale, Metrics: g.metrics,
	} {
		mux.Handle(call, g.serve(call, handler))
	}
	g.Server = httptest.NewServer(mux)
	t.Cleanup(g.Close)
	return g
}

func (g *Gateway) serve(call string, handler http.HandlerFunc) http.HandlerFunc {
	usual := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		handler(w, r)
	})
	return func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		intercept := g.intercepts[call]
		g.mu.Unlock()
		switch user, password, _ := r.BasicAuth(); {
		case call != Metrics && (user != openfaas.User || password != Password):
			w.WriteHeader(http.StatusUnauthorized)
		case intercept != nil:
			intercept(w, r, usual)
		default:
			usual(w, r)
		}
	}
}

// Intercept replaces the answer to a call. Nil puts the usual one back.
func (g *Gateway) Intercept(call string, intercept Intercept) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.intercepts[call] = intercept
}

// Deploy creates or updates a function, as its user would.
func (g *Gateway) Deploy(deployment openfaas.Deployment) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f := g.functions[deployment.Service]; f != nil {
		g.redeploy(f, deployment)
		return
	}
	scaling, _ := deployment.Scaling()
	g.functions[deployment.Service] = &Function{Deployment: deployment, Replicas: scaling.Min, Ready: scaling.Min, createdAt: time.Now()}
}

// Function returns a shallow copy of a deployed function.
func (g *Gateway) Function(name string) (copied Function) {
	g.Change(name, func(f *Function) { copied = *f })
	return copied
}

// Change edits a deployed function. Replicas become ready only by this.
func (g *Gateway) Change(name string, change func(*Function)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(g.functions[name])
}

func (g *Gateway) redeploy(f *Function, deployment openfaas.Deployment) {
	f.Deployment = deployment
	f.Updates++
	if least, err := strconv.Atoi(f.Labels[openfaas.ScaleLabelPrefix+"min"]); err == nil && g.edition.Orchestration == "kubernetes" {
		f.Replicas, f.Ready = least, min(f.Ready, least)
	}
	if g.edition == Faasd {
		f.Ready, f.createdAt = 0, time.Now()
	}
}

func (g *Gateway) accept(w http.ResponseWriter) {
	if g.edition != Faasd {
		w.WriteHeader(http.StatusAccepted)
	}
}

func (g *Gateway) info(w http.ResponseWriter, _ *http.Request) {
	_ = json.NewEncoder(w).Encode(map[string]any{"provider": openfaas.Provider(g.edition)})
}

func (g *Gateway) list(w http.ResponseWriter, r *http.Request) {
	statuses := []any{}
	for _, name := range slices.Sorted(maps.Keys(g.functions)) {
		statuses = append(statuses, g.report(g.functions[name], r))
	}
	_ = json.NewEncoder(w).Encode(statuses)
}

func (g *Gateway) status(w http.ResponseWriter, r *http.Request) {
	if f := g.functions[r.PathValue("name")]; f != nil {
		_ = json.NewEncoder(w).Encode(g.report(f, r))
	} else {
		http.NotFound(w, r)
	}
}

func (g *Gateway) update(w http.ResponseWriter, r *http.Request) {
	var deployment openfaas.Deployment
	err := json.NewDecoder(r.Body).Decode(&deployment)
	_, badLimits := deployment.Limits.Parse()
	switch f := g.functions[deployment.Service]; {
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
	case f == nil:
		http.NotFound(w, r)
	case badLimits != nil && g.edition == Community: // The answer is an empty 200.
	case badLimits != nil:
		w.WriteHeader(http.StatusBadRequest)
	default:
		g.redeploy(f, deployment)
		g.accept(w)
	}
}

func (g *Gateway) scale(w http.ResponseWriter, r *http.Request) {
	var request openfaas.ScaleRequest
	err := json.NewDecoder(r.Body).Decode(&request)
	f := g.functions[r.PathValue("name")]
	switch {
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
	case f == nil && g.edition == Community:
		w.WriteHeader(http.StatusInternalServerError)
	case f == nil:
		http.NotFound(w, r)
	default:
		if most, capped := map[Edition]int{Community: 5, Faasd: 1}[g.edition]; capped {
			request.Replicas = min(max(request.Replicas, 1), most)
		}
		f.Replicas, f.Ready = request.Replicas, min(f.Ready, request.Replicas)
		g.accept(w)
	}
}

func (g *Gateway) metrics(w http.ResponseWriter, _ *http.Request) {
	for name, f := range g.functions {
		series := fmt.Sprintf("%s=%q", openfaas.FunctionLabel, name+"."+cmp.Or(f.Namespace, openfaas.DefaultNamespace))
		fmt.Fprintf(w, "%s{%s} %d\n", openfaas.MetricReplicas, series, f.Replicas)
		fmt.Fprintf(w, "%s{%s} %d\n", openfaas.MetricStarted, series, f.Served+f.Failed)
		fmt.Fprintf(w, "%s{%s,code=\"200\"} %d\n", openfaas.MetricFinished, series, f.Served)
		fmt.Fprintf(w, "%s{%s,code=\"500\"} %d\n", openfaas.MetricFinished, series, f.Failed)
	}
}
