package docs

import (
	"slices"
	"strings"
	"testing"

	"github.com/thaw/thaw"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/table/tabletest"
)

func TestTheManualsCIJobFailsOnARegression(t *testing.T) {
	blocks := readPage("scenarios.md").blocks
	job := slices.IndexFunc(blocks, func(block excerpt) bool { return strings.HasPrefix(block.text, "- run: thaw ") })
	if job < 1 {
		t.Fatal("the manual shows no job")
	}
	step, bounds, stack := commandsIn(strings.TrimPrefix(blocks[job].text, "- run:"))[0], blocks[job-1].text, string(thaw.Stack)
	for name, c := range map[string]struct {
		stack  string
		flags  []string
		status int
	}{
		"no change":         {stack, nil, cli.Done},
		"more memory":       {strings.ReplaceAll(stack, "128Mi", "1Gi"), nil, cli.ThresholdMissed},
		"nothing learned":   {stack, []string{"--history", "0s", "--window", "1h"}, cli.ThresholdMissed},
		"a policy left out": {stack, []string{"--policy", "openfaas-rps"}, cli.ThresholdMissed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(tabletest.Save(t, map[string]string{"cold-starts.yaml": bounds, "stack.yml": c.stack}))
			if status, stdout, stderr := run(t, slices.Concat(step, c.flags)...); status != c.status {
				t.Errorf("exit status %d, want %d\n%s%s", status, c.status, stdout, stderr)
			}
		})
	}
}
