package docs

import (
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thaw/thaw"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/harness/pretrain"
	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/harness/train"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/table/tabletest"
)

var (
	// placeholder is a word that the reader, or the shell, replaces.
	placeholder = regexp.MustCompile(`(^|[=:])[A-Z]+\b|\$|…|\.\.\.`)
	makeTargets = strings.Fields(strings.Join(regexp.MustCompile(`(?m)^\.PHONY:(.*\\\n)*.*`).FindAllString(string(must(os.ReadFile("../Makefile"))), -1), " "))
)

func checkRunSpec(spec string) error {
	_, err := policy.ParseSpec(spec, catalog.With())
	return err
}

func checkTrainingSpec(spec string) error {
	if strings.HasPrefix(spec, "thaw") {
		_, err := pretrain.ParseSettings(spec)
		return err
	}
	_, err := train.ParseSettings(spec)
	return err
}

// checkCommand finds what does not exist in a command of Thaw's or of its Makefile. It passes any other.
func checkCommand(all map[string]help, words []string) (err error) {
	if words[0] == "make" {
		return checkMake(all, words[1:])
	}
	h, ours := all[path.Base(words[0])]
	if !ours {
		return nil
	}
	for words = words[1:]; len(h.commands) > 0 && len(words) > 0 && words[0][0] != '-' && !placeholder.MatchString(words[0]); words = words[1:] {
		if h, ours = all[strings.Join(h.path, " ")+" "+words[0]]; !ours {
			return fmt.Errorf("there is no command %s", words[0])
		}
	}
	checkSpec := checkRunSpec
	if slices.Contains(h.path, "train") {
		checkSpec = checkTrainingSpec
	}
	for i, word := range words {
		flag, value, joined := strings.Cut(strings.Trim(word, "[]()"), "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		if strings.HasPrefix(flag, "-") && !slices.Contains(h.flags, flag) {
			err = errors.Join(err, fmt.Errorf("there is no flag %s", flag))
		} else if flag == "--policy" && value != "" && !placeholder.MatchString(value) {
			err = errors.Join(err, checkSpec(value))
		}
	}
	if strings.Contains(h.usage, "SCENARIO") && len(words) > 0 && !isPath(words[0]) && words[0][0] != '-' && !placeholder.MatchString(words[0]) {
		_, unknown := scenario.Load(words[0])
		err = errors.Join(err, unknown)
	}
	return err
}

func checkMake(all map[string]help, words []string) (err error) {
	for _, word := range words {
		if flags, ok := strings.CutPrefix(word, "ARGS="); ok {
			err = errors.Join(err, checkCommand(all, commandsIn("thaw eval SCENARIO " + flags)[0]))
		} else if !strings.Contains(word, "=") && word[0] != '-' && !slices.Contains(makeTargets, word) {
			err = errors.Join(err, fmt.Errorf("the Makefile has no target %s", word))
		}
	}
	return err
}

func isPath(word string) bool { return strings.ContainsAny(word, "./") }

func TestWhatDoesNotExistIsFound(t *testing.T) {
	all := tree(t)
	for _, line := range []string{
		"bin/thaw trace export", "thaw eval sequential --fast", "thaw eval serial", "agentd --policy=thaw:speed=1",
		"thaw train --policy thaw:cold-cost=1m", "make coffee", "make eval-trace ARGS='--policy none'",
	} {
		if checkCommand(all, commandsIn(line)[0]) == nil {
			t.Errorf("%s passed", line)
		}
	}
}

// script is the commands of a block, if it has any.
func script(block excerpt) string {
	switch block.label {
	case "sh", "bash", "shell":
		return block.text
	case "console":
		return strings.Join(regexp.MustCompile(`(?m)^\$ (.*\\\n)*.*`).FindAllString(block.text, -1), "\n")
	}
	return ""
}

func TestCommandsAndSpecsExist(t *testing.T) {
	all := tree(t)
	for _, p := range pages() {
		var scripts []excerpt
		for _, block := range p.blocks {
			scripts = append(scripts, excerpt{place: block.place, text: script(block)})
		}
		for _, line := range p.prose {
			for _, span := range codeSpan.FindAllStringSubmatch(line.text, -1) {
				scripts = append(scripts, excerpt{place: line.place, text: span[1]})
				name, settings, _ := strings.Cut(span[1], ":")
				if checkRunSpec(name) != nil || !strings.Contains(strings.TrimSuffix(settings, "="), "=") || strings.Contains(settings, " ") || placeholder.MatchString(settings) {
					continue
				}
				if err := checkRunSpec(span[1]); err != nil && checkTrainingSpec(span[1]) != nil {
					t.Errorf("%s: %v", line.place, err)
				}
			}
		}
		for _, s := range scripts {
			for _, words := range commandsIn(s.text) {
				if err := checkCommand(all, words); err != nil {
					t.Errorf("%s: %s: %v", s.place, strings.Join(words, " "), err)
				}
			}
		}
	}
}

// usersFiles are those that the manual supposes its reader to have.
func usersFiles() map[string]string {
	var week strings.Builder
	week.WriteString("timestamp,function,duration\n")
	for hour := range 7*24 + 1 {
		fmt.Fprintf(&week, "%d,api-orders,0.2\n%[1]d,hello-world,0.1\n", 1_796_083_200+3600*hour)
	}
	return map[string]string{"stack.yml": string(thaw.Stack), "week.csv": week.String(), "week.csv.gz": week.String()}
}

// offline is a command as it can be run here in little time, or nil. A sweep and the synthetic trace are cut down.
func offline(words []string) []string {
	line := strings.Join(words[1:], " ")
	if path.Base(words[0]) != "thaw" || !regexp.MustCompile(`^(simulate|report|trace info|init|policies|completion|help|--version)\b`).MatchString(line) {
		return nil
	}
	for i, word := range words[1:] {
		_, err := os.Stat(word)
		isInput := words[i] != "--out" && (isPath(word) || slices.Contains([]string{"--trace", "--calibrate", "info", "report"}, words[i]))
		if placeholder.MatchString(word) || isInput && err != nil && word != "synthetic" {
			return nil
		}
	}
	quick := slices.DeleteFunc(slices.Concat([]string{"thaw"}, words[1:]), func(word string) bool { return word == "--frontier" })
	if slices.Contains(words, "synthetic") {
		quick = append(quick, "--sample", "2")
	}
	if words[1] == "simulate" {
		quick = append(quick, "--quick")
	}
	return quick
}

// A page's commands run in order in one folder, so that one can use what another wrote.
func TestOfflineCommandsRun(t *testing.T) {
	ran := 0
	for _, p := range pages() {
		t.Run(path.Base(p.path), func(t *testing.T) {
			t.Chdir(tabletest.Save(t, usersFiles()))
			for _, block := range p.blocks {
				for _, words := range commandsIn(script(block)) {
					if words = offline(words); words == nil {
						continue
					}
					ran++
					if status, _, stderr := run(t, words...); status != cli.Done {
						t.Errorf("%s: %s: exit status %d\n%s", block.place, strings.Join(words, " "), status, stderr)
					}
					t.Log(words)
				}
			}
		})
	}
	if ran == 0 {
		t.Error("no command was run")
	}
}
