package builtin

import (
	"bufio"
	"debug/buildinfo"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/thaw/thaw"
	"github.com/thaw/thaw/internal/need"
)

// emptyCache gives the test a cache of its own, but keeps Go's, which would be slow to fill.
func emptyCache(t testing.TB) {
	settings, err := exec.Command(need.Program(t, "go"), "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	paths := strings.Split(string(settings), "\n")
	t.Setenv("GOCACHE", paths[0])
	t.Setenv("GOMODCACHE", paths[1])
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	if runtime.GOOS == "darwin" {
		t.Setenv("HOME", t.TempDir())
	}
}

func native(t testing.TB) string {
	path, err := Binary(t.Context(), runtime.GOOS, runtime.GOARCH)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBinary(t *testing.T) {
	emptyCache(t)
	t.Chdir(t.TempDir())
	for name, value := range map[string]string{"GOFLAGS": "-race -mod=vendor", "GOWORK": "/missing/go.work", "GOPROXY": "off", "GOOS": "plan9"} {
		t.Setenv(name, value)
	}
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			path, err := Binary(t.Context(), runtime.GOOS, runtime.GOARCH)
			if err == nil {
				_, err = buildinfo.ReadFile(path)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}

	t.Setenv("PATH", "")
	path := native(t)
	if _, err := Binary(t.Context(), "plan9", "amd64"); err == nil || !strings.Contains(err.Error(), "install Go") {
		t.Errorf("without go: %v", err)
	}
	t.Run("serves every function of the stack", func(t *testing.T) { testStack(t, path) })
	t.Run("stops on SIGTERM", func(t *testing.T) {
		cmd, _ := serve(t, path, "hello-world")
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); err != nil {
			t.Error(err)
		}
	})
}

func testStack(t *testing.T, path string) {
	var stack struct {
		Functions map[string]struct {
			Image       string
			Environment map[string]string
		}
	}
	if err := yaml.Unmarshal(thaw.Stack, &stack); err != nil || len(stack.Functions) != 10 {
		t.Fatalf("got %d functions, %v", len(stack.Functions), err)
	}
	for name, function := range stack.Functions {
		if function.Image != "${THAW_IMAGE:-"+Image+"}" || function.Environment["function"] != name {
			t.Errorf("%s: got %+v", name, function)
		}
		cmd, stdin := serve(t, path, name)
		stdin.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s at the end of its input: %v", name, err)
		}
	}
}

// serve starts a supervised replica and invokes it once.
func serve(t *testing.T, path, function string) (*exec.Cmd, io.Closer) {
	cmd := exec.CommandContext(t.Context(), path)
	cmd.Env = []string{"function=" + function, "supervised=true", "host=127.0.0.1", "port=0"}
	cmd.Stderr = t.Output()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.Get("http://" + strings.TrimSpace(address))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("%s: %s", function, response.Status)
	}
	return cmd, stdin
}

func TestCacheKeyFollowsSourceAndTarget(t *testing.T) {
	keys := map[string]bool{}
	for _, variant := range [][4]string{
		{"a.go", "x", "linux", "amd64"}, {"b.go", "x", "linux", "amd64"}, {"a.go", "y", "linux", "amd64"},
		{"a.go", "x", "darwin", "amd64"}, {"a.go", "x", "linux", "arm64"},
	} {
		key, err := cacheKey(fstest.MapFS{variant[0]: {Data: []byte(variant[1])}}, variant[2], variant[3])
		if err != nil || keys[key] {
			t.Errorf("%v: key %s repeats, or %v", variant, key, err)
		}
		keys[key] = true
	}
}

func TestGoVersionMatchesTheRepository(t *testing.T) {
	_, version, _ := strings.Cut(strings.TrimSpace(goMod), "\ngo ")
	for file, want := range map[string]string{
		"go.mod":               "\ngo " + version + "\n",
		"functions/Dockerfile": "golang:" + version[:strings.LastIndex(version, ".")] + "-",
	} {
		content, err := os.ReadFile(filepath.Join("..", "..", file))
		if err != nil || !strings.Contains(string(content), want) {
			t.Errorf("%s lacks %q: %v", file, want, err)
		}
	}
}

func BenchmarkCachedBinary(b *testing.B) {
	emptyCache(b)
	native(b)
	for b.Loop() {
		native(b)
	}
}
