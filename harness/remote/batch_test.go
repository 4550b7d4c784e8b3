package remote

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/installation"
	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

func function(name string) openfaas.Deployment {
	return openfaas.Deployment{Service: name, Settings: openfaas.Settings{Image: "example.test/shop:1"}}
}

func onEachEdition(t *testing.T, test func(t *testing.T, g *openfaastest.Gateway, b *Batch)) {
	for _, edition := range []openfaastest.Edition{openfaastest.Community, openfaastest.Standard, openfaastest.Faasd} {
		t.Run(edition.Name, func(t *testing.T) {
			t.Parallel()
			g := openfaastest.Start(t, edition)
			client, _ := openfaas.NewClient(g.URL, openfaastest.Password)
			visit, err := Begin(t.Context(), &installation.Installation{URL: g.URL, Gateway: client}, "")
			if err != nil {
				t.Fatal(err)
			}
			test(t, g, visit.NewBatch())
		})
	}
}

func closeLeaving(ctx context.Context, t *testing.T, g *openfaastest.Gateway, b *Batch, names ...string) {
	t.Helper()
	if err := b.Close(ctx); err != nil || !slices.Equal(g.Names(), names) {
		t.Errorf("want %v left, got %v and %v", names, g.Names(), err)
	}
	for _, name := range names {
		if f := g.Function(name); f.Updates+f.Scales > 0 || f.Labels[openfaas.RunLabel] != "" {
			t.Errorf("someone else's function became %+v", f)
		}
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := (&Visit{ID: "abcdefgh", batches: rapid.IntRange(0, 2000).Draw(t, "earlier")}).NewBatch()
		stem, taken := strings.Repeat("a", rapid.IntRange(1, 58).Draw(t, "stem")), map[string]bool{}
		for _, ending := range rapid.SliceOfDistinct(rapid.StringMatching(`[-a01]{0,4}[a01]`), rapid.ID).Draw(t, "endings") {
			name := b.nameFor(stem + ending)
			if err := openfaas.CheckName(name); err != nil || taken[name] {
				t.Fatalf("got %s again, or %v", name, err)
			}
			taken[name], b.copies = true, append(b.copies, &Copy{})
		}
	})
}

func TestANameThatIsTakenIsLeftAlone(t *testing.T) {
	onEachEdition(t, func(t *testing.T, g *openfaastest.Gateway, b *Batch) {
		before, during := b.prefix+"before", b.prefix+"during"
		g.Deploy(function(before))
		g.Intercept(openfaastest.Create, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
			g.Deploy(function(during))
			usual.ServeHTTP(w, r)
		})
		for _, name := range []string{"before", "during"} {
			if _, err := b.Deploy(t.Context(), function(name)); err == nil || !strings.Contains(err.Error(), "left alone") {
				t.Errorf("%s: got %v", name, err)
			}
		}
		closeLeaving(t.Context(), t, g, b, before, during)
	})
}

func TestAFunctionThatSomeoneHasReplacedIsNotRemoved(t *testing.T) {
	onEachEdition(t, func(t *testing.T, g *openfaastest.Gateway, b *Batch) {
		c, err := b.Deploy(t.Context(), function("shop"))
		if err != nil {
			t.Fatal(err)
		}
		g.Remove(c.Name)
		g.Deploy(function(c.Name))
		closeLeaving(t.Context(), t, g, b, c.Name)
	})
}

func TestLostAnswersAndPassingFailuresLeaveNothing(t *testing.T) {
	onEachEdition(t, func(t *testing.T, g *openfaastest.Gateway, b *Batch) {
		for _, call := range []string{openfaastest.Create, openfaastest.Delete} {
			var tries atomic.Int64
			g.Intercept(call, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
				if tries.Add(1) == 1 {
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				usual.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			})
		}
		if _, err := b.Deploy(t.Context(), function("shop")); err != nil || len(g.Names()) != 1 {
			t.Errorf("got %v and %v", g.Names(), err)
		}
		closeLeaving(t.Context(), t, g, b)
	})
}

func TestAProxysNotFoundIsNotTakenForARemoval(t *testing.T) {
	onEachEdition(t, func(t *testing.T, g *openfaastest.Gateway, b *Batch) {
		if _, err := b.Deploy(t.Context(), function("shop")); err != nil {
			t.Fatal(err)
		}
		var calls atomic.Int64
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) <= 3 {
				http.NotFound(w, r)
			} else {
				g.Config.Handler.ServeHTTP(w, r)
			}
		}))
		defer proxy.Close()
		b.Gateway, _ = openfaas.NewClient(proxy.URL, openfaastest.Password)
		closeLeaving(t.Context(), t, g, b)
	})
}

func TestADeployThatIsInterruptedIsStillRemoved(t *testing.T) {
	onEachEdition(t, func(t *testing.T, g *openfaastest.Gateway, b *Batch) {
		ctx, interrupt := context.WithCancel(t.Context())
		g.Intercept(openfaastest.Create, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
			interrupt()
			clock.Sleep(t.Context(), pause)
			usual.ServeHTTP(w, r)
		})
		if _, err := b.Deploy(ctx, function("shop")); err == nil || len(g.Names()) != 1 {
			t.Errorf("got %v and %v", g.Names(), err)
		}
		closeLeaving(ctx, t, g, b)
	})
}

func TestADeployThatMayYetLandIsReported(t *testing.T) {
	onEachEdition(t, func(t *testing.T, g *openfaastest.Gateway, b *Batch) {
		ctx, interrupt := context.WithCancel(t.Context())
		g.Intercept(openfaastest.Create, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			interrupt()
			w.WriteHeader(http.StatusGatewayTimeout)
		})
		_, failed := b.Deploy(ctx, function("shop"))
		if err := b.Close(ctx); failed == nil || err == nil || !strings.Contains(err.Error(), "faas-cli remove") {
			t.Errorf("got %v and %v", failed, err)
		}
	})
}

func TestTheRemovalCommandRemovesJustTheRunsFunctions(t *testing.T) {
	if _, err := exec.LookPath("faas-cli"); err != nil {
		need.Optional(t, "faas-cli")
	}
	onEachEdition(t, func(t *testing.T, g *openfaastest.Gateway, b *Batch) {
		g.Deploy(function("shop"))
		for _, name := range []string{"shop", "search"} {
			if _, err := b.Deploy(t.Context(), function(name)); err != nil {
				t.Fatal(err)
			}
		}
		// The second time nothing is left, and the stack that names the originals is at hand.
		removal := RemovalCommand(g.URL, "", b.ID)
		shell := exec.CommandContext(t.Context(), "sh", "-c", `faas-cli login --gateway "$1" --password-stdin && `+removal+" && "+removal, "sh", g.URL)
		shell.Dir = t.TempDir()
		stack := "provider: {name: openfaas}\nfunctions: {shop: {image: example.test/shop:1}}\n"
		if err := os.WriteFile(filepath.Join(shell.Dir, "stack.yml"), []byte(stack), 0o600); err != nil {
			t.Fatal(err)
		}
		shell.Stdin, shell.Env = strings.NewReader(openfaastest.Password), append(shell.Environ(), "OPENFAAS_CONFIG="+t.TempDir())
		if output, err := shell.CombinedOutput(); err != nil || !slices.Equal(g.Names(), []string{"shop"}) {
			t.Errorf("got %v and %v\n%s", g.Names(), err, output)
		}
	})
}
