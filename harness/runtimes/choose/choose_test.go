package choose

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/runtimes/runtimetest"
)

func wantRuntime(t *testing.T, name, want string) {
	t.Helper()
	opened, err := Open(t.Context(), name)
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
	if _, err := Open(t.Context(), "docker"); err == nil || !strings.Contains(err.Error(), reason) {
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
	if _, err := Open(t.Context(), "podman"); !errors.Is(err, ErrUnknown) || !strings.Contains(err.Error(), `"podman"`) {
		t.Errorf("got %v", err)
	}
}
