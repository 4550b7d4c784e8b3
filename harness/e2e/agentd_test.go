package e2e

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/moby/moby/api/types/container"
	docker "github.com/moby/moby/client"

	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

// isolatedAgentd shares no folder and no port with the user's, or with another test's.
func isolatedAgentd(t *testing.T, args ...string) *program {
	t.Helper()
	return agentd(t, append(args, "--state", t.TempDir(), "--listen", "off")...)
}

// The harness's own policy does nothing here, so every release of a replica is agentd's.
func TestTheAgentdBinaryScalesARealTimeRun(t *testing.T) {
	t.Parallel()
	gateway, metrics := testkit.FreeAddress(t), testkit.FreeAddress(t)
	dir := folderWith(t, "short.yaml", "functions: [hello-world]\nhistory: 0s\npolicies: [platform]\n"+
		"arrivals: {pattern: sequential, runs: 3, invocations: 1, every: 16s}\n")
	daemon := isolatedAgentd(t, "--gateway", "http://"+gateway, "--metrics", "http://"+metrics, "--all", "--policy", "thaw:cold-cost=1s")
	run := thaw(t, dir, "eval", "short.yaml", "--real-time", "--json", "--runtime", "process", "--listen", gateway, "--metrics-listen", metrics)

	if arm := run.exits(t, 0).summary(t).Arms[0]; arm.Requests != 3 || arm.Failed != 0 || arm.ColdEvents != 3 || arm.ReplicaSeconds > 32 {
		t.Errorf("got %+v", arm.Measures)
	}
	log := daemon.interrupt(t).exits(t, 0).stderr.String()
	if strings.Count(log, "function=hello-world from=1 to=0 reason=") < 3 || strings.Contains(log, password) {
		t.Errorf("agentd logged:\n%s", log)
	}
}

func TestAgentdRefusesAWrongPasswordFromThawUp(t *testing.T) {
	gateway, metrics := testkit.FreeAddress(t), testkit.FreeAddress(t)
	dir := folderWith(t, "password", "\uFEFFanother\r\n")
	up := thaw(t, dir, "up", "--runtime", "process", "--listen", gateway, "--metrics-listen", metrics, "--password-file", "password")
	client, _ := openfaas.NewClient("http://"+gateway, "another")
	testkit.Await(t, "the platform is up", func() bool {
		_, err := client.List(t.Context(), "")
		return err == nil
	})
	if log := isolatedAgentd(t, "--gateway", "http://"+gateway, "--metrics", "http://"+metrics).exits(t, 1).stderr.String(); !strings.Contains(log, "401") {
		t.Errorf("agentd logged:\n%s", log)
	}
	if text := up.interrupt(t).exits(t, 0).stdout.String(); !strings.Contains(text, gateway) || strings.Contains(text, "another") {
		t.Errorf("thaw up printed:\n%s", text)
	}
}

// served is one function on a running thaw up.
type served struct {
	t                      *testing.T
	client                 *openfaas.Client
	name, gateway, metrics string
}

func serveFunction(t *testing.T, runtime, name string) served {
	t.Helper()
	gateway, metrics := testkit.FreeAddress(t), testkit.FreeAddress(t)
	thaw(t, "", "up", "--runtime", runtime, "--listen", gateway, "--metrics-listen", metrics)
	s := served{t: t, name: name, gateway: "http://" + gateway, metrics: "http://" + metrics}
	s.client, _ = openfaas.NewClient(s.gateway, password)
	testkit.Await(t, "the platform is up", func() bool {
		return s.client.CreateSecret(t.Context(), openfaas.Secret{Name: "key", Value: "a secret"}) == nil
	})
	if err := s.client.Deploy(t.Context(), openfaas.Deployment{Service: name, Settings: openfaas.Settings{
		Image: builtin.Image, EnvVars: map[string]string{"function": "hello-world", "private": "a private value"},
		Labels: map[string]string{"thaw.manage": "true"}, Annotations: map[string]string{"topic": "orders"}, Secrets: []string{"key"},
		Limits: &openfaas.Resources{Memory: "256Mi", CPU: "500m"}, Requests: &openfaas.Resources{Memory: "64Mi"}, ReadOnlyRootFilesystem: true,
	}}); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s served) agentd(spec string) *program {
	return isolatedAgentd(s.t, "--gateway", s.gateway, "--metrics", s.metrics, "--policy", spec)
}

