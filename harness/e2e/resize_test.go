package e2e

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/testkit"
)

func TestQResourcesResizesARunningContainer(t *testing.T) {
	runtimetest.NeedDocker(t)
	engine, err := client.New(client.FromEnv)
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	const deployed = 512 << 20
	dir := folderWith(t,
		"stack.yml", "provider: {name: openfaas}\nfunctions:\n  oversized:\n    image: thaw-functions:latest\n"+
			"    environment: {function: hello-world}\n    limits: {memory: 512Mi, cpu: 125m}\n",
		// The replica never goes, and each run keeps the clock at real speed for long enough to look at it.
		"runs.yaml", "history: 0s\npolicies: [openfaas-rps, q-resources]\n"+
			"arrivals: {pattern: parallel, runs: 4, invocations: 20, rate: 10, every: 5m}\n")
	args := []string{"runs.yaml", "--stack", "stack.yml", "--json"}
	run := thaw(t, dir, slices.Concat([]string{"eval", "--runtime", "docker", "--out", "live"}, args)...)

	seenAsDeployed := map[string]bool{}
	testkit.Await(t, "the engine has lowered a running container's memory limit", func() bool {
		listed, _ := engine.ContainerList(t.Context(), client.ContainerListOptions{Filters: client.Filters{}.Add("name", "-oversized-")})
		for _, item := range listed.Items {
			inspected, err := engine.ContainerInspect(t.Context(), item.ID, client.ContainerInspectOptions{})
			if err != nil {
				continue
			}
			if limit := inspected.Container.HostConfig.Memory; limit == deployed {
				seenAsDeployed[item.ID] = true
			} else if limit < deployed && seenAsDeployed[item.ID] {
				return true
			}
		}
		return false
	})

	live := run.exits(t, 0).summary(t)
	baseline, resized := live.Arms[0], live.Arms[1]
	if resized.Requests != 80 || resized.Failed+resized.Unsent > 0 || resized.ReplicaStarts > 0 || resized.Functions[0].Resizing.Resizes == 0 {
		t.Errorf("got %+v", resized)
	}
	// Work the charge out again from the replica's rows.
	var idle float64
	var before results.ReplicaRow
	for row, err := range results.ReadReplicas(t.Context(), filepath.Join(dir, "live"), resized) {
		if err != nil {
			t.Fatal(err)
		}
		if row.At = min(max(row.At, 0), 20*time.Minute); row.State != platform.Starting {
			idle += (row.At - before.At - (row.Busy - before.Busy)).Seconds() * float64(before.Limits.MemoryBytes) / (1 << 30)
		}
		before = row
	}
	if math.Abs(idle/resized.IdleGBSeconds-1) > 0.001 || resized.IdleGBSeconds > 0.8*baseline.IdleGBSeconds {
		t.Errorf("%v idle GiB·s, where the rows give %v and the baseline has %v", resized.IdleGBSeconds, idle, baseline.IdleGBSeconds)
	}

	simulated := thaw(t, dir, slices.Concat([]string{"simulate", "--calibrate", "live"}, args)...).exits(t, 0).summary(t)
	if got := simulated.Arms[1].IdleGBSeconds; math.Abs(got/resized.IdleGBSeconds-1) > 0.1 {
		t.Errorf("%v idle GiB·s simulated, and %v live", got, resized.IdleGBSeconds)
	}
}

func TestASimulationResizesOnlyWithMemoryUse(t *testing.T) {
	dir := t.TempDir()
	printed := thaw(t, dir, "simulate", "sequential", "--out", "out").exits(t, 0).stdout.String()
	stored, _ := os.ReadFile(filepath.Join(dir, "out", "report.md"))
	for _, report := range []string{printed, string(stored)} {
		if strings.Count(report, "q-resources") != 1 || !strings.Contains(report, "q-resources has no figures") {
			t.Errorf("got %s", report)
		}
	}
	summary := thaw(t, dir, "simulate", "sequential", "--memory-use", "10Mi", "--json").exits(t, 0).summary(t)
	if arm := summary.Arms[2]; len(summary.NotRun) > 0 || arm.Policy != "q-resources" || arm.IdleGBSeconds >= summary.Arms[0].IdleGBSeconds {
		t.Errorf("got %+v", summary)
	}
}
