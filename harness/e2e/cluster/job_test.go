package cluster

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/runtimes/kubernetes/clustertest"
)

func TestSequentialAsAJob(t *testing.T) {
	t.Parallel()
	n := clustertest.NewNamespace(t)
	provideVolume(t, n, "thaw-results")
	// Its cold starts come one after another, so three functions stand for the ten.
	scenario := read(t, root+"scenarios/sequential.yaml") + "functions: [hello-world, fibonacci, image-resizer]\n"
	n.Kubectl("create", "configmap", "scenario", "--from-literal=sequential.yaml="+scenario)
	image := clustertest.Image(t, manifests+"eval/thaw-job", read(t, manifests+"eval/Dockerfile"))
	overlay := applyOverlay(t, n, "eval", "thaw-job", image, fmt.Sprintf(`
patches:
  - target: {kind: Job}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args/0, value: /scenario/sequential.yaml}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --quick}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--kube-image=%s"}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: scenario, mountPath: /scenario}}
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: scenario, configMap: {name: scenario}}}
`, clustertest.FunctionsImage(t)))

	var outcome string
	clustertest.Await(t, "the Job ends", func() bool {
		outcome = n.Kubectl("get", "job/thaw-eval", "--output=jsonpath={.status.conditions[*].type}")
		return strings.Contains(outcome, "Complete") || strings.Contains(outcome, "Failed")
	})
	if log := n.Kubectl("logs", "job/thaw-eval"); !strings.Contains(outcome, "Complete") || !strings.Contains(log, "Results are in") {
		t.Fatalf("the Job's conditions are %q:\n%s", outcome, log)
	}
	n.RequireClean()
	if failed := n.Kubectl("get", "events", "--field-selector=reason=Unhealthy", "--output=jsonpath={.items[*].message}"); strings.Contains(failed, "statuscode: 404") {
		t.Errorf("a probe asks for a path that is not served: %s", failed)
	}

	n.Kubectl("rollout", "status", "deployment/thaw-results", "--timeout=2m")
	collected := t.TempDir()
	unpack := exec.Command("tar", "-x", "-C", collected)
	unpack.Stdin = strings.NewReader(n.Kubectl("exec", "deployment/thaw-results", "--", "/thaw-job", "pack"))
	clustertest.Run(t, unpack)
	records, _ := filepath.Glob(filepath.Join(collected, "sequential-*", "2-thaw", "requests.jsonl"))
	if len(records) != 1 {
		t.Fatalf("collected the records %v", records)
	}
	requireGain(t, filepath.Dir(filepath.Dir(records[0])), "direct")

	n.Kubectl("delete", "-k", overlay, "--wait=false")
	clustertest.Await(t, "the Job's pods and volume claim have gone", func() bool {
		return n.Kubectl("get", "jobs,deployments,pods,persistentvolumeclaims", "--output=name") == ""
	})
}
