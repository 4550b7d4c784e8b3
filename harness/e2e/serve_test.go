package e2e

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/harness/dataset/datasettest"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/harness/store/storetest"
	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/stack"
	"github.com/thaw/thaw/internal/testkit"
)

const serviceToken = "not-a-real-token-at-all"

// callService returns an answer's body, and its Location as a client resolves it. The status is 0 if none came.
func callService(t *testing.T, method, address, token string, body io.Reader) (status int, answer []byte, location string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, []byte(err.Error()), ""
	}
	defer response.Body.Close()
	answer, _ = io.ReadAll(response.Body)
	if resolved, err := response.Location(); err == nil {
		location = resolved.String()
	}
	return response.StatusCode, answer, location
}

func awaitService(t *testing.T, base string) {
	t.Helper()
	testkit.Await(t, "the service is up", func() bool {
		status, _, _ := callService(t, "GET", base+"/_/health", "", nil)
		return status == http.StatusOK
	})
}

// startTraining uploads a service's first trace, trains on it, and returns the training's URL.
func startTraining(t *testing.T, base, spec string) string {
	t.Helper()
	var records bytes.Buffer
	_ = datasettest.Write(&records, 20_000, 1)
	if status, answer, location := callService(t, "POST", base+"/v1/traces", serviceToken, &records); location != base+"/v1/traces/1" {
		t.Fatalf("got %d at %q: %s", status, location, answer)
	}
	status, answer, location := callService(t, "POST", base+"/v1/trainings", serviceToken, strings.NewReader(`{"traces": [1], "policy": "`+spec+`"}`))
	if status != http.StatusAccepted {
		t.Fatalf("got %d: %s", status, answer)
	}
	return location
}

func training(t *testing.T, address string) (got store.Training) {
	t.Helper()
	if status, answer, _ := callService(t, "GET", address, serviceToken, nil); status != http.StatusOK || json.Unmarshal(answer, &got) != nil {
		t.Fatalf("got %d: %s", status, answer)
	}
	return got
}

func TestATrainingFailsOnlyWhenItsOwnProcessIsKilled(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		dir := folderWith(t, "token", serviceToken+"\n", "db", database+"\n")
		serve := func(args ...string) (*program, string) {
			address := testkit.FreeAddress(t)
			p := thaw(t, dir, append([]string{"serve", "--listen", address, "--token-file", "token"}, args...)...)
			awaitService(t, "http://"+address)
			return p, "http://" + address
		}
		owner, base := serve("--db", database)
		running := startTraining(t, base, "q-resources:iterations=10000")
		testkit.Await(t, "it has made progress", func() bool { return training(t, running).IterationsDone > 0 })

		t.Setenv("THAW_DB_FILE", "db")
		other, base := serve()
		before := training(t, base+"/v1/trainings/1")
		if before.State != store.Running {
			t.Fatalf("a second process found %+v", before)
		}
		other.interrupt(t).exits(t, 0)
		testkit.Await(t, "it has gone on", func() bool { return training(t, running).IterationsDone > before.IterationsDone })

		if err := owner.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		owner.exits(t, -1)
		_, base = serve()
		if got := training(t, base+"/v1/trainings/1"); got.State != store.Failed || !strings.Contains(got.Error, "cut off") || got.IterationsDone == 0 {
			t.Errorf("after the crash: %+v", got)
		}
		if printed := owner.stdout.String() + owner.stderr.String(); strings.Contains(printed, "real") {
			t.Errorf("a secret is in:\n%s", printed)
		}
	})
}

func TestServeRefusesToListenWidelyWithoutAToken(t *testing.T) {
	t.Setenv(model.TokenVariable, "")
	if p := thaw(t, t.TempDir(), "serve", "--listen", ":0", "--db", "thaw.db").exits(t, 2); !strings.Contains(p.stderr.String(), model.TokenVariable) {
		t.Errorf("got %s", &p.stderr)
	}
}

func TestTheServiceRunsAsAFunction(t *testing.T) {
	runtimetest.NeedDocker(t)
	docker, context := need.Program(t, "docker"), t.TempDir()
	image := "thaw-service-test:" + strings.ToLower(rand.Text())
	t.Setenv("THAW_SERVICE_IMAGE", image)
	t.Setenv(model.TokenVariable, serviceToken)
	t.Setenv("CGO_ENABLED", "0")
	t.Setenv("GOOS", "linux")
	start(t, "", "go", "build", "-trimpath", "-o", context, "../cmd/thaw").exits(t, 0)
	start(t, "", docker, "build", "-t", image, "-f", "../../deploy/service/Dockerfile", context).exits(t, 0)
	t.Cleanup(func() { _ = exec.Command(docker, "rmi", image).Run() })

	gateway, metrics := testkit.FreeAddress(t), testkit.FreeAddress(t)
	thaw(t, "", "up", "--runtime", "docker", "--listen", gateway, "--metrics-listen", metrics)
	client, _ := openfaas.NewClient("http://"+gateway, password)
	testkit.Await(t, "the platform has the secret", func() bool {
		return client.CreateSecret(t.Context(), openfaas.Secret{Name: "thaw-token", Value: serviceToken + "\n"}) == nil
	})
	file, err := stack.Load("../../deploy/service/stack.yml")
	if err != nil {
		t.Fatal(err)
	}
	function := file.Functions[0].Deployment
	if scaling, err := function.Scaling(); err != nil || !scaling.NeverZero || scaling.Max != 1 {
		t.Errorf("got %+v, %v", scaling, err)
	}
	if err := client.Deploy(t.Context(), function); err != nil {
		t.Fatal(err)
	}

	base := "http://" + gateway + "/function/" + function.Service
	awaitService(t, base)
	if status, _, _ := callService(t, "GET", base+"/v1/traces", "wrong", nil); status != http.StatusUnauthorized {
		t.Errorf("a wrong token got %d", status)
	}
	started := startTraining(t, base, "q-resources:iterations=5")
	testkit.Await(t, "it has ended", func() bool { return !training(t, started).Ended.IsZero() })
	if status, labels, _ := callService(t, "GET", started+"/labels", serviceToken, nil); bytes.Count(labels, []byte("\n")) != 20_001 {
		t.Errorf("got %d: %.200s", status, labels)
	}

	// agentd exits before this line of its log unless it has loaded the model.
	daemon := exec.CommandContext(t.Context(), filepath.Join(bin, "agentd"), "--gateway", "http://"+gateway, "--metrics", "http://"+metrics,
		"--policy", "q-resources:model="+base+"/v1/policy")
	daemon.Env = append(os.Environ(), "OPENFAAS_PASSWORD="+password)
	log, _ := daemon.StderrPipe()
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = daemon.Wait() })
	logged := ""
	for lines := bufio.NewScanner(log); !strings.Contains(logged, "msg=started"); logged += lines.Text() + "\n" {
		if !lines.Scan() {
			t.Fatalf("agentd logged:\n%s", logged)
		}
	}
}
