// Package promtest runs a real Prometheus for tests.
package promtest

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

// Past is what one gateway was asked to do. It was scraped once a minute.
type Past struct {
	From, To time.Time
	// Calls gives, for each "name.namespace", the calls that ended in the minute that began at a time.
	Calls map[string]func(minute time.Time) int
}

func (p Past) samples() string {
	var text strings.Builder
	names, totals := slices.Sorted(maps.Keys(p.Calls)), map[string]int{}
	for at := p.From; !at.After(p.To); at = at.Add(time.Minute) {
		const target = `job="past",instance="gateway"`
		fmt.Fprintf(&text, "up{%s} 1 %d\n", target, at.Unix())
		for _, name := range names {
			if at.After(p.From) {
				totals[name] += p.Calls[name](at.Add(-time.Minute))
			}
			if totals[name] > 0 {
				fmt.Fprintf(&text, "%s{%s,function_name=%q,code=\"200\"} %d %d\n", openfaas.MetricFinished, target, name, totals[name], at.Unix())
			}
		}
	}
	return text.String()
}

// Start serves the past, if any, and scrapes the targets' /metrics every second. It returns the URL.
func Start(t testing.TB, past *Past, targets ...string) string {
	t.Helper()
	server := Server{Config: "scrape_configs: [{job_name: live, scrape_interval: 1s, static_configs: [{targets: [" + strings.Join(targets, ", ") + "]}]}]"}
	if past != nil {
		server.Samples = past.samples()
	}
	return server.Start(t)
}

// Server is a Prometheus that Start cannot describe. All of it is optional.
type Server struct {
	// Config is the text of prometheus.yml.
	Config string
	// Samples are stored beforehand. They are in OpenMetrics, without its last line.
	Samples string
	Flags   []string
}

// Start runs it until the test ends, and returns its URL once it is ready.
func (s Server) Start(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	command := func(program, input, content string, args ...string) *exec.Cmd {
		testkit.Write(t, filepath.Join(dir, input), content)
		made := exec.CommandContext(t.Context(), need.Program(t, program), args...)
		made.Dir = dir
		return made
	}
	if s.Samples != "" {
		backfill := command("promtool", "past", s.Samples+"# EOF\n", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=1500h", "past")
		if said, err := backfill.CombinedOutput(); err != nil {
			t.Fatalf("backfilling: %v\n%s", err, said)
		}
	}
	flags := []string{"--config.file=prometheus.yml", "--storage.tsdb.path=data", "--storage.tsdb.retention.time=50y", "--web.listen-address=127.0.0.1:0"}
	server := command("prometheus", "prometheus.yml", s.Config, append(flags, s.Flags...)...)
	log, err := server.StderrPipe()
	testkit.Must(t, err)
	testkit.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return awaitAddress(t, log)
}

var listening = regexp.MustCompile(`"Listening on".* address=(\S+)`)

// awaitAddress reads the port from the log, since one that was chosen beforehand might be taken meanwhile.
func awaitAddress(t testing.TB, log io.Reader) string {
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if found := listening.FindStringSubmatch(said.String()); found != nil && strings.Contains(said.String(), "Server is ready") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return "http://" + found[1]
		}
	}
	t.Fatalf("Prometheus did not start:\n%s", &said)
	return ""
}