// call invokes the function, which must answer, and returns its status.
func (s served) call() openfaas.Status {
	s.t.Helper()
	response, err := http.Get(s.gateway + "/function/" + s.name)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	status, err := s.client.Status(s.t.Context(), s.name, openfaas.DefaultNamespace)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("the function answered %s; its status: %v", response.Status, err)
	}
	return status
}

// container inspects the function's one container.
func (s served) container() container.InspectResponse {
	s.t.Helper()
	engine, err := docker.New(docker.FromEnv)
	if err != nil {
		s.t.Fatal(err)
	}
	defer engine.Close()
	found, err := engine.ContainerList(s.t.Context(), docker.ContainerListOptions{Filters: docker.Filters{}.Add("name", s.name)})
	if err != nil || len(found.Items) != 1 {
		s.t.Fatalf("found %d containers: %v", len(found.Items), err)
	}
	inspected, err := engine.ContainerInspect(s.t.Context(), found.Items[0].ID, docker.ContainerInspectOptions{})
	if err != nil {
		s.t.Fatal(err)
	}
	return inspected.Container
}

func TestAgentdResizesAContainerAndChangesNothingElse(t *testing.T) {
	runtimetest.NeedDocker(t)
	t.Parallel()
	// The test's own model keeps it apart from what the built-in one happens to have learned.
	shrinking := qresources.Model{Step: 2}
	for state := range shrinking.Tables {
		shrinking.Tables[state][qresources.DecreaseMemory], shrinking.Tables[state][qresources.DecreaseCPU] = 2, 1
	}
	content, err := shrinking.Encode()
	if err != nil {
		t.Fatal(err)
	}
	function := serveFunction(t, "docker", "resized-by-agentd")
	settings, before := function.call().Settings, function.container()

	daemon := function.agentd("q-resources:every=2s,min-cpu=250m,min-memory=128Mi,model=" + filepath.Join(folderWith(t, "model", string(content)), "model"))
	settings.Limits = &openfaas.Resources{Memory: "128Mi", CPU: "250m"}
	testkit.Await(t, "the container has both limits halved", func() bool {
		function.call()
		host := function.container().HostConfig
		return host.Memory == 128<<20 && host.NanoCPUs == 250e6
	})
	log := daemon.interrupt(t).exits(t, 0).stderr.String()
	if !strings.Contains(log, `from=500m/256Mi to=500m/128Mi reason="decrease memory`) || strings.Contains(log, "private") {
		t.Errorf("agentd logged:\n%s", log)
	}

	after := function.container()
	after.HostConfig.Resources = before.HostConfig.Resources
	identity := func(c container.InspectResponse) string {
		text, _ := json.Marshal([]any{c.ID, c.State.StartedAt, c.Config, c.HostConfig, c.Mounts})
		return string(text)
	}
	if diff := cmp.Diff(identity(before), identity(after)) + cmp.Diff(settings, function.call().Settings); diff != "" {
		t.Error(diff)
	}
}

func TestAQReplicasTableSurvivesARestartOfAgentd(t *testing.T) {
	t.Parallel()
	function, path := serveFunction(t, "process", "learner"), filepath.Join(t.TempDir(), "tables.json")
	first := function.agentd("q-replicas:max=3,step=5s,epsilon=1,model=" + path)
	var counts []int
	testkit.Await(t, "it has judged one count and tried another", func() bool {
		counts = slices.Compact(append(counts, function.call().Replicas))
		return len(counts) == 3
	})
	if log := function.agentd("q-replicas:max=3,model="+path).exits(t, 1).stderr.String(); !strings.Contains(log, "a running agentd") {
		t.Errorf("a second agentd logged:\n%s", log)
	}
	first.interrupt(t).exits(t, 0)
	learned, _ := os.ReadFile(path)
	if !bytes.Contains(learned, []byte(`"values"`)) {
		t.Fatalf("saved:\n%s", learned)
	}

	// It saves what it holds as it starts and stops, and in so short a run it learns nothing more.
	written, _ := os.Stat(path)
	second := function.agentd("q-replicas:max=3,step=1h,model=" + path)
	testkit.Await(t, "it has saved its model", func() bool {
		now, err := os.Stat(path)
		return err == nil && !os.SameFile(written, now)
	})
	second.interrupt(t).exits(t, 0)
	if kept, _ := os.ReadFile(path); !bytes.Equal(kept, learned) {
		t.Errorf("the table was:\n%s\nand is now:\n%s", learned, kept)
	}
}
