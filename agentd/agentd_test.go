package agentd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
)

// counter's model is how many decisions it has made.
type counter struct {
	decisions int
	decided   func()
}

func (c *counter) NewScaler(policy.Function) policy.Scaler { return c }
func (c *counter) Reason() string                          { return "" }
func (c *counter) Model() ([]byte, error)                  { return fmt.Append(nil, c.decisions), nil }

func (c *counter) Decide(seen policy.Observation) policy.Decision {
	if c.decisions++; c.decisions%2 == 0 {
		c.decided()
	}
	return policy.Decision{Replicas: seen.Desired}
}

// runCounter runs agentd beside the gateway until the policy has made an even number of decisions.
func runCounter(t *testing.T, gateway *openfaastest.Gateway, args ...string) (status int, log string) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	kind := policy.Kind{Name: "counter", Keys: []policy.Key{{Name: policy.ModelKey}}, New: func(options *policy.Options) policy.Policy {
		c := &counter{decided: stop}
		if options.Model() != nil {
			_, err := fmt.Sscan(string(options.Model()), &c.decisions)
			options.Fail(err)
		}
		return c
	}}
	t.Setenv(cli.PasswordVariable, openfaastest.Password)
	t.Setenv(stateVariable, t.TempDir())
	var stderr bytes.Buffer
	status = Main(ctx, append([]string{"--gateway", gateway.URL, "--metrics", gateway.URL, "--all", "--listen", off}, args...), io.Discard, &stderr, kind)
	return status, stderr.String()
}

func TestSavesAtAStopAndLoadsAtTheNextStart(t *testing.T) {
	gateway, path := openfaastest.Start(t, openfaastest.Standard), filepath.Join(t.TempDir(), "model")
	gateway.Deploy(openfaas.Deployment{Service: "f"})
	for _, want := range []string{"2", "4"} {
		status, log := runCounter(t, gateway, "--policy", "counter:model="+path)
		if saved, _ := os.ReadFile(path); status != cli.Done || string(saved) != want {
			t.Fatalf("status %d, saved %q, want %s:\n%s", status, saved, want, log)
		}
	}
}

func TestStopsAtOnceWithoutItsFiles(t *testing.T) {
	gateway := openfaastest.Start(t, openfaastest.Standard)
	gateway.Intercept(openfaastest.List, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		t.Error("the gateway was called")
		w.WriteHeader(http.StatusUnauthorized)
	})
	t.Chdir(t.TempDir())
	if err := os.WriteFile("damaged", []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"--policy counter:model=damaged", cli.BadInput, "policy counter: damaged: "},
		{"--policy counter:model=no/model", cli.BadInput, "saving the model to no/model"},
		{"--policy counter:model=" + gateway.URL + "/policy", cli.Failed, "404 Not Found"},
		{"--stack damaged", cli.BadInput, "damaged:1: "},
	} {
		if status, log := runCounter(t, gateway, strings.Fields(c.args)...); status != c.status || !strings.Contains(log, c.want) {
			t.Errorf("%s: status %d:\n%s", c.args, status, log)
		}
	}
}

func TestSavesNowAndThenAndOutlastsFailures(t *testing.T) {
	var log bytes.Buffer
	saves := 0
	between := saver(func() error {
		if saves++; saves <= 3 {
			return errors.New("the disk is full")
		}
		return nil
	}, slog.New(slog.NewTextHandler(&log, nil)))
	for now := range 5*saveEvery + 1 {
		between(1000 + now)
	}
	if text := log.String(); saves != 5 || strings.Count(text, "the disk is full") != 1 || strings.Count(text, "saved again") != 1 {
		t.Errorf("%d saves:\n%s", saves, text)
	}
}
