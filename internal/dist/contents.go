package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/thaw/thaw/harness/builtin"
)

const module = "github.com/thaw/thaw"

var commands = []string{module + "/harness/cmd/thaw", module + "/agentd/cmd/agentd"}

type file struct {
	content []byte
	mode    int64
}

// contents are the files of one target's archive, by name.
func contents(ctx context.Context, version string, t target, all []target) (map[string]file, error) {
	scratch, err := os.MkdirTemp("", "thaw-dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	build := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X " + module + "/internal/cli.version=" + version, "-o", scratch}
	if _, err := t.goCommand(ctx, append(build, commands...)...); err != nil {
		return nil, err
	}
	programs := map[string]string{}
	for _, command := range commands {
		programs[path.Base(command)] = filepath.Join(scratch, path.Base(command))
	}
	// Processes need the host's functions, and containers those for Linux, perhaps on another processor.
	hosts := []target{t}
	for _, other := range all {
		hosts = append(hosts, target{"linux", other.arch})
	}
	for _, host := range hosts {
		name, err := builtin.ShippedName(host.os, host.arch)
		if err == nil {
			programs[name], err = builtin.Binary(ctx, host.os, host.arch)
		}
		if err != nil {
			return nil, err
		}
	}

	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	others, err := notices(ctx, t)
	if err != nil {
		return nil, err
	}
	files := map[string]file{"LICENSE": {licence, 0o644}, "THIRD_PARTY_NOTICES.txt": {others, 0o644}}
	for name, path := range programs {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files[name] = file{content, 0o755}
	}
	return files, nil
}

// goCommand runs go for the target, with none of the user's own settings.
func (t target) goCommand(ctx context.Context, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "go", args...)
	command.Env, command.Stderr = append(command.Environ(), builtin.BuildEnv(t.os, t.arch)...), os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s for %s/%s: %w", args[0], t.os, t.arch, err)
	}
	return output, nil
}
