// Package faults does to a real agentd, beside the embedded platform, what production will.
package faults

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"

	// This ties the test cache to the program that TestMain builds.
	_ "github.com/thaw/thaw/agentd"
	"github.com/thaw/thaw/agentd/monitor"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/testkit"
)

const password = "not-a-real-password"

// bin holds agentd.
var bin string

func TestMain(m *testing.M) {
	testkit.Main(m, &bin, "../../../agentd/cmd/agentd")
}

var must = testkit.Must

// daemon is a process of agentd.
type daemon struct {
	t       *testing.T
	command *exec.Cmd

	mu     sync.Mutex
	output bytes.Buffer
}

// agentd starts one that manages all of the site's functions, in the site's state folder.
func (s *site) agentd(args ...string) *daemon {
	s.t.Helper()
	d := &daemon{t: s.t}
	d.command = exec.CommandContext(s.t.Context(), filepath.Join(bin, "agentd"),
		append([]string{"--gateway", s.proxy.URL, "--metrics", s.proxy.URL, "--all", "--state", s.state, "--listen", "127.0.0.1:0"}, args...)...)
	d.command.Env, d.command.Stdout, d.command.Stderr = append([]string{cli.PasswordVariable + "=" + password}, s.environment...), d, d
	must(s.t, d.command.Start())
	s.t.Cleanup(func() {
		_ = d.command.Wait()
		if bytes.Contains(d.output.Bytes(), []byte("DATA RACE")) || s.t.Failed() {
			s.t.Errorf("agentd said:\n%s", &d.output)
		}
	})
	return d
}

func (d *daemon) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.Write(p)
}

func (d *daemon) said() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.String()
}

var serving = regexp.MustCompile(`serving.* address=(\S+)\n`)

func (d *daemon) get(path string) (code int, body string) {
	d.t.Helper()
	testkit.Await(d.t, "agentd listens", func() bool { return serving.MatchString(d.said()) })
	response, err := http.Get("http://" + serving.FindStringSubmatch(d.said())[1] + path)
	must(d.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(d.t, err)
	return response.StatusCode, string(content)
}

func (d *daemon) status() (status monitor.Status) {
	d.t.Helper()
	_, body := d.get("/status")
	must(d.t, json.Unmarshal([]byte(body), &status))
	return status
}

// decides waits for so many more ticks that have data.
func (d *daemon) decides(ticks int64) *daemon {
	d.t.Helper()
	decided := func() int64 {
		totals := d.status().Loop.Totals
		return totals.Ticks - totals.BlindTicks
	}
	goal := decided() + ticks
	testkit.Await(d.t, "agentd has decided", func() bool { return decided() >= goal })
	return d
}

func (d *daemon) exits(status int) string {
	d.t.Helper()
	if err := d.command.Wait(); d.command.ProcessState.ExitCode() != status {
		d.t.Fatalf("want exit status %d, got %v", status, err)
	}
	return d.said()
}

func (d *daemon) end(signal syscall.Signal) string {
	d.t.Helper()
	must(d.t, d.command.Process.Signal(signal))
	if signal == syscall.SIGKILL {
		return d.exits(-1)
	}
	return d.exits(cli.Done)
}
