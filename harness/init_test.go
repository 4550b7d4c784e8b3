package harness_test

import (
	"os"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/table/tabletest"
	"github.com/thaw/thaw/scenarios"
)

func stackWith(name string) string {
	return "provider: {name: openfaas}\nfunctions:\n  '" + name + "': {image: mine}\n"
}

// wantExit returns all that the command printed.
func wantExit(t *testing.T, want int, line string) string {
	t.Helper()
	var printed strings.Builder
	if status := harness.Main(t.Context(), strings.Fields(line), &printed, &printed); status != want {
		t.Fatalf("thaw %s: exit status %d, want %d\n%s", line, status, want, &printed)
	}
	return printed.String()
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestInitWritesAScenarioThatRuns(t *testing.T) {
	t.Chdir(tabletest.Save(t, map[string]string{"stack.yml": stackWith("null")}))
	// The name is a built-in's, which the printed command must not run instead.
	printed := wantExit(t, cli.Done, "init --out burst")
	_, next, _ := strings.Cut(printed, "\n  thaw ")
	next, _, _ = strings.Cut(next, "\n")
	wantExit(t, cli.Done, next)

	hinted := strings.NewReplacer("  - \"null\"\n", "", "# - {", "- {").Replace(contentOf(t, "burst"))
	if err := os.WriteFile("hinted.yaml", []byte(hinted), 0o600); err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	if status := harness.Main(t.Context(), []string{"simulate", "hinted.yaml", "-f", "stack.yml"}, &output, &output); status == cli.BadInput {
		t.Errorf("the commented examples do not load: %s", &output)
	}

	_, schema, _ := strings.Cut(strings.Split(hinted, "\n")[0], "# yaml-language-server: $schema=")
	if contentOf(t, schema) != string(scenarios.Schema) || wantExit(t, cli.Done, "init --schema") != string(scenarios.Schema) {
		t.Error("the schema is not the built-in one")
	}
}

func TestInitFindsTheStackAsFaasCLIDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	if printed := wantExit(t, cli.BadInput, "init"); !strings.Contains(printed, "--stack") {
		t.Error(printed)
	}
	t.Chdir(tabletest.Save(t, map[string]string{"stack.yaml": stackWith("first"), "stack.yml": stackWith("second")}))
	wantExit(t, cli.Done, "init")
	wantExit(t, cli.Done, "init -f stack.yml --out other.yaml")
	if !strings.Contains(contentOf(t, "scenario.yaml"), "- first\n") || !strings.Contains(contentOf(t, "other.yaml"), "- second\n") {
		t.Error("the wrong stack was read")
	}
}

func TestInitReplacesNothing(t *testing.T) {
	files := map[string]string{"stack.yml": stackWith("a"), "scenario.yaml": "mine", "scenario.schema.json": "mine too"}
	t.Chdir(tabletest.Save(t, files))
	wantExit(t, cli.BadInput, "init")
	wantExit(t, cli.BadInput, "init --out stack.yml")
	wantExit(t, cli.Done, "init --out new.yaml")
	for name, content := range files {
		if contentOf(t, name) != content {
			t.Errorf("%s was changed", name)
		}
	}
}
