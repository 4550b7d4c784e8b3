package speed

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/testkit"
)

// shortestRow is how long quick work is repeated for.
const shortestRow = 100 * time.Millisecond

var bin string

func TestMain(m *testing.M) { testkit.Main(m, &bin) }

// build builds as users do, and only once a benchmark asks.
var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("make", "-s", "-C", "../../..", "install", "GOBIN="+bin).CombinedOutput()
})

// command runs in a new folder, and finds thaw and agentd in bin.
func command(b *testing.B, path string, args ...string) *exec.Cmd {
	if said, err := build(); err != nil {
		b.Fatalf("%v\n%s", err, said)
	}
	made := exec.CommandContext(b.Context(), path, args...)
	made.Dir, made.Env = b.TempDir(), append(os.Environ(), "OPENFAAS_PASSWORD="+openfaastest.Password, "THAW_TOKEN=")
	return made
}

// cost adds up runs or requests.
type cost struct {
	times     int
	wall, cpu time.Duration
	peakKiB   float64
}

func (c *cost) add(other cost) {
	*c = cost{c.times + other.times, c.wall + other.wall, c.cpu + other.cpu, max(c.peakKiB, other.peakKiB)}
}

// measured reports the mean cost of work, which it repeats while that is quick.
func measured(b *testing.B, work func() cost) {
	var total cost
	for b.Loop() {
		for spent := total.wall; total.wall-spent < shortestRow; {
			total.add(work())
		}
	}
	total.report(b)
}

func (c *cost) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.wall.Seconds()*1000/float64(c.times), "wall-ms")
	b.ReportMetric(c.cpu.Seconds()*1000/float64(c.times), "cpu-ms")
	b.ReportMetric(c.peakKiB*1024/1e6, "peak-MB")
}

// run goes through GNU time, since Linux would count this process's memory in the peak of its own child.
func run(b *testing.B, program string, args ...string) cost {
	timed := command(b, need.Program(b, "time"), append([]string{"-f", "peak %M", filepath.Join(bin, program)}, args...)...)
	began := time.Now()
	said, err := timed.CombinedOutput()
	wall := time.Since(began)
	if err != nil {
		b.Fatalf("%s: %v\n%s", timed, err, said)
	}
	return cost{1, wall, timed.ProcessState.UserTime() + timed.ProcessState.SystemTime(), number(b, said, `peak (\d+)\n$`)}
}

func number(b *testing.B, text []byte, pattern string) float64 {
	found := regexp.MustCompile(pattern).FindSubmatch(text)
	if found == nil {
		b.Fatalf("no %s in:\n%.2000s", pattern, text)
	}
	value, err := strconv.ParseFloat(string(found[1]), 64)
	testkit.Must(b, err)
	return value
}

// server is a running program. Its costs leave out those of its replicas.
type server struct {
	pid   int
	url   string
	began time.Time
	stop  func()
}

// serve starts a program with a --listen of its own, and waits until the path answers with 200.
func serve(b *testing.B, ready, program string, args ...string) *server {
	address := testkit.FreeAddress(b)
	running := command(b, filepath.Join(bin, program), append(args, "--listen", address)...)
	log, err := os.Create(filepath.Join(running.Dir, "log"))
	testkit.Must(b, err)
	defer log.Close()
	running.Stdout, running.Stderr, running.WaitDelay = log, log, time.Minute
	running.Cancel = func() error { return running.Process.Signal(os.Interrupt) }
	s := &server{url: "http://" + address, began: time.Now(), stop: sync.OnceFunc(func() { _, _ = running.Cancel(), running.Wait() })}
	testkit.Must(b, running.Start())
	b.Cleanup(s.stop)
	for s.pid = running.Process.Pid; send(b.Context(), "GET", s.url+ready, nil, io.Discard) != nil; time.Sleep(time.Millisecond) {
		if time.Since(s.began) > time.Minute {
			said, _ := os.ReadFile(log.Name())
			b.Fatalf("%s is not ready:\n%s", running, said)
		}
	}
	return s
}

// soFar is the cost since the start.
func (s *server) soFar(b *testing.B) cost {
	wall := time.Since(s.began)
	// This is clock_getcpuclockid. The times in /proc are only to 10 ms.
	var cpu unix.Timespec
	testkit.Must(b, unix.ClockGettime(int32(^s.pid<<3|2), &cpu))
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	testkit.Must(b, err)
	return cost{1, wall, time.Duration(cpu.Nano()), number(b, status, `VmHWM:\s*(\d+)`)}
}

// spends repeats work for at least a time. The peak is the highest since the server began.
func (s *server) spends(b *testing.B, least time.Duration, work func(b *testing.B)) cost {
	before, began, times := s.soFar(b), time.Now(), 0
	for ; times == 0 || time.Since(began) < least; times++ {
		work(b)
	}
	wall, after := time.Since(began), s.soFar(b)
	return cost{times, wall, after.cpu - before.cpu, after.peakKiB}
}

func (s *server) row(b *testing.B, name string, work func(b *testing.B)) {
	b.Run(name, func(b *testing.B) { measured(b, func() cost { return s.spends(b, shortestRow, work) }) })
}

// step is a row for work that changes the server. It is done exactly once, whichever rows were asked for.
func (s *server) step(b *testing.B, name string, work func(b *testing.B)) {
	spent := s.spends(b, 0, work)
	b.Run(name, spent.report)
}

// gets has a row for each of the paths.
func (s *server) gets(b *testing.B, paths ...string) {
	for _, path := range paths {
		s.row(b, "GET "+path, func(b *testing.B) { testkit.Must(b, send(b.Context(), "GET", s.url+path, nil, io.Discard)) })
	}
}

func (s *server) call(b *testing.B, method, path string, body []byte) []byte {
	var answer bytes.Buffer
	testkit.Must(b, send(b.Context(), method, s.url+path, body, &answer))
	return answer.Bytes()
}

func send(ctx context.Context, method, url string, body []byte, answer io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.SetBasicAuth("admin", openfaastest.Password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		said, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s %s: %s: %s", method, url, response.Status, said)
	}
	_, err = io.Copy(answer, response.Body)
	return err
}
