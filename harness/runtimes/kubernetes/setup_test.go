package kubernetes

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/kubernetes/clustertest"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
)

const (
	manifests = "../../../deploy/kubernetes/"
	// unresizable names a function whose pods' resizes are not found, as on a cluster that is too old for them.
	unresizable = "unresizable"
)

var must = runtimetest.Must

func TestMain(m *testing.M) {
	// These tests mostly wait for the cluster, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
}

// site is a namespace with the evaluation Job's account and rights, which runtimes under test act with.
type site struct {
	*clustertest.Namespace
	// used holds each right that they have needed, such as "patch deployments/scale".
	used sync.Map
}

func newSite(t *testing.T) *site {
	s := &site{Namespace: clustertest.NewNamespace(t)}
	s.Kubectl("apply", "--filename", manifests+"eval/rbac.yaml")
	s.awaitRight(t, "create", "pods")
	return s
}

// awaitRight is needed since the API server learns of a new binding through a watch of its own.
func (s *site) awaitRight(t *testing.T, right ...string) {
	clustertest.Await(t, "the account may "+strings.Join(right, " "), func() bool {
		return s.Command(append([]string{"auth", "can-i", "--as", s.account()}, right...)...).Run() == nil
	})
}

// allowUsage adds the right that the Job has only on request.
func (s *site) allowUsage(t *testing.T) {
	rights := s.Kubectl("create", "--dry-run=client", "--output=json", "--filename", manifests+"eval-with-usage/rbac.yaml")
	s.Apply(strings.NewReplacer(`"thaw-eval-usage"`, `"`+s.Name+`"`, `"namespace": "thaw-eval"`, `"namespace": "`+s.Name+`"`, "}\n{", "}\n---\n{").Replace(rights))
	t.Cleanup(func() { s.Kubectl("delete", "clusterrole,clusterrolebinding", s.Name) })
	s.awaitRight(t, "get", "nodes", "--subresource=proxy")
}

func (s *site) account() string { return "system:serviceaccount:" + s.Name + ":thaw-eval" }

// note records the right that a request needs, and passes it on.
func (s *site) note(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		_, path, inNamespace := strings.Cut(r.URL.Path, "/namespaces/"+s.Name+"/")
		if !inNamespace {
			path = strings.TrimPrefix(r.URL.Path, "/api/v1/")
		}
		parts := strings.Split(path, "/")
		verb := map[string]string{"GET": "get", "POST": "create", "PATCH": "patch", "DELETE": "delete", "PUT": "update"}[r.Method]
		if r.URL.Query().Get("watch") == "true" {
			verb = "watch"
		} else if verb == "get" && len(parts) == 1 {
			verb = "list"
		}
		if len(parts) > 2 {
			parts[0] += "/" + parts[2]
		}
		if parts[0] == "pods/resize" && strings.HasPrefix(parts[1], unresizable) {
			return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
		}
		s.used.Store(verb+" "+parts[0], true)
		return next.RoundTrip(r)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// fixture is an open runtime, and the means to look behind it.
type fixture struct {
	*runtime
	site *site
	t    *testing.T
}

// open acts as the Job does, unless the route is PortForward, which the Job has no right to.
func (s *site) open(t *testing.T, route string) *fixture {
	t.Helper()
	options := Options{Kubeconfig: clustertest.Kubeconfig(t), Namespace: s.Name, Image: clustertest.FunctionsImage(t), Route: route}
	c, err := findCluster(options)
	must(t, err)
	if route == Direct {
		c.config.Impersonate.UserName = s.account()
		c.config.Wrap(s.note)
	}
	r, err := open(t.Context(), c, options)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close(t.Context())) })
	return &fixture{runtime: r, site: s, t: t}
}

func (f *fixture) deploy(spec runtimes.Spec) *runtimetest.Deployment {
	f.t.Helper()
	return runtimetest.Deploy(f.t, f.runtime, spec)
}

// list gives a JSONPath of each of this run's objects of some kinds.
func (f *fixture) list(kinds, path string) []string {
	f.t.Helper()
	return strings.Fields(f.site.Kubectl("get", kinds, "--selector", f.selector(), "--output=jsonpath={.items[*]"+path+"}"))
}

func (f *fixture) subject() runtimetest.Subject {
	return runtimetest.Subject{
		Runtime: f.runtime, Crashing: runtimetest.Crashing(), MissingImage: missingImage(f.t),
		Kill:      func(replica string) { f.site.Kubectl("delete", "pod", replica, "--force", "--grace-period=0") },
		Leftovers: func() int { return len(f.list("pods", ".metadata.name")) },
	}
}

// missingImage is in a registry that has none.
func missingImage(t *testing.T) string {
	registry := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(registry.Close)
	return registry.Listener.Addr().String() + "/missing:1"
}

// probe is the spec of a user's image that tells what it sees.
func probe(t *testing.T) runtimes.Spec {
	return runtimes.Spec{Name: "probe", Image: clustertest.Image(t, "../runtimetest/testdata/probe", "")}
}

func wantAnswer(t *testing.T, ready runtimetest.Event, path, want string) {
	t.Helper()
	if _, got, err := runtimetest.Get(ready.Address, path); err != nil || got != want {
		t.Errorf("%s answered %q (%v), want %q", path, got, err, want)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error that mentions %q", err, phrase)
		}
	}
}
