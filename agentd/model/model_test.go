package model_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/testkit"
)

// diary learns by adding to its text.
type diary struct {
	policy.Func
	text string
}

func (d *diary) Model() ([]byte, error) { return []byte(d.text), nil }

var kinds = []policy.Kind{
	{Name: "diary", Keys: []policy.Key{{Name: policy.ModelKey}}, New: func(options *policy.Options) policy.Policy {
		if options.Model() == nil {
			return &diary{text: "v1"}
		}
		if !strings.HasPrefix(string(options.Model()), "v1") {
			options.Fail(errors.New("not a diary"))
		}
		return &diary{text: string(options.Model())}
	}},
	{Name: "fixed", Keys: []policy.Key{{Name: policy.ModelKey}}, New: func(*policy.Options) policy.Policy { return policy.Func(nil) }},
}

var must = testkit.Must

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %q", err, want)
	}
}

func spec(t *testing.T, name, source string) policy.Spec {
	t.Helper()
	parsed, err := policy.ParseSpec(name+":model="+source, kinds)
	must(t, err)
	return parsed
}

func open(t *testing.T, source string) (*model.Keeper, *diary) {
	t.Helper()
	keeper, err := model.Open(t.Context(), spec(t, "diary", source))
	must(t, err)
	t.Cleanup(keeper.Close)
	return keeper, keeper.Policy.(*diary)
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestKeepsWhatWasLearned(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	keeper, learned := open(t, path)
	holds(t, path, "v1")
	first, _ := os.Stat(path)
	must(t, keeper.Save())
	if second, _ := os.Stat(path); !os.SameFile(first, second) {
		t.Error("an unchanged model was written again")
	}
	learned.text += " more"
	must(t, keeper.Save())
	keeper.Close()
	if _, learned = open(t, path); learned.text != "v1 more" {
		t.Errorf("loaded %q", learned.text)
	}
}

func TestRefusesWhatItCannotLoadOrSave(t *testing.T) {
	dir := t.TempDir()
	for content, want := range map[string]string{"rubbish": "model: not a diary", "": "model is empty"} {
		path := filepath.Join(dir, "model")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := model.Open(t.Context(), spec(t, "diary", path))
		fails(t, err, want)
		holds(t, path, content)
	}
	must(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	for name, want := range map[string]string{".": "not a regular file", "no/model": "no such file", "loop": "too many"} {
		_, err := model.Open(t.Context(), spec(t, "diary", filepath.Join(dir, name)))
		fails(t, err, want)
	}
	_, err := model.Open(t.Context(), spec(t, "fixed", filepath.Join(dir, "absent")))
	fails(t, err, "absent: no such file")
}

func TestLeavesAReadOnlyFile(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root may write to any file")
	}
	path := filepath.Join(t.TempDir(), "model")
	must(t, os.WriteFile(path, []byte("v1"), 0o444))
	_, err := model.Open(t.Context(), spec(t, "diary", path))
	fails(t, err, "permission denied")
	fails(t, model.Write(path, []byte("v1 other")), "permission denied")
	holds(t, path, "v1")
}

func TestLeavesAFileThatSomethingElseChanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	keeper, learned := open(t, path)
	learned.text += " more"
	must(t, os.WriteFile(path, []byte("theirs"), 0o600))
	fails(t, keeper.Save(), "something else has changed the file")
	holds(t, path, "theirs")
	must(t, os.Remove(path))
	must(t, keeper.Save())
	holds(t, path, "v1 more")
}

func TestAKeeperIsTheOnlyWriter(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "model"), filepath.Join(dir, "link")
	must(t, os.Symlink("model", link))
	keeper, _ := open(t, path)
	_, second := model.Open(t.Context(), spec(t, "diary", link))
	saved := model.Save(spec(t, "diary", link), &diary{text: "v1 theirs"})
	if !errors.Is(second, model.ErrInUse) || !errors.Is(saved, model.ErrInUse) {
		t.Errorf("got %v and %v", second, saved)
	}
	holds(t, path, "v1")
	keeper.Close()
	must(t, model.Write(path, []byte("v1 theirs")))
}

func TestWriteFollowsALinkAndKeepsPermissions(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "model"), filepath.Join(dir, "link")
	must(t, os.Symlink("model", link))
	must(t, model.Write(link, []byte("first")))
	must(t, os.Chmod(path, 0o660))
	must(t, model.Write(link, []byte("second")))
	holds(t, path, "second")
	info, _ := os.Stat(path)
	entries, _ := os.ReadDir(dir)
	if _, err := os.Readlink(link); err != nil || info.Mode().Perm() != 0o660 || len(entries) != 2 {
		t.Errorf("link: %v, mode %v, files %v", err, info.Mode(), entries)
	}
}

func TestLoadsFromTheService(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/policy", http.StatusFound)
		case r.URL.Path == "/policy":
			fmt.Fprint(w, "v1 served")
		default:
			http.Error(w, "no such training", http.StatusNotFound)
		}
	}))
	defer service.Close()
	load := func(address string) error {
		_, err := model.Load(t.Context(), spec(t, "diary", address))
		return err
	}
	t.Setenv(model.TokenVariable, "")
	fails(t, load(service.URL+"/policy"), "set THAW_TOKEN")
	t.Setenv(model.TokenVariable, "hunter2\n")
	keeper, learned := open(t, service.URL+"/policy")
	if err := keeper.Save(); err != nil || learned.text != "v1 served" {
		t.Errorf("got %q, %v", learned.text, err)
	}
	fails(t, load(service.URL+"/moved"), "302")
	fails(t, load(service.URL+"/other"), "no such training")
	fails(t, load(strings.Replace(service.URL, "//", "//me:hunter2@", 1)), "no user or password")
	service.Close()
	fails(t, load(service.URL), "cannot reach the learning service")
}

func TestASecondRunDoesNotUndoTheFirstsLearning(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	loaded, err := model.Load(t.Context(), spec(t, "diary", path))
	must(t, err)
	must(t, os.WriteFile(path, []byte("v1 from another run"), 0o600))
	fails(t, model.Save(loaded, loaded.New()), "something else has changed it")
	holds(t, path, "v1 from another run")
}
