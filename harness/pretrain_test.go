package harness

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd/policy/thaw"
)

func trainThaw(t *testing.T, spec string) (path string, content []byte) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "model.json")
	status, _, stderr := runThaw(t.Context(), "train", "--policy", spec, "--trace", "synthetic", "--part", "1/2", "--days", "1-3", "--model", path, "--out", t.TempDir())
	content, err := os.ReadFile(path)
	if status != 0 || err != nil {
		t.Fatalf("exit status %d, %v: %s", status, err, stderr)
	}
	return path, content
}

func TestThawTrainedOnOnePartServesTheOther(t *testing.T) {
	const spec = "thaw:steps=600,without=synthetic"
	path, first := trainThaw(t, spec)
	if _, second := trainThaw(t, spec); !bytes.Equal(first, second) {
		t.Error("two trainings differ")
	}
	arms := simulated(t, "--trace", "synthetic", "--part", "2/2", "--days", "1-2", "--history", "1d", "--policy", "keepalive", "--policy", "thaw:model="+path)
	if keepalive, learned := totalCost(arms[0]), totalCost(arms[1]); learned > 0.8*keepalive {
		t.Errorf("it costs %.0f, and a keep-alive %.0f", learned, keepalive)
	}
}

func TestInputsThatAreLeftOutGetNoWeight(t *testing.T) {
	_, content := trainThaw(t, "thaw:steps=5,without=rates")
	model, err := thaw.Decode(content)
	if err != nil {
		t.Fatal(err)
	}
	// The rates come first.
	if unit := model.Minute[0][0]; unit[0] != 0 || unit[20] == 0 {
		t.Errorf("got %v", unit)
	}
}

func TestEachPolicysTrainingRefusesTheOthersFlags(t *testing.T) {
	for want, args := range map[string][]string{
		"are for q-resources":   {"--policy", "thaw", "--labels", "labels.csv"},
		"are for --policy thaw": {"--part", "1/2"},
		"such as 2/2":           {"--policy", "thaw", "--part", "3/2"},
	} {
		args = append(args, "train", "--trace", "synthetic", "--model", filepath.Join(t.TempDir(), "model.json"))
		if status, _, stderr := runThaw(t.Context(), args...); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%v: exit status %d: %s", args, status, stderr)
		}
	}
}
