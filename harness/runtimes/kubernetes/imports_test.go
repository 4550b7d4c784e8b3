package kubernetes

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/runtimes/kubernetes/clustertest"
)

func importsOf(t *testing.T, pattern, prefix string) []string {
	all := strings.Fields(clustertest.Run(t, exec.Command("go", "list", "-deps", "github.com/thaw/thaw/"+pattern)))
	if len(all) == 0 {
		t.Fatalf("%s matches no package", pattern)
	}
	return slices.Sorted(slices.Values(slices.DeleteFunc(all, func(path string) bool { return !strings.HasPrefix(path, prefix) })))
}

func TestOnlyThawImportsKubernetes(t *testing.T) {
	for _, pattern := range []string{"agentd/...", "functions/..."} {
		if imports := importsOf(t, pattern, "k8s.io/"); len(imports) > 0 {
			t.Errorf("%s imports %v", pattern, imports)
		}
	}
}

// A clientset or its scheme would bring in every group, and slow the first build by minutes.
func TestThawImportsTwoAPIGroups(t *testing.T) {
	if groups := importsOf(t, "harness/cmd/thaw", "k8s.io/api/"); !slices.Equal(groups, []string{"k8s.io/api/apps/v1", "k8s.io/api/core/v1"}) {
		t.Errorf("thaw imports %v", groups)
	}
}
