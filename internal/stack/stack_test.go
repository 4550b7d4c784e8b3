package stack_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/stack"
	"github.com/thaw/thaw/internal/testkit"
)

// head ends at line 5, inside a function.
const head = "provider:\n  name: openfaas\nfunctions:\n  fn:\n    image: fn\n"

func parse(t *testing.T, file, source string) *stack.Stack {
	t.Helper()
	s, err := stack.Parse(file, []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// deployments.json holds the bodies that faas-cli 0.18.12 sent for stack.yml, with STACK_TEST_SET=value.
func TestDeploysWhatFaasCLIDoes(t *testing.T) {
	t.Setenv("STACK_TEST_SET", "value")
	recorded, err := os.ReadFile("testdata/deployments.json")
	if err != nil {
		t.Fatal(err)
	}
	var sent []openfaas.Deployment
	if err := json.Unmarshal(recorded, &sent); err != nil {
		t.Fatal(err)
	}
	s, err := stack.Load("testdata/stack.yml")
	if err != nil {
		t.Fatal(err)
	}
	want := []stack.Function{{Deployment: sent[0], Line: 15}, {Deployment: sent[1], Line: 47}}
	if diff := cmp.Diff(want, s.Functions, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestRefusals(t *testing.T) {
	t.Setenv("LINES", "1\n\n\n")
	many := head
	for i := range stack.MaxFunctions {
		many += fmt.Sprintf("  f%d: {image: fn}\n", i)
	}
	for source, want := range map[string]string{
		"":                           "s.yml:1: the stack has no functions",
		"functions: {f: {image: f}}": "s.yml:1: the file needs the key provider",
		strings.Replace(head, "openfaas", "faas", 1):                                "s.yml:2: the provider's name must be openfaas",
		head + "version: 2":                                                         "s.yml:6: version must be 1.0",
		head + "  Big_Name: {image: f}":                                             `s.yml:6: function name "Big_Name" must be`,
		head + "  other: {lang: go}":                                                `s.yml:6: "other" needs the key image`,
		head + "  other:":                                                           `s.yml:6: function "other": image is required`,
		head + "  other: {image: '${STACK_TEST_UNSET}/f'}":                          `s.yml:6: image "/f" is not a whole image name`,
		head + "  fn: {image: f}":                                                   `s.yml:6: key "fn" is repeated`,
		head + "    environmnt: {}":                                                 `s.yml:6: unknown key "environmnt"; did you mean "environment"?`,
		head + "    constraints: [a==b]":                                            "s.yml:6: constraints are not supported",
		head + "    namespace: dev":                                                 `s.yml:6: namespace "dev" is not supported`,
		head + "    limits:\n      memory: 128m":                                    `s.yml:7: limits: memory "128m" must be`,
		head + "    requests:\n      gpu: 1":                                        `s.yml:7: unknown key "gpu"`,
		head + "    readonly_root_filesystem: maybe":                                `s.yml:6: "readonly_root_filesystem" must be true or false`,
		head + "    secrets:\n      - ../key":                                       "s.yml:7: a secret's name must",
		head + "    environment: [A=1]":                                             `s.yml:6: "environment" must be a mapping`,
		head + "    environment_file: [no.yml]":                                     `s.yml:6: cannot read environment_file "no.yml": no such file`,
		head + "    labels: {com.openfaas.scale.type: cpu}":                         `s.yml:6: label "com.openfaas.scale.type" is "cpu", which is not supported`,
		head + "    labels: {com.openfaas.scale.mxa: 2}":                            `did you mean "max"?`,
		head + "    labels: {com.openfaas.scale.min: many}":                         `s.yml:6: label com.openfaas.scale.min is "many"`,
		head + "    labels: {com.openfaas.scale.min: 3, com.openfaas.scale.max: 2}": `s.yml:4: function "fn": label com.openfaas.scale.min is 3, above`,
		head + "    annotations: {com.openfaas.profile: gpu}":                       `s.yml:6: annotation "com.openfaas.profile" is not supported`,
		head + "    fprocess: ${OPEN":                                               "s.yml:6: bad substitution",
		head + "    fprocess: ${LINES:1:-1}":                                        "s.yml:6: bad substitution",
		head + "    fprocess: ${LINES}\n    namespace: dev":                         "s.yml:7: namespace",
		head + "    fprocess: " + strings.Repeat("$$", 1001):                        "s.yml:6: the line has more than the limit of 1000",
		many: "s.yml:3: 1001 functions are more than the limit of 1000",
	} {
		_, err := stack.Parse("s.yml", []byte(source))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.200q gives %v; want only %q", source, err, want)
		}
	}
}

func TestErrorsShowNoValues(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PLAIN", "hunter2")
	t.Setenv("STAR", "*hunter2")
	t.Setenv("BREAK", "x\n    hunter2: y")
	testkit.Write(t, "dotenv", "PASSWORD=hunter2\n")
	testkit.Write(t, "colon", "PASSWORD=hunter2: x\n")
	testkit.Write(t, "flat", "PASSWORD: hunter2\n")
	testkit.Write(t, "tag", "environment:\n  PASSWORD: !hunter2 x\n")
	for _, setting := range []string{
		"limits: {memory: '${PLAIN}'}", "namespace: ${PLAIN^^}", "fprocess: ${STAR}", "fprocess: ${BREAK}",
		"labels: {com.openfaas.scale.max: '${PLAIN}'}", "environment_file: ['${PLAIN}']", "secrets: ['key=hunter2']",
		"environment: {max_inflight: hunter2}", "environment: {PASSWORD=hunter2}", "environment: {A: [hunter2]}",
		"environment: {A: !!int hunter2}", `environment: {A: "hunter2\0"}`,
		"environment_file: [dotenv]", "environment_file: [colon]", "environment_file: [flat]", "environment_file: [tag]",
	} {
		_, err := stack.Parse("s.yml", []byte(head+"    "+setting))
		if err == nil || strings.Contains(strings.ToLower(err.Error()), "hunter2") {
			t.Errorf("%s gives %v", setting, err)
		}
	}
}

func TestAVariableThatBreaksTheYAMLIsNamed(t *testing.T) {
	t.Setenv("FINE", "fine")
	t.Setenv("COLON", "hunter2: x")
	t.Setenv("QUOTE", "'hunter2")
	const before, after = head + "    environment:\n      a: ${FINE}\n", "\n      z: ${FINE}\n"
	for line, want := range map[string]string{
		"      b: ${COLON}":               "s.yml:8: the YAML breaks when this line's variables are filled in: check ${COLON}, or",
		"      b: ${QUOTE}":               "s.yml:8: the YAML breaks when this line's variables are filled in: check ${QUOTE}, or",
		"      b: ${FINE}:${THAW_NO_TAG}": "check ${FINE}, ${THAW_NO_TAG} (unset or empty), or",
	} {
		_, err := stack.Parse("s.yml", []byte(before+line+after))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", line, err)
		}
	}
	if _, err := stack.Parse("s.yml", []byte(before+"      b: c: d"+after)); err == nil || strings.Contains(err.Error(), "variables") {
		t.Errorf("a fault of the file's own: got %v", err)
	}
}

func TestEnvironmentFileInTheWorkingDirectoryComesFirst(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"app", "."} {
		testkit.Write(t, filepath.Join(dir, "env.yml"), "environment: {from: "+dir+"}")
		if got := parse(t, "app/s.yml", head+"    environment_file: [env.yml]").Functions[0].EnvVars["from"]; got != dir {
			t.Errorf("read the file in %q, want %q", got, dir)
		}
	}
}

func TestSecrets(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Write(t, "app/.secrets/key", "\xff one\n")
	testkit.Write(t, "vault/key", "two")
	s := parse(t, "app/s.yml", head+"    secrets: [key]\n  other:\n    image: f\n    secrets:\n      - key\n      - lost\n")
	for dir, want := range map[string]string{"": "\xff one\n", "vault": "two"} {
		got, err := s.Secrets(dir, s.Functions[:1])
		if err != nil || !cmp.Equal(got, map[string][]byte{"key": []byte(want)}) {
			t.Errorf("in %q: got %q, %v", dir, got, err)
		}
	}
	_, err := s.Secrets("", s.Functions)
	if want := `app/s.yml:11: cannot read secret "lost" of function other from app/.secrets/lost: no such file or directory`; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(head + "    labels: &l {a: ${A:-b}}\n    environment: {<<: *l, c: 1}\n    limits: {cpu: 1}\n    secrets: [a]\n")
	f.Fuzz(func(t *testing.T, source string) {
		if strings.Contains(source, "environment_file") {
			t.Skip("would read whichever file it names")
		}
		s, err := stack.Parse("s.yml", []byte(source))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "s.yml:") {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		for _, function := range s.Functions {
			if err := function.Validate(); err != nil {
				t.Errorf("accepted an invalid function: %v", err)
			}
		}
	})
}
