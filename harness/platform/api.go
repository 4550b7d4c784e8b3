package platform

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"

	"github.com/thaw/thaw/internal/openfaas"
)

// maxSystemBody leaves room for a secret of 1 MiB, which faas-cli sends both as text and in base64.
const maxSystemBody = 8 << 20

func (p *Platform) systemRoutes() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range map[string]endpoint{
		"GET /system/functions":              query(p.list),
		"POST /system/functions":             command(http.StatusAccepted, p.withRevision(p.deploy)),
		"PUT /system/functions":              command(http.StatusAccepted, p.withRevision(p.update)),
		"DELETE /system/functions":           command(http.StatusAccepted, p.removeNamed),
		"GET /system/function/{name}":        query(p.status),
		"POST /system/scale-function/{name}": command(http.StatusAccepted, p.scale),
		"POST /system/alert":                 command(http.StatusOK, p.alert),
		"GET /system/secrets":                query(p.listSecrets),
		"POST /system/secrets":               command(http.StatusAccepted, p.storeSecret),
		"PUT /system/secrets":                command(http.StatusAccepted, p.storeSecret),
		"DELETE /system/secrets":             command(http.StatusAccepted, p.removeSecret),
		"GET /system/namespaces":             query(namespaces),
		"GET /system/info":                   query(p.info),
	} {
		mux.Handle(pattern, handler)
	}
	return mux
}

type endpoint func(http.ResponseWriter, *http.Request) error

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := checkNamespace(r.URL.Query().Get("namespace"))
	if err == nil {
		err = e(w, r)
	}
	if err != nil {
		writeError(w, err)
	}
}

// query is an endpoint that answers in JSON.
func query(answer func(*http.Request) (any, error)) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		value, err := answer(r)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(value)
	}
}

// command is an endpoint that takes JSON and answers with a status alone. It ignores unknown fields,
// which newer clients send.
func command[Body any](success int, run func(*http.Request, Body) error) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSystemBody))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d MiB", maxSystemBody>>20)
		}
		var body Body
		if err == nil {
			err = json.Unmarshal(text, &body)
		}
		if err != nil {
			return invalid(fmt.Errorf("the body is not the JSON that this call takes: %w", err))
		}
		if err := run(r, body); err != nil {
			return err
		}
		w.WriteHeader(success)
		return nil
	}
}

func checkNamespace(namespace string) error {
	if namespace != "" && namespace != openfaas.DefaultNamespace {
		return refuse(http.StatusBadRequest, "namespace %q does not exist: the only one is %s", namespace, openfaas.DefaultNamespace)
	}
	return nil
}

// bareName drops the default namespace from NAME.NAMESPACE. A name in any other then matches no function.
func bareName(name string) string { return strings.TrimSuffix(name, "."+openfaas.DefaultNamespace) }

func namespaces(*http.Request) (any, error) { return []string{openfaas.DefaultNamespace}, nil }

func (p *Platform) info(*http.Request) (any, error) {
	version := map[string]string{"release": p.config.Version, "sha": ""}
	return map[string]any{
		"provider": map[string]any{"provider": "thaw", "orchestration": p.config.Runtime.Info().Name, "version": version},
		"version":  version,
		"arch":     runtime.GOARCH,
	}, nil
}

func (p *Platform) list(*http.Request) (any, error) {
	p.mu.Lock()
	now := p.config.Now()
	statuses := make([]openfaas.Status, 0, len(p.functions))
	for _, f := range p.functions {
		statuses = append(statuses, f.status(now))
	}
	p.mu.Unlock()
	slices.SortFunc(statuses, func(a, b openfaas.Status) int { return cmp.Compare(a.Name, b.Name) })
	return statuses, nil
}

// withFunction calls use while holding the mutex.
func (p *Platform) withFunction(name string, use func(*function)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.functions[bareName(name)]
	if f == nil {
		return noSuchFunction(name)
	}
	use(f)
	return nil
}

func (p *Platform) status(r *http.Request) (any, error) {
	var status openfaas.Status
	err := p.withFunction(r.PathValue("name"), func(f *function) { status = f.status(p.config.Now()) })
	return status, err
}

func (p *Platform) withRevision(apply func(context.Context, *revision) error) func(*http.Request, openfaas.Deployment) error {
	return func(r *http.Request, deployment openfaas.Deployment) error {
		revision, err := p.newRevision(deployment)
		if err != nil {
			return err
		}
		return apply(r.Context(), revision)
	}
}

func (p *Platform) removeNamed(r *http.Request, body openfaas.RemoveRequest) error {
	if body.FunctionName == "" {
		return refuse(http.StatusBadRequest, "functionName is required")
	}
	if err := checkNamespace(body.Namespace); err != nil {
		return err
	}
	return p.exclusively(r.Context(), bareName(body.FunctionName), func(_ context.Context, f *function) error {
		if f == nil {
			return noSuchFunction(body.FunctionName)
		}
		defer p.config.Log.Info("removed", "function", f.name)
		return p.remove(f)
	})
}

// scaleRequest tells a missing count from zero, so that a misspelt field does not stop a function.
type scaleRequest struct {
	openfaas.ScaleRequest
	Replicas *int `json:"replicas"`
}

func (p *Platform) scale(r *http.Request, body scaleRequest) error {
	name := r.PathValue("name")
	if body.ServiceName != "" && bareName(body.ServiceName) != bareName(name) {
		return refuse(http.StatusBadRequest, "serviceName is %q, but the path names %q", body.ServiceName, name)
	}
	if body.Replicas == nil || *body.Replicas < 0 || *body.Replicas > openfaas.MaxReplicas {
		return refuse(http.StatusBadRequest, "replicas is required, and must be from 0 to %d", openfaas.MaxReplicas)
	}
	if err := checkNamespace(body.Namespace); err != nil {
		return err
	}
	return p.withFunction(name, func(f *function) { f.scale(*body.Replicas) })
}
