// Package clustertest lends tests a namespace of a real cluster, and puts images on its nodes.
package clustertest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/need"
)

const (
	// kubeconfigVariable is the only way to give the tests a cluster, so that they never use a developer's own.
	kubeconfigVariable = "THAW_TEST_KUBECONFIG"
	// loadVariable is a command that copies an image, given as its last argument, from Docker to the nodes.
	loadVariable = "THAW_TEST_KUBE_LOAD"

	// patience is generous, since a test waits this long only when it is about to fail.
	patience = 10 * time.Minute
)

// Kubeconfig returns the path of the test cluster's. Without one it skips the test, or fails it in CI.
func Kubeconfig(t testing.TB) string {
	t.Helper()
	path := os.Getenv(kubeconfigVariable)
	if path == "" {
		need.Missing(t, "a throw-away Kubernetes cluster, whose kubeconfig is named in "+kubeconfigVariable)
	}
	need.Program(t, "kubectl")
	return path
}

// Namespace enforces the Pod Security Standards' "restricted" level, and lasts as long as its test.
type Namespace struct {
	Name string
	t    testing.TB
}

// NewNamespace makes one with a random name.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	Kubeconfig(t)
	n := &Namespace{Name: "thaw-test-" + randomName(), t: t}
	// Pods are refused until the default account exists, so it is not left to its controller.
	n.Apply(fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`, n.Name))
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := n.Command("get", "deployments,replicasets,pods").CombinedOutput()
			warnings, _ := n.Command("get", "events", "--field-selector=type=Warning,reason!=MissingClusterDNS").CombinedOutput()
			t.Logf("%s\n%s", state, warnings)
		}
		n.Kubectl("delete", "namespace", n.Name, "--wait=false", "--ignore-not-found")
	})
	return n
}

// Command is kubectl, aimed at the namespace.
func (n *Namespace) Command(args ...string) *exec.Cmd {
	return exec.Command("kubectl", append([]string{"--kubeconfig", os.Getenv(kubeconfigVariable), "--namespace", n.Name}, args...)...)
}

// Kubectl returns the command's output, and ends the test if it fails.
func (n *Namespace) Kubectl(args ...string) string {
	n.t.Helper()
	return Run(n.t, n.Command(args...))
}

// Apply takes YAML.
func (n *Namespace) Apply(manifests string) {
	n.t.Helper()
	command := n.Command("apply", "--server-side", "--filename=-")
	command.Stdin = strings.NewReader("---\n" + manifests)
	Run(n.t, command)
}

// OfThaw lists the objects of the given kinds that any run has labelled, as KIND/NAME.
func (n *Namespace) OfThaw(kinds string) []string {
	n.t.Helper()
	return strings.Fields(n.Kubectl("get", kinds, "--selector=thaw.run", "--output=name"))
}

// RequireClean fails the test if a run has left anything.
func (n *Namespace) RequireClean() {
	n.t.Helper()
	if left := n.OfThaw("deployments,replicasets,pods,secrets"); len(left) > 0 {
		n.t.Errorf("left in the cluster: %v", left)
	}
}

// Run returns a command's standard output, and ends the test if it fails.
func Run(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return string(output)
}

// Await ends the test unless the condition comes true. It asks seldom, since a condition may run kubectl.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Build compiles a package into dir as a static program, and returns its path.
func Build(t testing.TB, dir, pkg string) string {
	t.Helper()
	path := filepath.Join(dir, filepath.Base(pkg))
	// These are the settings of make build, so that its cache serves.
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	Run(t, build)
	return path
}

// images holds an *image for each package.
var images sync.Map

// Image builds a package, wraps it with a Dockerfile that expects the program beside it, and puts the
// image on the nodes. An empty Dockerfile only runs the program.
func Image(t testing.TB, pkg, dockerfile string) string {
	t.Helper()
	Kubeconfig(t)
	need.Program(t, "docker")
	load := strings.Fields(cmp.Or(os.Getenv(loadVariable), "kube-load"))
	need.Program(t, load[0])

	shared, _ := images.LoadOrStore(pkg, &image{})
	made := shared.(*image)
	made.mu.Lock()
	defer made.mu.Unlock()
	if made.name != "" {
		return made.name
	}
	dir, program := t.TempDir(), filepath.Base(pkg)
	Build(t, dir, pkg)
	dockerfile = cmp.Or(dockerfile, fmt.Sprintf("FROM scratch\nCOPY %s /program\nENTRYPOINT [\"/program\"]\n", program))
	if err := os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(dockerfile), 0o600); err != nil {
		t.Fatal(err)
	}
	name := "localhost/thaw-test/" + program + ":" + randomName()
	Run(t, exec.Command("docker", "build", "--quiet", "--no-cache", "--tag", name, dir))
	Run(t, exec.Command(load[0], append(load[1:], name)...))
	Run(t, exec.Command("docker", "rmi", name))
	made.name = name
	return name
}

type image struct {
	mu   sync.Mutex
	name string
}

// FunctionsImage is the built-in functions'.
func FunctionsImage(t testing.TB) string {
	t.Helper()
	return Image(t, "github.com/thaw/thaw/functions/cmd/thaw-function", "")
}

func randomName() string { return strings.ToLower(rand.Text()[:8]) }
