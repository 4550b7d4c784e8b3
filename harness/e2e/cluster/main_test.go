// Package cluster tests thaw and the manifests on a real Kubernetes cluster, as users run them.
package cluster

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	// These tie the test cache to the programs that the tests build.
	_ "github.com/thaw/thaw/agentd"
	_ "github.com/thaw/thaw/harness"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes/kubernetes/clustertest"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
)

const (
	root      = "../../../"
	manifests = root + "deploy/kubernetes/"
)

var must = runtimetest.Must

func TestMain(m *testing.M) {
	if socket := os.Getenv(laptopVariable); socket != "" {
		os.Exit(beLaptop(socket, os.Args[1:]))
	}
	// These tests mostly wait for the cluster, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// applyOverlay applies one of the shipped kustomizations to the namespace, with its image swapped for a test's.
func applyOverlay(t *testing.T, n *clustertest.Namespace, base, name, image, more string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	// Kustomize refuses an absolute path.
	must(t, os.CopyFS(filepath.Join(dir, "base"), os.DirFS(manifests+base)))
	repository, tag, _ := strings.Cut(image, ":")
	overlay := fmt.Sprintf("namespace: %s\nresources: [base]\nimages: [{name: %s, newName: %s, newTag: %q}]\n%s", n.Name, name, repository, tag, more)
	must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))
	n.Kubectl("apply", "-k", dir)
	return dir
}

// provideVolume stands in for a provisioner on a cluster that has none, whose node must then be this machine.
func provideVolume(t *testing.T, n *clustertest.Namespace, claim string) {
	if n.Kubectl("get", "storageclasses", "--output=name") != "" {
		return
	}
	n.Apply(fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: %[1]s, name: %[2]s}
  local: {path: %[3]q}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}`,
		n.Name, claim, t.TempDir()))
	t.Cleanup(func() { n.Kubectl("delete", "persistentvolume", n.Name, "--wait=false") })
}

// apiServer returns its host and port.
func apiServer(t *testing.T, n *clustertest.Namespace) *url.URL {
	server, err := url.Parse(n.Kubectl("config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}"))
	must(t, err)
	return server
}

// relay joins each connection to a new one, until the listener is closed.
func relay(listener net.Listener, dial func() (net.Conn, error)) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer near.Close()
			far, err := dial()
			if err != nil {
				return
			}
			go func() {
				defer far.Close()
				_, _ = io.Copy(far, near)
			}()
			_, _ = io.Copy(near, far)
		}()
	}
}

// requireGain holds a run of openfaas-rps and thaw to five times fewer cold starts, at half the idle memory.
func requireGain(t *testing.T, folder, route string) {
	t.Helper()
	summary, err := results.ReadSummary(folder)
	must(t, err)
	if !summary.Complete || len(summary.Arms) != 2 {
		t.Fatalf("the run did not finish: %+v", summary)
	}
	report := read(t, filepath.Join(folder, "report.md"))
	if words := "by the " + route + " route"; summary.Runtime.Route != route || !strings.Contains(report, words) {
		t.Errorf("want the route %q, and %q in the report; got %+v", route, words, summary.Runtime)
	}
	baseline, thaw := summary.Arms[0], summary.Arms[1]
	for _, arm := range summary.Arms {
		if arm.Requests == 0 || arm.Failed+arm.Unsent > 0 {
			t.Errorf("%s: %d of %d requests failed, and %d were unsent\n%s", arm.Policy, arm.Failed, arm.Requests, arm.Unsent, report)
		}
	}
	if baseline.ColdStarts == 0 || 5*thaw.ColdStarts > baseline.ColdStarts || 2*thaw.IdleGBSeconds > baseline.IdleGBSeconds {
		t.Errorf("thaw had %d cold starts for %.0f GB-s, and the baseline %d for %.0f",
			thaw.ColdStarts, thaw.IdleGBSeconds, baseline.ColdStarts, baseline.IdleGBSeconds)
	}
}
