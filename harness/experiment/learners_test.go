package experiment

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/agentd/policy"
)

// counting learns how many requests have finished, over all its runs.
var counting = policy.Kind{
	Name: "counting", Keys: []policy.Key{{Name: policy.ModelKey}, {Name: "idle", Default: "1m"}}, Sweep: policy.Sweep{Key: "idle", Values: []string{"2m", "3m"}},
	New: func(options *policy.Options) policy.Policy {
		c := &counter{}
		if options.Model() != nil {
			var err error
			c.finished, err = strconv.ParseInt(string(options.Model()), 10, 64)
			options.Fail(err)
		}
		return c
	},
}

type counter struct{ finished int64 }

func (c *counter) NewScaler(policy.Function) policy.Scaler { return c }
func (c *counter) Model() ([]byte, error)                  { return fmt.Append(nil, c.finished), nil }
func (*counter) Reason() string                            { return "" }

func (c *counter) Decide(seen policy.Observation) policy.Decision {
	c.finished += seen.Finished
	return policy.Decision{Replicas: seen.Desired, Next: policy.Never}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s has %q, want %q: %v", path, got, want, err)
	}
}

func TestAModelIsCarriedFromRunToRun(t *testing.T) {
	file := filepath.Join(t.TempDir(), "count")
	loaded := func() *Plan {
		p := plan(t, twoCalls, oneFunction, 1, "counting:model="+file)
		if err := p.LoadModels(t.Context()); err != nil {
			t.Fatal(err)
		}
		return p
	}
	const note = "began with a saved model"

	first, err := evaluate(t.Context(), t, loaded(), false, answer)
	if wantContent(t, file, "2"); err != nil || strings.Contains(fmt.Sprint(first.Notes), note) {
		t.Errorf("%v: %q", err, first.Notes)
	}

	sweep, err := loaded().Simulated(Simulated{Frontier: true, Progress: func(int, int, string) {}})
	if err != nil {
		t.Fatal(err)
	}
	folder := newFolder(t)
	second, err := sweep.Run(t.Context(), folder)
	if wantContent(t, file, "4"); err != nil || !strings.Contains(fmt.Sprint(second.Notes), note) {
		t.Fatalf("%v: %q", err, second.Notes)
	}
	wantContent(t, filepath.Join(folder.Path(), second.Arms[0].Model), "4")

	ctx, interrupt := context.WithCancel(t.Context())
	served := 0
	interrupted, err := evaluate(ctx, t, loaded(), false, func(http.ResponseWriter, *http.Request) {
		if served++; served == 2 {
			interrupt()
		}
	})
	if wantContent(t, file, "4"); !errors.Is(err, ErrInterrupted) || interrupted.Arms[0].Model != "" {
		t.Errorf("%v: %+v", err, interrupted.Arms)
	}
	_, err = evaluate(t.Context(), t, loaded(), false, http.NotFound)
	if wantContent(t, file, "4"); err == nil {
		t.Error("an arm in which every request failed was complete")
	}
}

func TestAModelThatCannotBeLoadedOrSavedIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("bad", []byte("many"), 0o600), os.WriteFile("good", []byte("1"), 0o600),
		os.Symlink(".", "here"), os.Symlink("good", "alias"), os.Symlink("new", "dangling")); err != nil {
		t.Fatal(err)
	}
	kept, _ := policy.ParseSpec("counting:model=kept", []policy.Kind{counting})
	keeper, err := model.Open(t.Context(), kept)
	if err != nil {
		t.Fatal(err)
	}
	defer keeper.Close()
	for _, c := range [][]string{
		{"bad: ", "counting:model=bad"},
		{"absent: no such file", "counting:model=absent/new"},
		{"would both save", "counting:model=new", "counting:idle=2m,model=here/new"},
		{"would both save", "counting:model=good", "counting:model=alias"},
		{"would both save", "counting:model=new", "counting:model=dangling"},
		{"a running agentd", "counting:model=kept"},
	} {
		if err := plan(t, twoCalls, oneFunction, 1, c[1:]...).LoadModels(t.Context()); err == nil || !strings.Contains(err.Error(), c[0]) {
			t.Errorf("%q: %v", c, err)
		}
	}
	if left, _ := os.ReadDir("."); len(left) != 7 {
		t.Errorf("the checks left %v", left)
	}
}
