package state

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/agentd/shadow"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

var must = testkit.Must

// opened is a store and its log.
type opened struct {
	*Store
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *opened) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *opened) logged(t failer, text string, times int) {
	t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if strings.Count(o.text.String(), text) != times {
		t.Fatalf("want %q %d times in:\n%s", text, times, &o.text)
	}
}

func (o *opened) holds(t failer, function, want string) {
	t.Helper()
	if saved, found := o.Load(function); found != (want != "") || string(saved.Scaler) != want {
		t.Fatalf("%q holds %.40q (found: %t), want %.40q", function, saved.Scaler, found, want)
	}
}

func openFor(t failer, dir, policy string) *opened {
	t.Helper()
	o := &opened{}
	var err error
	o.Store, err = Open(dir, policy, slog.New(slog.NewTextHandler(o, nil)))
	must(t, err)
	return o
}

func open(t failer, dir string) *opened {
	t.Helper()
	return openFor(t, dir, "thaw")
}

func lesson(text string) loop.Saved {
	return loop.Saved{Learned: control.Learned{Scaler: []byte(text)}}
}

func encoded(t failer, text string) []byte {
	content, err := encode(gzip.NewWriter(nil), record{"f", lesson(text)})
	must(t, err)
	return content
}

// files gives the content of those that match a pattern under dir.
func files(t failer, dir, pattern string) (contents []string) {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(t, err)
		contents = append(contents, string(content))
	}
	return contents
}

var awkwardNames = []string{
	"f", "F", "f.state", "", ".", "..", "../f", "/etc/f", "a/b", "a_b", ".f.state1", "nul\x00", "é", "\xff",
	strings.Repeat("n", 300), strings.Repeat("n", 301),
}

func TestActsAsAMapAcrossRestarts(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		outer := t.TempDir()
		dir, want := filepath.Join(outer, "state"), map[string]string{}
		store := open(rt, dir)
		for range rapid.IntRange(0, 12).Draw(rt, "steps") {
			switch name := rapid.SampledFrom(awkwardNames).Draw(rt, "name"); rapid.IntRange(0, 7).Draw(rt, "action") {
			case 0:
				must(rt, store.Close())
				store = open(rt, dir)
			case 1:
				store.Reject(name, errors.New("no use"))
				delete(want, name)
			default:
				want[name] = rapid.StringN(1, 20, -1).Draw(rt, "value")
				store.Save(name, lesson(want[name]))
			}
			for _, name := range awkwardNames {
				store.holds(rt, name, want[name])
			}
		}
		must(rt, store.Close())
		must(rt, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if info, err := entry.Info(); err != nil || info.Mode().Perm()&0o077 != 0 {
				return fmt.Errorf("%s is not private", path)
			}
			return nil
		}))
		if beside, _ := os.ReadDir(outer); len(beside) != 1 || len(files(rt, dir, "thaw/*.state")) != len(want) {
			rt.Fatalf("files are not where they belong: %v", beside)
		}
	})
}

func TestEachPolicyKeepsItsOwn(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"thaw", "histogram", "../mine"} {
		store := openFor(t, dir, name)
		store.holds(t, "f", "")
		store.Save("f", lesson(name))
		must(t, store.Close())
	}
	store := open(t, dir)
	defer store.Close()
	store.holds(t, "f", "thaw")
}

func TestSaveDoesNotWaitForTheDiskAndOnlyTheLatestIsWritten(t *testing.T) {
	store := open(t, t.TempDir())
	store.disk.Lock()
	for i := range 1000 {
		store.Save("f", lesson(fmt.Sprint(i)))
	}
	store.holds(t, "f", "999")
	store.disk.Unlock()
	must(t, store.Close())
	if health := store.Health(); health.Writes != 1 || health.Pending != 0 || health.SavedAt.IsZero() {
		t.Errorf("got %+v", health)
	}
}

func TestASecondIsRefusedAndTemporaryFilesAreCleared(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	leftovers, theirs := []string{"thaw/.f.state123", ".gateway.json45"}, []string{".profile", "thaw/notes"}
	for _, name := range append(leftovers, theirs...) {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	if _, err := Open(dir, "histogram", first.log); !errors.Is(err, ErrInUse) || len(files(t, dir, leftovers[1])) != 1 {
		t.Fatalf("got %v", err)
	}
	must(t, first.Close())
	must(t, open(t, dir).Close())
	for i := range leftovers {
		if len(files(t, dir, leftovers[i])) != 0 || len(files(t, dir, theirs[i])) != 1 {
			t.Errorf("%s should have gone, and %s stayed", leftovers[i], theirs[i])
		}
	}
}

func TestAnyDamageIsFound(t *testing.T) {
	whole := encoded(t, "learned")
	for i := range whole {
		damaged := [][]byte{whole[:i], append(bytes.Clone(whole), whole[i])}
		for bit := range 8 {
			flipped := bytes.Clone(whole)
			flipped[i] ^= 1 << bit
			damaged = append(damaged, flipped)
		}
		for _, content := range damaged {
			if _, err := decode(content); !errors.Is(err, errDamaged) {
				t.Fatalf("%q gave %v", content, err)
			}
		}
	}
}

func TestUnusableFilesAreSetAsideAndNoneIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	must(t, os.WriteFile(store.path("f"), []byte("damaged"), 0o600))
	store.holds(t, "f", "")
	must(t, os.WriteFile(store.path("f"), encoded(t, "rejected"), 0o600))
	store.holds(t, "f", "rejected")
	store.Reject("f", errors.New("no use"))
	must(t, os.WriteFile(store.path("f"), []byte("damaged since"), 0o600))
	store.Save("f", lesson("new"))
	must(t, store.Close())

	store.holds(t, "f", "new")
	store.logged(t, "set aside", 3)
	aside := map[string]bool{}
	for _, content := range files(t, dir, "thaw/f.state.aside-*") {
		aside[content] = true
	}
	if diff := cmp.Diff(map[string]bool{"damaged": true, "damaged since": true, string(encoded(t, "rejected")): true}, aside); diff != "" {
		t.Error(diff)
	}
}

func TestANewerOrUnreadableFileIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		store := open(t, dir)
		newer := string(prefix([]byte("2\nanything"))) + "2\nanything"
		must(t, os.WriteFile(store.path("newer"), []byte(newer), 0o600))
		must(t, os.WriteFile(store.path("newer-unloaded"), []byte(newer), 0o600))
		// Root can read any file, but not a link to itself.
		must(t, os.Symlink(store.path("unreadable"), store.path("unreadable")))
		store.holds(t, "newer", "")
		store.holds(t, "unreadable", "")
		must(t, os.Remove(store.path("unreadable")))
		must(t, os.WriteFile(store.path("unreadable"), encoded(t, "months of learning"), 0o600))
		for range 3 {
			for _, name := range []string{"newer", "newer-unloaded", "unreadable", "other"} {
				store.Save(name, lesson("fresh"))
			}
			synctest.Wait()
		}
		want := []string{newer, newer, "", string(encoded(t, "months of learning"))}
		got := files(t, dir, "thaw/*")
		if got[2] = ""; !cmp.Equal(got, want) || store.Health().LeftAlone != 3 || store.Health().Problem != "" {
			t.Errorf("got %q, %+v", got, store.Health())
		}
		store.logged(t, "left as it is", 3)

		must(t, os.Remove(store.path("newer")))
		store.Save("newer", lesson("once it was moved"))
		must(t, store.Close())
		if store.Health().LeftAlone != 2 {
			t.Errorf("got %+v", store.Health())
		}
		store.holds(t, "newer", "once it was moved")
	})
}

func TestPrunesOnlyWhatStaysUnsavedWhileSavingWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		store := open(t, dir)
		defer store.Close()
		ages := map[string]int{"thaw/gone.state": 400, "thaw/live.state": 400, "thaw/lately.state": 1, "thaw/x.state.aside-1": 400, "other/f.state": 400}
		must(t, os.Mkdir(filepath.Join(dir, "other"), 0o700))
		age := func(name string, days int) {
			must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-time.Duration(days)*durations.Day)))
		}
		for name, days := range ages {
			must(t, os.WriteFile(filepath.Join(dir, name), encoded(t, "old"), 0o600))
			age(name, days)
		}
		saveAfter := func(wait time.Duration, name string, wantFiles int) {
			t.Helper()
			time.Sleep(wait)
			store.Save(name, lesson("new"))
			synctest.Wait()
			if got := len(files(t, dir, "*/*.state*")); got != wantFiles {
				t.Fatalf("%d files, want %d", got, wantFiles)
			}
		}
		for range 5 {
			saveAfter(time.Hour, "busy", 6)
		}
		saveAfter(20*durations.Day, "busy", 6)
		saveAfter(23*time.Hour, "live", 6)
		saveAfter(time.Hour, "busy", 5)
		store.holds(t, "gone", "")
		store.holds(t, "live", "new")
		store.holds(t, "lately", "old")
	})
}

// The folder was written by format 1. It must open in every later release, and never be regenerated.
func TestOpensFormat1(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	must(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	if got := readOrigin(dir); !cmp.Equal(got, Origin{1, "http://127.0.0.1:8080", []string{"2024-03-01T00:00:00Z timer.openfaas-fn"}}) {
		t.Errorf("got %+v", got)
	}
	for _, name := range []string{"thaw", "histogram"} {
		store := openFor(t, dir, name)
		saved, found := store.Load("timer")
		must(t, store.Close())
		spec, err := policy.ParseSpec(name, catalog.With())
		must(t, err)
		function, _ := control.Describe("timer", openfaas.Settings{}, control.DefaultSlots)
		controller := control.NewGroup(spec.New(), 0).Controller(function)
		fresh, _ := controller.Learned()
		must(t, controller.Restore(saved.Learned))
		if restored, _ := controller.Learned(); !found || cmp.Equal(restored, fresh) {
			t.Errorf("%s has learned nothing", name)
		}
	}

	store := openFor(t, dir, "q-resources")
	defer store.Close()
	got, _ := store.Load("Shop/1.staging")
	want := loop.Saved{
		Learned: control.Learned{Scaler: []byte{0, 1, 255}, PeakMemory: 40 << 20}, LoweredFrom: 256 << 20, LoweredTo: 128 << 20,
		DryRun: &shadow.Comparison{
			Seconds: 3600, Requests: 12,
			Actual: shadow.Tally{ColdEvents: 1, ReplicaStarts: 2, ReplicaSeconds: 3.5, IdleGBSeconds: 4.5},
			Policy: shadow.Tally{ColdEvents: 5, ReplicaStarts: 6, ReplicaSeconds: 7.5, IdleGBSeconds: 8.5},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// A stop saves every function at once, within the grace that it is given.
func BenchmarkSavingTenThousandFunctions(b *testing.B) {
	content, err := os.ReadFile("testdata/format1/thaw/timer.state")
	must(b, err)
	saved, err := decode(content)
	must(b, err)
	dir := b.TempDir()
	for b.Loop() {
		store := open(b, dir)
		for i := range 10_000 {
			store.Save(fmt.Sprint("f", i), saved)
		}
		must(b, store.Close())
	}
}
