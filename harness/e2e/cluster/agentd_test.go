package cluster

import (
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/thaw/thaw/agentd/monitor"
	"github.com/thaw/thaw/harness/runtimes/kubernetes/clustertest"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/promtest"
)

// expose makes a Service that leads to a server of the test's, and returns its address in the cluster.
func expose(t *testing.T, n *clustertest.Namespace, name string, port int, server func() string) string {
	// The address from which this machine reaches the cluster is one that pods can reach.
	route, err := net.Dial("tcp", apiServer(t, n).Host)
	must(t, err)
	route.Close()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: route.LocalAddr().(*net.TCPAddr).IP})
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go relay(listener, func() (net.Conn, error) { return net.Dial("tcp", strings.TrimPrefix(server(), "http://")) })

	here := listener.Addr().(*net.TCPAddr)
	n.Apply(fmt.Sprintf(`
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {ports: [{name: http, port: %[2]d}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{name: http, port: %[3]d}], endpoints: [{addresses: [%[4]q]}]}`, name, port, here.Port, here.IP))
	return n.Kubectl("get", "service", name, "--output=jsonpath={.spec.clusterIP}")
}

// agentdReasons returns the pod that is ready, if one is, and its policy's reason for each function.
func agentdReasons(n *clustertest.Namespace) (pod string, reasons map[string]string) {
	pod = n.Kubectl("get", "pods", `--output=jsonpath={range .items[?(@.status.containerStatuses[0].ready==true)]}{.metadata.name}{end}`)
	if pod == "" {
		return "", nil
	}
	// A pod that has just gone gives nothing, and is asked again.
	answer, _ := n.Command("get", "--raw", "/api/v1/namespaces/"+n.Name+"/pods/"+pod+":8083/proxy/status").Output()
	var status monitor.Status
	_ = json.Unmarshal(answer, &status)
	reasons = map[string]string{}
	for _, function := range status.Functions {
		reasons[function.Name] = function.Reason
	}
	return pod, reasons
}

func TestAgentdComesBackWithWhatItLearned(t *testing.T) {
	t.Parallel()
	n := clustertest.NewNamespace(t)
	gateway := openfaastest.Start(t, openfaastest.Standard)
	for _, name := range []string{"called", "quiet"} {
		gateway.Deploy(openfaas.Deployment{Service: name, Settings: openfaas.Settings{Image: "example"}})
		gateway.Change(name, func(f *openfaastest.Function) { f.Replicas, f.Ready = 0, 0 })
	}
	var prometheus atomic.Value
	prometheus.Store(promtest.Start(t, nil, gateway.Listener.Addr().String()))

	n.Kubectl("create", "secret", "generic", "basic-auth", "--from-literal=basic-auth-user=admin", "--from-literal=basic-auth-password="+openfaastest.Password)
	provideVolume(t, n, "thaw-agentd")
	// The cluster may have no DNS, so the pod is told the addresses of the names that the manifest uses.
	applyOverlay(t, n, "agentd", "thaw-agentd", clustertest.Image(t, root+"agentd/cmd/agentd", ""), fmt.Sprintf(`
patches:
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/hostAliases
        value: [{ip: %s, hostnames: [gateway.openfaas]}, {ip: %s, hostnames: [prometheus.openfaas]}]
`, expose(t, n, "gateway", 8080, func() string { return gateway.URL }), expose(t, n, "prometheus", 9090, func() string { return prometheus.Load().(string) })))
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := n.Command("logs", "deployment/thaw-agentd").CombinedOutput()
			t.Logf("%s", log)
		}
		// It writes to its volume until it stops.
		n.Kubectl("delete", "deployment/thaw-agentd", "--cascade=foreground")
	})

	const forecast, ignorance = "chance of a call", "no call has been seen"
	var first string
	clustertest.Await(t, "agentd has learned of the calls", func() bool {
		var reasons map[string]string
		if first, reasons = agentdReasons(n); strings.Contains(reasons["called"], forecast) {
			return true
		}
		gateway.Change("called", func(f *openfaastest.Function) { f.Served++ })
		return false
	})

	// From here on, only the volume knows of them.
	gateway.Restart()
	prometheus.Store(promtest.Start(t, nil, gateway.Listener.Addr().String()))
	n.Kubectl("delete", "pod", first)
	var reasons map[string]string
	clustertest.Await(t, "another pod is ready", func() bool {
		var pod string
		pod, reasons = agentdReasons(n)
		return pod != first && reasons["called"] != "" && reasons["quiet"] != ""
	})
	if !strings.Contains(reasons["called"], forecast) || reasons["quiet"] != ignorance {
		t.Errorf("want a forecast for the function that was called, and none for the other; got %q", reasons)
	}
}
