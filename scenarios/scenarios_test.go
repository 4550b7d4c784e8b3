package scenarios_test

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/thaw/thaw/functions/handlers"
	"github.com/thaw/thaw/functions/server"
	"github.com/thaw/thaw/internal/stack"
	"github.com/thaw/thaw/internal/testkit"
	"github.com/thaw/thaw/scenarios"
)

var must = testkit.Must

func TestSampleFunctionsAcceptTheirPayloads(t *testing.T) {
	samples, err := stack.Load("../stack.yml")
	must(t, err)
	unsent := maps.Clone(scenarios.SamplePayloads)
	for _, sample := range samples.Functions {
		delete(unsent, sample.Service)
		t.Run(sample.Service, func(t *testing.T) {
			response, err := http.Post(serve(t, sample.EnvVars), "", strings.NewReader(scenarios.SamplePayloads[sample.Service]))
			must(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			if err != nil || response.StatusCode != http.StatusOK {
				t.Errorf("%s, %v: %.200s", response.Status, err, body)
			}
		})
	}
	if len(unsent) > 0 {
		t.Errorf("no sample function takes %v", unsent)
	}
}

func serve(t *testing.T, environment map[string]string) (url string) {
	t.Helper()
	getenv := func(name string) string { return environment[name] }
	function, err := handlers.Select(getenv)
	must(t, err)
	config, err := server.ReadConfig(getenv)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- server.Serve(ctx, listener, config, function) }()
	t.Cleanup(func() {
		stop()
		must(t, <-done)
	})
	return "http://" + listener.Addr().String()
}
