package openfaastest

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

// Function is the whole truth about a function, of which an edition reports a part.
type Function struct {
	openfaas.Deployment
	Replicas, Ready int
	Usage           *openfaas.Usage
	// Served and Failed count its finished requests, which took Seconds in all. InFlight have only started.
	Served, Failed, InFlight int
	Seconds                  float64
	// ColdStarts counts the calls that waited for a replica, which no metric shows.
	ColdStarts int
	// Updates counts the PUTs that it has taken, and Scales the scale requests.
	Updates, Scales int
	// Extra are further fields of its status.
	Extra map[string]any

	createdAt, calledAt time.Time
	// readyAt holds a time for each replica that is starting.
	readyAt []time.Time
}

// Deploy creates or updates a function, as its user would. It is never refused, and a new one is ready at once.
func (g *Gateway) Deploy(deployment openfaas.Deployment) {
	g.locked(func() {
		if f := g.functions[keyOf(deployment.Service, deployment.Namespace)]; f != nil {
			g.redeploy(f, deployment)
			return
		}
		f := g.add(deployment)
		f.Ready = f.Replicas
	})
}

// Function returns a shallow copy of a deployed function. Here and below, a name may be "name.namespace".
func (g *Gateway) Function(name string) (copied Function) {
	g.Change(name, func(f *Function) { copied = *f })
	return copied
}

// Change edits a deployed function.
func (g *Gateway) Change(name string, change func(*Function)) {
	g.locked(func() { change(g.functions[qualify(name)]) })
}

// Remove deletes a function. Its counters stay on the metrics page, and go on if it is deployed again.
func (g *Gateway) Remove(name string) {
	g.locked(func() { g.remove(qualify(name)) })
}

// Names lists the deployed functions in order, with the namespace unless that is the default one.
func (g *Gateway) Names() (names []string) {
	g.locked(func() { names = namesOf(g.functions) })
	return names
}

func namesOf[T any](byKey map[string]T) []string {
	names := slices.Sorted(maps.Keys(byKey))
	for i, key := range names {
		names[i] = strings.TrimSuffix(key, "."+openfaas.DefaultNamespace)
	}
	return names
}

func qualify(name string) string {
	name, namespace, _ := strings.Cut(name, ".")
	return keyOf(name, namespace)
}

func (g *Gateway) add(deployment openfaas.Deployment) *Function {
	key := keyOf(deployment.Service, deployment.Namespace)
	scaling, _ := deployment.PlatformScaling()
	f := &Function{Deployment: deployment, Replicas: scaling.Min, createdAt: time.Now(), calledAt: time.Now()}
	if g.edition == Faasd {
		f.Replicas = 1
	}
	if old := g.removed[key]; old != nil {
		f.Served, f.Failed, f.Seconds = old.Served, old.Failed, old.Seconds
		delete(g.removed, key)
	}
	g.functions[key] = f
	return f
}

func (g *Gateway) remove(key string) {
	if f := g.functions[key]; f != nil && f.Served+f.Failed+f.InFlight > 0 {
		g.removed[key] = f
	}
	delete(g.functions, key)
}

func (g *Gateway) redeploy(f *Function, deployment openfaas.Deployment) {
	f.Deployment = deployment
	f.Updates++
	if least, err := strconv.Atoi(f.Labels[openfaas.ScaleLabelPrefix+"min"]); err == nil && g.edition.Orchestration == "kubernetes" {
		f.setReplicas(least)
	}
	if g.edition == Faasd {
		f.Ready, f.createdAt = 0, time.Now()
	}
}

func (f *Function) setReplicas(replicas int) {
	f.Replicas, f.Ready = replicas, min(f.Ready, replicas)
}

// advanceStarts starts the replicas that are missing, and makes ready those whose time has come.
func (g *Gateway) advanceStarts() {
	if g.options.StartUp == 0 {
		return
	}
	now := time.Now()
	for _, f := range g.functions {
		missing := max(0, f.Replicas-f.Ready)
		f.readyAt = f.readyAt[:min(missing, len(f.readyAt))]
		for len(f.readyAt) < missing && g.pulls(f.Image) {
			f.readyAt = append(f.readyAt, now.Add(g.options.StartUp))
		}
		for len(f.readyAt) > 0 && !f.readyAt[0].After(now) {
			f.Ready, f.readyAt = f.Ready+1, f.readyAt[1:]
		}
	}
}

func (g *Gateway) pulls(image string) bool { return !slices.Contains(g.options.Unpullable, image) }
