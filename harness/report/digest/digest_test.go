package digest

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/results"
)

const released = "../../results/testdata/format1"

func read(t *testing.T, dir string) (results.Summary, Digest, error) {
	t.Helper()
	s, err := results.ReadSummary(dir)
	if err != nil {
		t.Fatal(err)
	}
	d, err := Read(t.Context(), s, dir)
	return s, d, err
}

func sumOf(timeline Timeline) (total results.TimelineBin) {
	for _, bin := range timeline {
		total.Add(bin.TimelineBin)
	}
	return total
}

func TestALiveArmsDetailsAddUpToItsMeasures(t *testing.T) {
	s, d, err := read(t, released)
	if err != nil {
		t.Fatal(err)
	}
	near := cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) <= 0.01*b })
	for i, arm := range s.Arms {
		got, want := sumOf(d.Arms[i].Total), results.TimelineBin{Requests: arm.Requests, ColdStarts: arm.ColdStarts, ReplicaSeconds: arm.ReplicaSeconds}
		if diff := cmp.Diff(want, got, near) + cmp.Diff(arm.Latency, d.Arms[i].Latencies.Latency(), near); diff != "" {
			t.Errorf("%s: %s", arm.Policy, diff)
		}
		for _, f := range arm.Functions {
			want := results.TimelineBin{Requests: f.Requests, ColdStarts: f.ColdStarts, ReplicaSeconds: f.ReplicaSeconds}
			if diff := cmp.Diff(want, sumOf(d.Arms[i].Timelines[f.Name]), near); diff != "" {
				t.Errorf("%s under %s: %s", f.Name, arm.Policy, diff)
			}
		}
	}
}

func TestAnAbsentFileIsPassedOverAndADamagedOneIsNamed(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(released)); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(filepath.Join(dir, "1-openfaas-rps")); err != nil {
		t.Fatal(err)
	}
	if _, d, err := read(t, dir); err != nil || d.Arms[0].Total != nil || d.Arms[1].Total == nil {
		t.Fatalf("got %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "2-openfaas-ce", "replicas.csv"), []byte("function_name,state\nf,thawed\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := read(t, dir); err == nil || !strings.Contains(err.Error(), "replicas.csv:2: state is") {
		t.Errorf("got %v", err)
	}
}

func TestInvocationsAreAveragedOverRunsAndGroupedWhenMany(t *testing.T) {
	v := Invocations{Width: 1}
	for _, row := range []results.InvocationRow{
		{Invocation: 1, Latency: time.Second, HasCPU: true, CPUCores: 0.5}, {Invocation: 1, Latency: 3 * time.Second}, {Invocation: 2, Latency: 2 * time.Second, Failed: true},
	} {
		v.add(row, 2*time.Second)
	}
	check := func(quantity Quantity, want map[int]float64) {
		t.Helper()
		if diff := cmp.Diff(want, maps.Collect(v.Means(quantity))); diff != "" {
			t.Error(diff)
		}
	}
	check(Latency, map[int]float64{1: 2, 2: 2})
	check(SLOMisses, map[int]float64{1: 0.5, 2: 1})
	check(CPU, map[int]float64{1: 0.5})
	check(Memory, map[int]float64{})
	v.add(results.InvocationRow{Invocation: 4 * groups, Latency: 9 * time.Second}, time.Hour)
	check(Latency, map[int]float64{1: 2, 4*groups - 3: 9})
}
