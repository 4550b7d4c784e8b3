// Package e2e tests the two commands as users run them.
package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	// These tie the test cache to the programs that TestMain builds.
	_ "github.com/thaw/thaw/agentd"
	_ "github.com/thaw/thaw/harness"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/testkit"
)

// bin holds thaw and agentd.
var bin string

func TestMain(m *testing.M) {
	testkit.Main(m, &bin, "../cmd/thaw", "../../agentd/cmd/agentd")
}

// program is a running command. Its output may be read once it has been waited for.
type program struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// start runs a program in dir. It is interrupted when the test ends, if it has not finished.
func start(t *testing.T, dir, path string, args ...string) *program {
	t.Helper()
	p := &program{Cmd: exec.CommandContext(t.Context(), path, args...)}
	p.Dir, p.Stdout, p.Stderr = dir, &p.stdout, &p.stderr
	p.Env = append(os.Environ(), "OPENFAAS_PASSWORD="+password)
	p.Cancel, p.WaitDelay = func() error { return p.Process.Signal(os.Interrupt) }, 30*time.Second
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = p.Wait()
		if t.Failed() {
			t.Logf("%s\n%s%s", p, &p.stdout, &p.stderr)
		}
	})
	return p
}

const password = "not-a-real-password"

func thaw(t *testing.T, dir string, args ...string) *program {
	t.Helper()
	return start(t, dir, filepath.Join(bin, "thaw"), args...)
}

func agentd(t *testing.T, args ...string) *program {
	t.Helper()
	return start(t, "", filepath.Join(bin, "agentd"), args...)
}

func (p *program) exits(t *testing.T, status int) *program {
	t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != status {
		t.Fatalf("want exit status %d, got %v", status, err)
	}
	return p
}

func (p *program) interrupt(t *testing.T) *program {
	t.Helper()
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *program) summary(t *testing.T) (summary results.Summary) {
	t.Helper()
	if err := json.Unmarshal(p.stdout.Bytes(), &summary); err != nil {
		t.Fatal(err)
	}
	return summary
}

// folderWith writes files, given as name and content in turn, to a new folder.
func folderWith(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		testkit.Write(t, filepath.Join(dir, files[i]), files[i+1])
	}
	return dir
}
