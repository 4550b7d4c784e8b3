package openfaastest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/thaw/thaw/internal/openfaas"
)

const (
	mostFreeFunctions     = 15
	mostStandardFunctions = 500
	mostFreeReplicas      = 5
	release               = "0.0.0-stand-in"
)

func (g *Gateway) accept(w http.ResponseWriter) {
	if g.edition != Faasd {
		w.WriteHeader(http.StatusAccepted)
	}
}

// decode answers 400 if it cannot read the body.
func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	err := json.NewDecoder(r.Body).Decode(into)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

func (g *Gateway) info(w http.ResponseWriter, _ *http.Request) {
	version := map[string]string{"release": release, "sha": "0000000"}
	provider := map[string]any{"provider": g.edition.Name, "orchestration": g.edition.Orchestration, "version": version}
	_ = json.NewEncoder(w).Encode(map[string]any{"provider": provider, "version": version, "arch": "x86_64"})
}

func (g *Gateway) allNamespaces() []string {
	all := append([]string{openfaas.DefaultNamespace}, g.options.Namespaces...)
	for _, f := range g.functions {
		all = append(all, cmp.Or(f.Namespace, openfaas.DefaultNamespace))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (g *Gateway) namespaces(w http.ResponseWriter, _ *http.Request) {
	_ = json.NewEncoder(w).Encode(g.allNamespaces())
}

func (g *Gateway) checkNamespace(namespace string) error {
	if namespace != "" && !slices.Contains(g.allNamespaces(), namespace) {
		return fmt.Errorf("namespace %s is not one for functions", namespace)
	}
	return nil
}

// namespaceOf is the one that the provider reads, of a request that may name it twice.
func (g *Gateway) namespaceOf(r *http.Request, inBody string) string {
	if g.edition == Faasd {
		return inBody
	}
	return r.URL.Query().Get("namespace")
}

func (g *Gateway) list(w http.ResponseWriter, r *http.Request) {
	namespace := r.URL.Query().Get("namespace")
	if err := g.checkNamespace(namespace); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	statuses := []any{}
	for _, key := range slices.Sorted(maps.Keys(g.functions)) {
		if f := g.functions[key]; key == keyOf(f.Service, namespace) {
			statuses = append(statuses, g.report(f, r))
		}
	}
	_ = json.NewEncoder(w).Encode(statuses)
}

func (g *Gateway) status(w http.ResponseWriter, r *http.Request) {
	if f := g.functions[keyOf(r.PathValue("name"), r.URL.Query().Get("namespace"))]; f != nil {
		_ = json.NewEncoder(w).Encode(g.report(f, r))
	} else {
		http.NotFound(w, r)
	}
}

func (g *Gateway) create(w http.ResponseWriter, r *http.Request) {
	var deployment openfaas.Deployment
	if !decode(w, r, &deployment) {
		return
	}
	_, badLimits := deployment.Limits.Parse()
	invalid := errors.Join(openfaas.CheckName(deployment.Service), badLimits, g.checkNamespace(deployment.Namespace),
		g.checkLabels(deployment.Labels), g.checkImage(deployment.Image), g.checkSecrets(deployment), g.checkRoom())
	switch exists := g.functions[keyOf(deployment.Service, deployment.Namespace)] != nil; {
	case invalid != nil:
		http.Error(w, invalid.Error(), http.StatusBadRequest)
	case exists && g.edition == Faasd:
		http.Error(w, "the function exists", http.StatusBadRequest)
	case exists:
		http.Error(w, "the function exists", http.StatusInternalServerError)
	default:
		g.add(deployment)
		g.accept(w)
	}
}

func (g *Gateway) checkRoom() error {
	most := mostStandardFunctions
	if g.edition.free() {
		most = mostFreeFunctions
	}
	if len(g.functions) >= most {
		return fmt.Errorf("this edition runs at most %d functions", most)
	}
	return nil
}

func (g *Gateway) checkLabels(labels map[string]string) error {
	if g.edition != Community {
		return nil
	}
	for key, value := range labels {
		count, _ := strconv.Atoi(value)
		refused := map[string]bool{
			"zero": value == "true", "zero-duration": true, "type": true, "target": true,
			"min": count > mostFreeReplicas, "max": count > mostFreeReplicas,
		}
		for name, is := range refused {
			if is && key == openfaas.ScaleLabelPrefix+name {
				return fmt.Errorf("%s=%s is not available in this edition", key, value)
			}
		}
	}
	return nil
}

// checkImage lets Standard accept an image that it cannot pull, whose replicas then never become ready.
func (g *Gateway) checkImage(image string) error {
	if image == "" || (g.edition.free() && !g.pulls(image)) {
		return fmt.Errorf("image %q cannot be pulled", image)
	}
	return nil
}

func (g *Gateway) update(w http.ResponseWriter, r *http.Request) {
	var deployment openfaas.Deployment
	if !decode(w, r, &deployment) {
		return
	}
	_, badLimits := deployment.Limits.Parse()
	failed := errors.Join(badLimits, g.checkImage(deployment.Image))
	switch f := g.functions[keyOf(deployment.Service, deployment.Namespace)]; {
	case f == nil:
		http.NotFound(w, r)
	case failed != nil && g.edition == Community: // The answer is an empty 200.
	case failed != nil || g.checkLabels(deployment.Labels) != nil:
		w.WriteHeader(http.StatusBadRequest)
	default:
		g.redeploy(f, deployment)
		g.accept(w)
	}
}

func (g *Gateway) delete(w http.ResponseWriter, r *http.Request) {
	var request openfaas.RemoveRequest
	if !decode(w, r, &request) {
		return
	}
	key := keyOf(request.FunctionName, g.namespaceOf(r, request.Namespace))
	if g.functions[key] == nil {
		http.NotFound(w, r)
		return
	}
	g.remove(key)
	g.accept(w)
}

func (g *Gateway) scale(w http.ResponseWriter, r *http.Request) {
	var request openfaas.ScaleRequest
	if !decode(w, r, &request) {
		return
	}
	name := r.PathValue("name")
	if g.edition == Faasd {
		name = request.ServiceName
	}
	switch f := g.functions[keyOf(name, g.namespaceOf(r, request.Namespace))]; {
	case f == nil && g.edition == Community:
		w.WriteHeader(http.StatusInternalServerError)
	case f == nil:
		http.NotFound(w, r)
	case request.Replicas == 0 && g.edition == Faasd:
		http.Error(w, "replicas must be above 0 in this edition", http.StatusBadRequest)
	default:
		if most, capped := map[Edition]int{Community: mostFreeReplicas, Faasd: 1}[g.edition]; capped {
			request.Replicas = min(max(request.Replicas, 1), most)
		}
		f.setReplicas(request.Replicas)
		f.Scales++
		g.accept(w)
	}
}
