package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thaw/thaw/agentd"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/harness"
	"github.com/thaw/thaw/harness/runtimes/choose"
	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/internal/cli"
)

var programs = []string{"thaw", "agentd"}

func run(t *testing.T, words ...string) (status int, stdout, stderr string) {
	main := harness.Main
	if words[0] == "agentd" {
		main = agentd.Main
	}
	var out, errs strings.Builder
	status = main(t.Context(), words[1:], &out, &errs)
	return status, out.String(), errs.String()
}

// help is what a command says of itself.
type help struct {
	path, commands, flags []string
	usage, examples       string
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  (\S+)`)
	listedFlag    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
	nextSection   = regexp.MustCompile(`\n\n\S`)
)

// tree has the help of every command of both programs, by its words.
func tree(t *testing.T) map[string]help {
	all := map[string]help{}
	var visit func(path ...string)
	visit = func(path ...string) {
		status, text, stderr := run(t, append(slices.Clone(path), "--help")...)
		if status != cli.Done {
			t.Fatalf("%s --help: %s", path, stderr)
		}
		section := func(title string) string {
			_, rest, _ := strings.Cut(text, "\n"+title+":\n")
			return nextSection.Split(rest, 2)[0]
		}
		h := help{path: path, usage: section("Usage"), examples: section("Examples")}
		for _, flag := range listedFlag.FindAllStringSubmatch(section("Flags"), -1) {
			h.flags = append(h.flags, strings.Fields(flag[1]+" "+flag[2])...)
		}
		for _, command := range listedCommand.FindAllStringSubmatch(section("Available Commands"), -1) {
			h.commands = append(h.commands, command[1])
			visit(append(slices.Clone(path), command[1])...)
		}
		all[strings.Join(path, " ")] = h
	}
	for _, program := range programs {
		visit(program)
	}
	return all
}

// completions are what a shell is offered for the last of the words.
func completions(t *testing.T, path []string, words ...string) (offers []string) {
	_, stdout, _ := run(t, slices.Concat(path[:1], []string{"__completeNoDesc"}, path[1:], words)...)
	lines := strings.Split(strings.TrimSpace(stdout), "\n")
	return lines[:len(lines)-1]
}

func wantOffered(t *testing.T, h help, typed []string, wanted ...string) {
	t.Helper()
	offers := completions(t, h.path, typed...)
	for _, word := range wanted {
		if !slices.Contains(offers, word) {
			t.Errorf("%q does not complete to %s, but to %q", typed, word, offers)
		}
	}
}

func wantSuggestion(t *testing.T, meant string, words ...string) {
	t.Helper()
	status, _, stderr := run(t, words...)
	if _, hint, _ := strings.Cut(stderr, "did you mean"); status != cli.BadInput || !strings.Contains(hint, meant) {
		t.Errorf("%s: want %s suggested, got exit status %d and %s", words, meant, status, stderr)
	}
}

func TestEveryCommandHasExamplesAVersionCompletionAndSuggestions(t *testing.T) {
	all := tree(t)
	if _, walked := all["thaw trace info"]; !walked {
		t.Fatal("the help lists no commands")
	}
	for name, h := range all {
		t.Run(name, func(t *testing.T) {
			if !strings.Contains(h.examples, name+" ") && !strings.Contains(h.examples, name+"\n") && !strings.HasSuffix(h.examples, name) {
				t.Error("its help has no example of it")
			}
			for _, words := range commandsIn(h.examples) {
				if err := checkCommand(all, words); err != nil {
					t.Errorf("%s: %v", words, err)
				}
			}
			if _, got, _ := run(t, append(h.path, "--version")...); got != h.path[0]+" version "+cli.Version()+"\n" {
				t.Errorf("--version printed %q", got)
			}
			wantOffered(t, h, []string{""}, h.commands...)
			wantOffered(t, h, []string{"-"}, h.flags...)
			wantSuggestion(t, "--version", append(h.path, "--versionx")...)
			wantSuggestion(t, "--version", append(h.path, "-version=1")...)
			for _, command := range h.commands {
				wantSuggestion(t, command, append(h.path, command+"x", "--json")...)
			}
			if strings.Contains(h.usage, "SCENARIO") {
				wantOffered(t, h, []string{""}, scenario.Builtins()...)
				wantSuggestion(t, "sequential", append(h.path, "sequental")...)
				wantSuggestion(t, "keepalive", append(h.path, "random", "--policy", "keep-alive")...)
				wantSuggestion(t, "cold-cost", append(h.path, "random", "--policy", "thaw:coldcost=1m")...)
			}
			if slices.Contains(h.flags, "--runtime") {
				wantOffered(t, h, []string{"--runtime", ""}, choose.Names...)
			}
			if name == "thaw train" {
				wantOffered(t, h, []string{"--policy", "thaw:"}, "thaw:steps=")
			} else if slices.Contains(h.flags, "--policy") {
				for _, kind := range catalog.With() {
					wantOffered(t, h, []string{"--policy", ""}, kind.Name)
					for _, key := range kind.Keys {
						wantOffered(t, h, []string{"--policy", kind.Name + ":"}, kind.Name+":"+key.Name+"=")
					}
				}
			}
		})
	}
}

func TestAKeyThatWasGivenIsNotOfferedAgain(t *testing.T) {
	const given = "openfaas-rps:idle=5m,"
	offers := completions(t, []string{"agentd"}, "--policy", given)
	if !slices.Contains(offers, given+"target=") || slices.Contains(offers, given+"idle=") {
		t.Errorf("got %q", offers)
	}
}

func TestEachShellHasAScript(t *testing.T) {
	for _, program := range programs {
		for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
			if status, script, _ := run(t, program, "completion", shell); status != cli.Done || !strings.Contains(script, "__"+program+"_") {
				t.Errorf("%s completion %s: exit status %d", program, shell, status)
			}
		}
	}
}
