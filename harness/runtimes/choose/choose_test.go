package choose

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/thaw/thaw/harness/runtimes/kubernetes"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
)

func wantRuntime(t *testing.T, name, want string) {
	t.Helper()
	opened, err := Open(t.Context(), name, kubernetes.Options{})
	runtimetest.Must(t, err)
	if got := opened.Info().Name; got != want {
		t.Errorf("%s opened %s, want %s", name, got, want)
	}
	runtimetest.Must(t, opened.Close(t.Context()))
}

func useEngine(t *testing.T, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("DOCKER_HOST", "tcp://"+server.Listener.Addr().String())
	t.Setenv("DOCKER_CERT_PATH", "")
}

func wantNoDocker(t *testing.T, reason string) {
	t.Helper()
	wantRuntime(t, "auto", "process")
	if _, err := Open(t.Context(), "docker", kubernetes.Options{}); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want an error that mentions %q", err, reason)
	}
}

func TestWithDocker(t *testing.T) {
	runtimetest.NeedDocker(t)
	wantRuntime(t, "auto", "docker")
	wantRuntime(t, "docker", "docker")
	wantRuntime(t, "process", "process")
}

func TestWithoutAnEngine(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	wantNoDocker(t, "no usable Docker engine")
}

func TestWithAWindowsEngine(t *testing.T) {
	useEngine(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Api-Version", "1.44")
		fmt.Fprint(w, `{"Os":"windows"}`)
	})
	wantNoDocker(t, "windows containers")
}

func TestWithAHungEngine(t *testing.T) {
	useEngine(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	wantRuntime(t, "auto", "process")
}

func TestUnknownName(t *testing.T) {
	if _, err := Open(t.Context(), "podman", kubernetes.Options{}); !errors.Is(err, ErrUnknown) || !strings.Contains(err.Error(), `"podman"`) {
		t.Errorf("got %v", err)
	}
}

func TestAutoNeverAsksACluster(t *testing.T) {
	var asked atomic.Bool
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		http.NotFound(w, r)
	}))
	defer cluster.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	runtimetest.Must(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `
current-context: production
contexts: [{name: production, context: {cluster: production}}]
clusters: [{name: production, cluster: {server: %q}}]`, cluster.URL), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))

	if wantRuntime(t, "auto", "process"); asked.Load() {
		t.Error("auto called the cluster")
	}
	_, err := Open(t.Context(), "kubernetes", kubernetes.Options{Kubeconfig: kubeconfig})
	if err == nil || !asked.Load() || !strings.Contains(err.Error(), `context "production"`) {
		t.Errorf("asked for by name, the cluster gave %v", err)
	}
}
