package e2e

import (
	"strings"
	"testing"

	"github.com/thaw/thaw/internal/openfaas"
)

// The harness's own policy does nothing here, so every release of a replica is agentd's.
func TestTheAgentdBinaryScalesARealTimeRun(t *testing.T) {
	t.Parallel()
	gateway, metrics := freeAddress(t), freeAddress(t)
	dir := folderWith(t, "short.yaml", "functions: [hello-world]\nhistory: 0s\npolicies: [platform]\n"+
		"arrivals: {pattern: sequential, runs: 3, invocations: 1, every: 16s}\n")
	daemon := agentd(t, "--gateway", "http://"+gateway, "--metrics", "http://"+metrics, "--all", "--policy", "thaw:cold-cost=1s")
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
	gateway, metrics := freeAddress(t), freeAddress(t)
	dir := folderWith(t, "password", "\uFEFFanother\r\n")
	up := thaw(t, dir, "up", "--runtime", "process", "--listen", gateway, "--metrics-listen", metrics, "--password-file", "password")
	client, _ := openfaas.NewClient("http://"+gateway, "another")
	eventually(t, "the platform is up", func() bool {
		_, err := client.List(t.Context())
		return err == nil
	})
	if log := agentd(t, "--gateway", "http://"+gateway, "--metrics", "http://"+metrics).exits(t, 1).stderr.String(); !strings.Contains(log, "401") {
		t.Errorf("agentd logged:\n%s", log)
	}
	if text := up.interrupt(t).exits(t, 0).stdout.String(); !strings.Contains(text, gateway) || strings.Contains(text, "another") {
		t.Errorf("thaw up printed:\n%s", text)
	}
}
