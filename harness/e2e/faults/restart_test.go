package faults

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/thaw/thaw/agentd/policy/thaw/arrivals"
	"github.com/thaw/thaw/agentd/state"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/runtimes/process"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

// calledMinutes is how many minutes with a call thaw's saved state knows of. It reads a copy, since agentd may be running.
func (s *site) calledMinutes(function string) int64 {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join(s.state, "thaw", function+".state"))
	if err != nil {
		return 0
	}
	copied := s.t.TempDir()
	store, err := state.Open(copied, "thaw", slog.New(slog.DiscardHandler))
	must(s.t, err)
	defer store.Close()
	must(s.t, os.WriteFile(filepath.Join(copied, "thaw", function+".state"), content, 0o600))
	saved, found := store.Load(function)
	if !found {
		s.t.Fatalf("the state of %s is damaged", function)
	}
	// The history follows the number of the policy's format.
	var known arrivals.History
	_, err = binary.Decode(saved.Scaler[1:], binary.LittleEndian, &known)
	must(s.t, err)
	return known.Called
}

func TestARestartUnderLoadKeepsReplicasAndLearning(t *testing.T) {
	t.Parallel()
	s := newSite(t, process.New())
	s.deploy("busy", map[string]string{openfaas.MaxLabel: "3"})
	s.deploy("before-stop", nil)
	s.deploy("before-kill", nil)
	running := s.agentd().decides(1)
	// About 40 at once would fill more than its 3 replicas, so only forgetting could lower the count.
	stop := s.load("busy", 4*time.Second, func() time.Duration { return 100 * time.Millisecond })
	s.awaitReady("busy", 3)
	retired := len(s.replicas("busy", platform.Draining, false))

	s.mustAnswer("before-stop")
	running.decides(2).end(syscall.SIGTERM)
	running = s.agentd().decides(3)
	s.mustAnswer("before-kill")
	testkit.Await(t, "it has saved while it runs", func() bool { return s.calledMinutes("before-kill") > 0 })
	running.end(syscall.SIGKILL)
	running = s.agentd().decides(5)
	if said := s.agentd().exits(cli.Failed); !strings.Contains(said, "a running agentd keeps its state there") {
		t.Errorf("a second agentd said:\n%s", said)
	}
	running.decides(1).end(syscall.SIGTERM)

	if now := len(s.replicas("busy", platform.Draining, false)); now != retired || s.desired("busy") != 3 {
		t.Errorf("%d replicas were retired, and %d are left", now-retired, s.desired("busy"))
	}
	// The last run has saved these afresh, and saw neither called.
	if stopped, killed := s.calledMinutes("before-stop"), s.calledMinutes("before-kill"); stopped == 0 || killed == 0 {
		t.Errorf("it remembers calls in %d and %d minutes", stopped, killed)
	}
	for _, result := range stop() {
		if result.failure != "" {
			t.Errorf("%+v", result)
		}
	}
}

func TestADamagedFileIsSetAsideAndTheRestAreKept(t *testing.T) {
	t.Parallel()
	s := newSite(t, process.New())
	s.deploy("damaged", nil)
	s.deploy("whole", nil)
	first := s.agentd().decides(1)
	s.mustAnswer("damaged", "whole")
	first.decides(2).end(syscall.SIGTERM)
	path := filepath.Join(s.state, "thaw", "damaged.state")
	must(t, os.Truncate(path, 100))
	cut, _ := os.ReadFile(path)

	said := s.agentd().decides(1).end(syscall.SIGTERM)
	aside, _ := filepath.Glob(path + ".aside-*")
	if len(aside) != 1 || !strings.Contains(said, aside[0]) {
		t.Fatalf("set aside: %v", aside)
	}
	if kept, _ := os.ReadFile(aside[0]); string(kept) != string(cut) || s.calledMinutes("damaged") != 0 || s.calledMinutes("whole") == 0 {
		t.Error("the damaged file was changed or believed, or the other was lost")
	}
}

func TestEveryFunctionAnswersWithoutAgentd(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, process.New())
			s.deploy("asleep", nil)
			s.deploy("awake", map[string]string{openfaas.ScaleLabelPrefix + "zero": "false"})
			running := s.agentd("--policy", "keepalive:idle=1s")
			testkit.Await(t, "one is at zero", func() bool { return s.desired("asleep") == 0 })
			running.end(signal)
			if s.desired("asleep") != 0 || s.desired("awake") != 1 {
				t.Error("the counts were not left as they were")
			}
			s.mustAnswer("asleep", "awake")
		})
	}
}

func TestCredentialsAreNeverShown(t *testing.T) {
	t.Parallel()
	const token = "not-a-real-token"
	s := newSite(t, process.New())
	s.deploy("f", nil)
	s.environment = []string{history.TokenVariable + "=" + token}
	// Some proxies' error pages repeat the request.
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint("repeating ", r.Header.Get("Authorization"), " ", given), http.StatusBadRequest)
	})
	s.apiFault.Store(&echo)
	running := s.agentd("--prometheus", s.proxy.URL, "--log-level", "debug", "--dry-run")
	s.awaitFaults(2)
	s.apiFault.Store(nil)
	running.decides(1)
	s.apiFault.Store(&echo)
	var shown string
	testkit.Await(t, "the status shows the fault", func() bool {
		_, shown = running.get("/status")
		return strings.Contains(shown, "repeating")
	})
	for _, path := range []string{"/metrics", "/healthz", "/readyz"} {
		_, page := running.get(path)
		shown += page
	}
	shown += running.end(syscall.SIGTERM)
	noted, err := os.ReadFile(filepath.Join(s.state, "gateway.json"))
	must(t, err)
	shown += string(noted) + s.agentd("--gateway", strings.Replace(s.proxy.URL, "//", "//admin:"+password+"@", 1)).exits(cli.BadInput)
	for _, secret := range []string{password, token, base64.StdEncoding.EncodeToString([]byte(openfaas.User + ":" + password))} {
		if strings.Contains(shown, secret) {
			t.Errorf("%s is in:\n%s", secret, shown)
		}
	}
}
