package service

import (
	"context"
	_ "embed"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/thaw/thaw/internal/guard"
)

// healthPath is fixed by OpenFaaS's container contract, whose probes carry no token.
const healthPath = "/_/health"

//go:embed openapi.yaml
var description []byte

type endpoint func(http.ResponseWriter, *http.Request) error

// methods are a path's endpoints.
type methods map[string]endpoint

// routes must be those of openapi.yaml. No answer holds an absolute path, so they work under any prefix.
func (s *service) routes() map[string]methods {
	return map[string]methods{
		healthPath:                      {"GET": constant("text/plain; charset=utf-8", []byte("OK\n"))},
		"/openapi.yaml":                 {"GET": constant("application/yaml", description)},
		"/v1/traces":                    {"GET": page(s.Store.Traces), "POST": s.transfer(s.upload)},
		"/v1/traces/{id}":               {"GET": item(s.Store.Trace), "DELETE": deletion(s.Store.DeleteTrace)},
		"/v1/trainings":                 {"GET": page(s.Store.Trainings), "POST": s.start},
		"/v1/trainings/{id}":            {"GET": item(s.Store.Training), "DELETE": deletion(s.deleteTraining)},
		"/v1/trainings/{id}/cancel":     {"POST": item(s.cancel)},
		"/v1/trainings/{id}/iterations": {"GET": item(s.Store.Iterations)},
		"/v1/trainings/{id}/labels":     {"GET": s.transfer(withID(s.labels))},
		"/v1/trainings/{id}/policy":     {"GET": stored(s.Store.Model)},
		"/v1/trainings/{id}/metrics":    {"GET": stored(s.Store.Report)},
		"/v1/policy":                    {"GET": s.newestPolicy},
	}
}

func (s *service) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, methods := range s.routes() {
		mux.Handle(pattern, s.answer(methods.choose))
	}
	return s.answer(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if err := s.admit(w, r); err != nil {
			return err
		}
		// The mux would redirect an untidy path, to a place outside any prefix.
		if _, pattern := mux.Handler(r); pattern == "" || r.URL.Path != path.Clean(r.URL.Path) {
			return refuse(http.StatusNotFound, "no such path; /openapi.yaml describes the API")
		}
		ctx, cancel := context.WithTimeout(r.Context(), s.limits.request)
		defer cancel()
		mux.ServeHTTP(w, r.WithContext(ctx))
		return nil
	})
}

func (m methods) choose(w http.ResponseWriter, r *http.Request) error {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if chosen, ok := m[method]; ok {
		return chosen(w, r)
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	return refuse(http.StatusMethodNotAllowed, "this path takes only %s", allowed)
}

// admit needs no check for browsers where there is a token, which they never add by themselves.
func (s *service) admit(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Path == healthPath {
		return nil
	}
	if s.Token == "" {
		if err := guard.LocalProgram(r); err != nil {
			return refuse(http.StatusForbidden, "without a token, the service %v", err)
		}
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || !guard.Matches(strings.TrimSpace(token), s.Token) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="thaw"`)
		return refuse(http.StatusUnauthorized, "wrong or missing token; send the header Authorization: Bearer TOKEN")
	}
	return nil
}

// transfer lets only so many requests hold records in memory.
func (s *service) transfer(next endpoint) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !s.transfers.TryAcquire(1) {
			return refuse(http.StatusTooManyRequests, "%d uploads or downloads of labels are under way, which is the limit", s.limits.transfers)
		}
		defer s.transfers.Release(1)
		return next(w, r)
	}
}
