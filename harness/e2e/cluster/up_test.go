package cluster

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/runtimes/kubernetes/clustertest"
	"github.com/thaw/thaw/internal/openfaas"
)

// running is a thaw up, with the function hello deployed.
type running struct {
	*exec.Cmd
	gateway *openfaas.Client
	stderr  bytes.Buffer
}

func startUp(t *testing.T, n *clustertest.Namespace, thaw string) *running {
	t.Helper()
	const password = "not-a-real-password"
	up := &running{Cmd: exec.CommandContext(t.Context(), thaw, "up", "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0",
		"--runtime=kubernetes", "--kubeconfig", clustertest.Kubeconfig(t), "--kube-namespace", n.Name, "--kube-image", clustertest.FunctionsImage(t))}
	up.Env, up.Stderr = append(os.Environ(), "OPENFAAS_PASSWORD="+password), &up.stderr
	stdout, err := up.StdoutPipe()
	must(t, err)
	must(t, up.Start())
	t.Cleanup(func() {
		if _ = up.Wait(); t.Failed() {
			t.Log(&up.stderr)
		}
	})
	first, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	up.gateway, err = openfaas.NewClient(strings.TrimSpace(strings.TrimPrefix(first, "Gateway:")), password)
	must(t, err)
	must(t, up.gateway.CreateSecret(t.Context(), openfaas.Secret{Name: "key", Value: "s3cret"}))
	must(t, up.gateway.Deploy(t.Context(), openfaas.Deployment{Service: "hello", Settings: openfaas.Settings{
		Image: builtin.Image, EnvVars: map[string]string{"function": "hello-world"}, Secrets: []string{"key"},
	}}))
	return up
}

// traffic notes which replicas have answered.
type traffic struct {
	mu       sync.Mutex
	answered []string
}

func (l *traffic) replicas() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.answered)
}

// send fails the test if any request fails before ctx ends.
func (l *traffic) send(ctx context.Context, t *testing.T, url string) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		answer, err := http.Get(url)
		if err != nil {
			t.Error(err)
			return
		}
		body, err := io.ReadAll(answer.Body)
		if answer.Body.Close(); err != nil || answer.StatusCode != http.StatusOK {
			t.Errorf("a request got %s: %s (%v)", answer.Status, body, err)
			return
		}
		l.mu.Lock()
		if replica := answer.Header.Get(platform.HeaderReplica); !slices.Contains(l.answered, replica) {
			l.answered = append(l.answered, replica)
		}
		l.mu.Unlock()
	}
}

func TestPodsComeAndGoUnderLoadAndOnlyItsOwnAreRemoved(t *testing.T) {
	t.Parallel()
	n := clustertest.NewNamespace(t)
	thaw := clustertest.Build(t, t.TempDir(), root+"harness/cmd/thaw")

	killed := startUp(t, n, thaw)
	clustertest.Await(t, "the run that will be killed has a pod", func() bool {
		status, err := killed.gateway.Status(t.Context(), "hello", "")
		return err == nil && status.AvailableReplicas == 1
	})
	must(t, killed.Process.Kill())
	const kinds = "deployments,replicasets,pods,secrets"
	var orphans []string
	clustertest.Await(t, "it has left one of each kind", func() bool {
		orphans = n.OfThaw(kinds)
		return len(orphans) == 4
	})

	up := startUp(t, n, thaw)
	var load traffic
	var clients sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer clients.Wait()
	defer stop()
	for range 3 {
		clients.Go(func() { load.send(ctx, t, up.gateway.URL()+"/function/hello") })
	}
	awaitAnswersFrom := func(count int) {
		t.Helper()
		clustertest.Await(t, fmt.Sprintf("%d pods have answered", count), func() bool { return t.Failed() || len(load.replicas()) >= count })
		if t.Failed() {
			t.FailNow()
		}
	}
	awaitAnswersFrom(1)
	n.Kubectl("delete", "pod", load.replicas()[0], "--wait=false")
	awaitAnswersFrom(2)
	must(t, up.gateway.Scale(t.Context(), "hello", "", 3))
	awaitAnswersFrom(4)
	must(t, up.gateway.Scale(t.Context(), "hello", "", 1))
	clustertest.Await(t, "each run has one pod", func() bool { return len(n.OfThaw("pods")) == 2 })
	stop()
	clients.Wait()

	must(t, up.Process.Signal(os.Interrupt))
	must(t, up.Wait())
	if left := n.OfThaw(kinds); !slices.Equal(left, orphans) {
		t.Errorf("after Ctrl-C the cluster has %v, want only the killed run's %v", left, orphans)
	}
	// This is the manual's remedy for kill -9.
	n.Kubectl("delete", "deployments,pods,secrets", "--selector=thaw.run")
	clustertest.Await(t, "nothing is left", func() bool { return len(n.OfThaw(kinds)) == 0 })
}
