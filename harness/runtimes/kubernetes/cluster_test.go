package kubernetes

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// refusingCluster returns a kubeconfig whose server lets its user do nothing in any namespace.
func refusingCluster(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !strings.Contains(r.URL.Path, "/namespaces/") {
			fmt.Fprint(w, "{}")
			return
		}
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 403, "message": "no right to %s"}`, r.URL.Path)
	}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(path, fmt.Appendf(nil, `
current-context: work
contexts:
  - {name: work, context: {cluster: one, namespace: team}}
  - {name: play, context: {cluster: one}}
clusters: [{name: one, cluster: {server: "http://me:s3cret@%s"}}]`, server.Listener.Addr()), 0o600))
	return path
}

func TestNamesWhereItIsAboutToWork(t *testing.T) {
	kubeconfig := refusingCluster(t)
	for _, test := range []struct {
		Options
		context, namespace string
	}{
		{Options{}, "work", "team"},
		{Options{Context: "play"}, "play", "default"},
		{Options{Namespace: "mine"}, "work", "mine"},
	} {
		var notices strings.Builder
		test.Kubeconfig, test.Notices = kubeconfig, &notices
		_, err := Open(t.Context(), test.Options)
		place := fmt.Sprintf("namespace %q of Kubernetes context %q", test.namespace, test.context)
		wantError(t, err, place, "no right to", "/namespaces/"+test.namespace+"/")
		if !strings.Contains(notices.String(), place) || strings.Contains(notices.String(), "s3cret") {
			t.Errorf("want %s and no password in %q", place, &notices)
		}
	}
}

func TestBadOptions(t *testing.T) {
	kubeconfig, empty := refusingCluster(t), filepath.Join(t.TempDir(), "empty")
	must(t, os.WriteFile(empty, nil, 0o600))
	// Tests may themselves run in a pod.
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for phrase, options := range map[string]Options{
		"no cluster is configured": {Kubeconfig: empty},
		"no such file":             {Kubeconfig: empty + "-not"},
		`"staging"`:                {Kubeconfig: kubeconfig, Context: "staging"},
		`"../other"`:               {Kubeconfig: kubeconfig, Namespace: "../other"},
	} {
		_, err := Open(t.Context(), options)
		if wantError(t, err, phrase); !errors.Is(err, ErrKubeconfig) {
			t.Errorf("%v is not marked as the kubeconfig's", err)
		}
	}
	wantError(t, Options{Route: "proxy"}.Check(), `"proxy"`, PortForward)
}
