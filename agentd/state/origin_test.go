package state

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

// installed has functions that were all created at one second.
func installed(url string, second int64, names ...string) Origin {
	var functions []openfaas.Status
	for _, name := range names {
		functions = append(functions, openfaas.Status{Name: name, CreatedAt: time.Unix(second, 0)})
	}
	return OriginOf(url, functions)
}

func TestAFolderSaysWhenItServesAnotherGateway(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		origin       Origin
		moved, other int
	}{
		{installed("http://a", 1, "f", "g"), 0, 0},
		{installed("http://a", 1, "g", "h"), 0, 0},
		{installed("http://a", 1), 0, 0},
		{installed("https://b", 1, "h"), 1, 0},
		{installed("https://b", 2, "h"), 0, 1},
		{installed("https://b", 2, "h"), 0, 0},
		{installed("http://c", 3, "h"), 0, 1},
	} {
		store := open(t, dir)
		store.Attach(c.origin)
		store.logged(t, "new URL", c.moved)
		store.logged(t, "another gateway", c.other)
		must(t, store.Close())
	}
}

func TestTheDefaultFolderFollowsItsGatewayAndNoOther(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	start := func(origin Origin) (*opened, error) {
		folder, err := DefaultFolder(origin.URL)
		must(t, err)
		if err := Follow(folder, origin); err != nil {
			return nil, err
		}
		store := open(t, folder)
		store.Attach(origin)
		return store, nil
	}
	first, err := start(installed("http://127.0.0.1:8080", 1, "f", "g", "h"))
	must(t, err)
	first.Save("f", lesson("learned"))
	moved := installed("https://faas.example/prefix", 1, "f", "g", "new")
	if _, err := start(moved); !errors.Is(err, ErrInUse) {
		t.Errorf("a second agentd on the same installation got %v", err)
	}
	must(t, first.Close())

	for _, c := range []struct {
		origin Origin
		want   string
	}{{installed("http://127.0.0.1:8081", 2, "f", "g", "h"), ""}, {installed("http://empty", 1), ""}, {moved, "learned"}} {
		store, err := start(c.origin)
		must(t, err)
		store.holds(t, "f", c.want)
		must(t, store.Close())
	}
}

func TestTheDefaultFolderIsUnderHomeUnlessXDGNamesAPlace(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_STATE_HOME", "relative")
	if folder, err := DefaultFolder("https://FaaS.example/"); err != nil || folder != filepath.Join(home, ".local/state/thaw/faas.example") {
		t.Errorf("got %s, %v", folder, err)
	}
	must(t, os.Unsetenv("HOME"))
	if folder, err := DefaultFolder("https://faas.example"); err == nil {
		t.Errorf("got %s with no home", folder)
	}
}
