package cluster

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/runtimes/kubernetes/clustertest"
	"github.com/thaw/thaw/internal/need"
)

const (
	// laptopVariable makes the test binary a laptop. It names a Unix socket that leads to the API server.
	laptopVariable = "THAW_TEST_LAPTOP"
	laptopServer   = "127.0.0.1:6443"
)

// beLaptop runs a command in a network namespace that has only loopback, with the API server at laptopServer.
func beLaptop(socket string, args []string) int {
	err := exec.Command("ip", "link", "set", "lo", "up").Run()
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("tcp", laptopServer)
	}
	if err == nil {
		go relay(listener, func() (net.Conn, error) { return net.Dial("unix", socket) })
		command := exec.Command(args[0], args[1:]...)
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		err = command.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func TestParallelFromALaptopThatReachesOnlyTheAPIServer(t *testing.T) {
	t.Parallel()
	n := clustertest.NewNamespace(t)
	need.Program(t, "ip")
	if exec.Command("unshare", "--net", "true").Run() != nil {
		need.Missing(t, "the right to make a network namespace")
	}
	dir, server := t.TempDir(), apiServer(t, n)
	// A test's own folder has too long a name for a socket.
	sockets, err := os.MkdirTemp("", "thaw") //nolint:usetesting // See above.
	must(t, err)
	defer os.RemoveAll(sockets)
	listener, err := net.Listen("unix", filepath.Join(sockets, "api"))
	must(t, err)
	defer listener.Close()
	go relay(listener, func() (net.Conn, error) { return net.Dial("tcp", server.Host) })

	kubeconfig := filepath.Join(dir, "kubeconfig")
	must(t, os.WriteFile(kubeconfig, []byte(n.Kubectl("config", "view", "--minify", "--flatten")), 0o600))
	cluster := n.Kubectl("config", "view", "--minify", "--output=jsonpath={.clusters[0].name}")
	clustertest.Run(t, exec.Command("kubectl", "--kubeconfig", kubeconfig, "config", "set-cluster", cluster,
		"--server=https://"+laptopServer, "--tls-server-name="+server.Hostname()))

	laptop := exec.Command("unshare", "--net", os.Args[0], clustertest.Build(t, dir, root+"harness/cmd/thaw"),
		"eval", "parallel", "--quick", "--policy=openfaas-rps", "--policy=thaw", "--out", filepath.Join(dir, "run"),
		"--runtime=kubernetes", "--kubeconfig", kubeconfig, "--kube-namespace", n.Name, "--kube-image", clustertest.FunctionsImage(t))
	laptop.Env = append(os.Environ(), laptopVariable+"="+listener.Addr().String())
	output, err := laptop.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if place := fmt.Sprintf("Using namespace %q of Kubernetes context ", n.Name); !strings.Contains(string(output), place) {
		t.Errorf("want %q in:\n%s", place, output)
	}
	requireGain(t, filepath.Join(dir, "run"), "port-forward")
	n.RequireClean()
}
