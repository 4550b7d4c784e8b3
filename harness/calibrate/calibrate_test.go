package calibrate_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/calibrate"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

const ms = time.Millisecond

var start = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)

// arm makes up the records of an hour's run of functions f and g.
type arm struct {
	results.Records
	incomplete bool
}

func (a *arm) event(function, replica string, at time.Duration, state platform.State) *platform.ReplicaEvent {
	a.Replicas = append(a.Replicas, platform.ReplicaEvent{At: start.Add(at), Function: function, Replica: replica, State: state})
	return &a.Replicas[len(a.Replicas)-1]
}

// life adds a replica, and returns its last event.
func (a *arm) life(function string, asked, starting, drained, stopping time.Duration) *platform.ReplicaEvent {
	name := fmt.Sprint(function, len(a.Replicas))
	a.event(function, name, asked, platform.Starting)
	a.event(function, name, asked+starting, platform.Ready)
	a.event(function, name, drained, platform.Draining)
	return a.event(function, name, drained+stopping, platform.Gone)
}

func (a *arm) request(function string, due, latency time.Duration) *results.Request {
	a.Requests = append(a.Requests, results.Request{Function: function, Replica: "r", Due: start.Add(due), Request: measure.Request{Latency: latency}})
	return &a.Requests[len(a.Requests)-1]
}

// sample adds one of f's.
func (a *arm) sample(from, to, cpu time.Duration, milliCPU int64) {
	a.Usage = append(a.Usage, platform.UsageSample{
		Function: "f", Replica: "r", From: start.Add(from), To: start.Add(to), CPU: cpu, Limits: openfaas.Limits{MilliCPU: milliCPU},
	})
}

var must = testkit.Must

func store(t testing.TB, change func(*results.Summary), arms ...arm) string {
	t.Helper()
	folder, err := results.Create(t.TempDir(), "test", start)
	must(t, err)
	s := results.Summary{
		Complete: true, Mode: results.Live, Started: start, Scenario: results.Scenario{Name: "test", ScoredSeconds: 3600},
		Runtime: &runtimes.Info{Name: "docker"}, Machine: results.Machine{Cores: 4},
	}
	for i, a := range arms {
		a.Start = start
		name, err := folder.WriteRecords(t.Context(), i, "p", a.Records, time.Second)
		must(t, err)
		s.Complete = s.Complete && !a.incomplete
		s.Arms = append(s.Arms, results.Arm{Complete: !a.incomplete, Folder: name, Functions: []results.Function{{Name: "f"}, {Name: "g"}}})
	}
	if change != nil {
		change(&s)
	}
	must(t, folder.WriteSummary(s))
	return folder.Path()
}

func fromRun(t testing.TB, dir string) (times *calibrate.Times, f, g timing.Profile) {
	t.Helper()
	times, err := calibrate.FromRun(t.Context(), dir)
	must(t, err)
	f, _ = times.Of("f")
	g, _ = times.Of("g")
	return times, f, g
}

func wantMean(t *testing.T, what string, got timing.Distribution, want time.Duration) {
	t.Helper()
	if got == nil || (got.Mean()-want).Abs() > 2 {
		t.Errorf("%s: got %v, want a mean of %v", what, got, want)
	}
}

func TestStartsAndStopsLeaveOutSetUpAndCleanUp(t *testing.T) {
	var first, second arm
	first.life("f", -9*time.Second, 8*time.Second, time.Minute, 100*ms)
	first.life("g", -9*time.Second, 7*time.Second, time.Hour, 5*time.Second)
	first.life("f", 2*time.Minute, 400*ms, 3*time.Minute, 2300*ms).Busy = 2 * time.Second
	first.life("f", 4*time.Minute, 500*ms, 5*time.Minute, time.Minute).Cause = errors.New("killed")
	first.event("g", "never-ready", time.Minute, platform.Starting)
	first.event("g", "never-ready", 2*time.Minute, platform.Gone)
	second.life("f", time.Minute, 900*ms, 10*time.Minute, 6*time.Second)
	second.life("g", -time.Second, 900*ms, 10*time.Minute+5*ms, 6*time.Second)
	second.incomplete = true

	times, f, g := fromRun(t, store(t, nil, first, second))
	for name, p := range map[string]timing.Profile{"f": f, "g, from the pool": g, "pooled": times.Pooled()} {
		wantMean(t, name+" start", p.ColdStart, 600*ms)
		wantMean(t, name+" stop", p.Stop, 200*ms)
		if p.Exec != nil || p.CPUShare != 0 {
			t.Errorf("%s: no request, but %+v", name, p)
		}
	}
	if got, want := times.Describe(), "Times were measured in an incomplete live run of test on the docker runtime, on 2026-03-04: 3 starts and 0 requests. The median start-up was 500ms."; got != want {
		t.Error(got)
	}
	if _, had := times.Of("h"); had {
		t.Error("the run had no h")
	}
}

func TestSetUpAndCleanUpServeIfThereIsNothingElse(t *testing.T) {
	var a arm
	a.life("f", -3*time.Second, time.Second, time.Hour, 100*ms)
	a.life("g", -3*time.Second, 2*time.Second, time.Hour, 300*ms)
	times, f, g := fromRun(t, store(t, nil, a))
	wantMean(t, "f's start", f.ColdStart, time.Second)
	wantMean(t, "g's stop", g.Stop, 300*ms)
	if !strings.Contains(times.Describe(), "2 starts during set-up") {
		t.Error(times.Describe())
	}
}

func TestExecIsOfSuccessesThatHadTheirReplicaToThemselves(t *testing.T) {
	var a arm
	for at := time.Duration(0); at < 20*time.Minute; at += time.Minute {
		cold := a.request("f", at, 1013*ms)
		cold.Lag, cold.Wait = 3*ms, time.Second
		a.request("f", at+2*time.Second, 70*ms).Failed = true
		a.request("f", at+3*time.Second, 500*ms)
		a.request("f", at+3100*ms, 50*ms)
		a.request("f", at+3400*ms, 200*ms)
		a.sample(at, at+4*time.Second, 5*4*ms, 0)
		a.sample(at+4*time.Second, at+30*time.Second, time.Second, 0)
		a.request("g", at+5*time.Second, 30*ms)
		a.request("g", at+5*time.Second, 50*ms)
	}
	times, f, g := fromRun(t, store(t, nil, a))
	wantMean(t, "f", f.Exec, 10*ms)
	wantMean(t, "g, never alone", g.Exec, 40*ms)
	wantMean(t, "pooled", times.Pooled().Exec, 30*ms)
	if f.CPUShare != 0.4 || g.CPUShare != 0 || times.Pooled().CPUShare != 0.4 {
		t.Errorf("shares %v, %v and %v", f.CPUShare, g.CPUShare, times.Pooled().CPUShare)
	}
}

// throttled is the simulator's model, for requests that are each sent a pause after the last one ended.
func throttled(execs []time.Duration, share float64, milliCPU int64, pause time.Duration) (a arm, mean time.Duration) {
	now, cpuFreeAt := time.Second, time.Duration(0)
	for _, exec := range execs {
		cpu := time.Duration(float64(exec) * share)
		cpuFreeAt = max(now-timing.QuotaPeriod, cpuFreeAt) + cpu*1000/time.Duration(milliCPU)
		end := max(now+exec, cpuFreeAt)
		a.request("f", now, end-now)
		a.sample(now, end, cpu, milliCPU)
		mean, now = mean+(end-now)/time.Duration(len(execs)), end+pause+1
	}
	return a, mean
}

func TestSimulatingAtTheSameLimitGivesBackTheMeasuredTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		typical := time.Duration(math.Pow(10, 6+3*random.Float64()))
		share, limit := min(1, 1.3*random.Float64()), []int64{100, 500, 2000}[random.IntN(3)]
		pause := []time.Duration{0, time.Minute}[random.IntN(2)]
		execs := make([]time.Duration, 200)
		for i := range execs {
			execs[i] = time.Duration(float64(typical) * (0.2 + random.ExpFloat64()))
		}
		live, measured := throttled(execs, share, limit, pause)
		_, f, _ := fromRun(t, store(t, nil, live))
		for i, rank := range random.Perm(len(execs)) {
			execs[i] = f.Exec.Quantile((float64(rank) + 0.5) / float64(len(execs)))
		}
		// Back to back, the order of the requests has a little say in how long they are held.
		tolerance := map[bool]float64{true: 0.05, false: 0.002}[pause == 0]
		if _, simulated := throttled(execs, f.CPUShare, limit, pause); math.Abs(float64(simulated)/float64(measured)-1) > tolerance {
			t.Errorf("%v at a share of %.2f and %dm, pausing %v: measured %v, simulated %v", typical, share, limit, pause, measured, simulated)
		}
	}
}

func TestThrottlingIsTakenOutOnlyWhereItWasEnforced(t *testing.T) {
	a, _ := throttled([]time.Duration{200 * ms, 200 * ms}, 1, 250, time.Minute)
	_, f, _ := fromRun(t, store(t, nil, a))
	wantMean(t, "enforced", f.Exec, 200*ms)
	_, free, _ := fromRun(t, store(t, func(s *results.Summary) { s.Runtime.Unenforced = []string{"CPU limits"} }, a))
	wantMean(t, "unenforced", free.Exec, 700*ms)
	if f.CPUShare != 1 || free.CPUShare != 2.0/7 {
		t.Errorf("shares %v and %v", f.CPUShare, free.CPUShare)
	}
}

func TestRareSlowRequestsKeepTheirWeight(t *testing.T) {
	var a arm
	for i := range 2501 {
		a.request("f", time.Duration(i)*time.Second, ms)
	}
	a.Requests[77].Latency += 2501 * 100 * time.Microsecond
	_, f, _ := fromRun(t, store(t, nil, a))
	wantMean(t, "exec", f.Exec, 1100*time.Microsecond)
	if got := f.Exec.Quantile(0.99); got != ms {
		t.Errorf("p99 is %v", got)
	}
}

func TestTheReleasedFormatCalibrates(t *testing.T) {
	times, err := calibrate.FromRun(t.Context(), "../results/testdata/format1")
	must(t, err)
	p, _ := times.Of("fibonacci")
	wantMean(t, "start", p.ColdStart, (5444154+4015863)/2)
	if !strings.HasSuffix(times.Describe(), "tiny on the process runtime, on 2027-01-02: 4 starts and 24 requests. "+
		"The median start-up was 6.94ms, and the median execution time was 615µs.") || p.CPUShare == 0 {
		t.Errorf("%s %+v", times.Describe(), p)
	}
}

func TestRefusals(t *testing.T) {
	var a arm
	a.request("f", 0, ms)
	broken := func(name string) string {
		dir := store(t, nil, a)
		must(t, os.WriteFile(filepath.Join(dir, "1-p", name), []byte("x\n"), 0o600))
		return dir
	}
	for want, dir := range map[string]string{
		"summary.json: no such file":             t.TempDir(),
		"the run was simulated":                  store(t, func(s *results.Summary) { s.Mode = results.Simulated }, a),
		"no arm has stored its records":          store(t, nil),
		"no request succeeded":                   store(t, nil, arm{}),
		"requests.jsonl:1: ":                     broken("requests.jsonl"),
		"invocations.csv: found no known header": broken("invocations.csv"),
		"replicas.csv: found no known header":    broken("replicas.csv"),
		"usage.csv: found no known header":       broken("usage.csv"),
	} {
		if _, err := calibrate.FromRun(t.Context(), dir); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkMillionRequests(b *testing.B) {
	var a arm
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1_000_000 {
		at := time.Duration(i) * 3 * ms
		if a.request("f", at, time.Duration(random.ExpFloat64()*1e6)); i%300 == 0 {
			a.sample(at, at+900*ms, 100*ms, 500)
		}
	}
	dir := store(b, nil, a)
	b.ReportAllocs()
	for b.Loop() {
		fromRun(b, dir)
	}
}

func TestResizesSpoilNoTimeAndMemoryUseIsThePeak(t *testing.T) {
	var steady, shrunk arm
	steady.life("f", time.Minute, 400*ms, 2*time.Minute, 100*ms)
	for i, memory := range []int64{10 << 20, 30 << 20, 20 << 20} {
		steady.sample(time.Duration(i)*time.Second, time.Duration(i+1)*time.Second, 0, 0)
		steady.Usage[i].MemoryBytes = memory
	}
	shrunk.life("f", time.Minute, 2*time.Second, 2*time.Minute, 100*ms)
	shrunk.event("f", "f0", time.Minute+time.Second, platform.Resized)
	lastResized := func(s *results.Summary) { s.Arms[len(s.Arms)-1].Functions[0].Resizing = &results.Resizing{Resizes: 1} }

	times, f, g := fromRun(t, store(t, lastResized, steady, shrunk))
	wantMean(t, "beside an arm that did not resize", f.ColdStart, 400*ms)
	if f.MemoryUse != 30<<20 || g.MemoryUse != 0 || times.Pooled().MemoryUse != 0 {
		t.Errorf("f uses %d bytes, g %d, and any other %d", f.MemoryUse, g.MemoryUse, times.Pooled().MemoryUse)
	}
	_, f, _ = fromRun(t, store(t, lastResized, shrunk))
	wantMean(t, "alone", f.ColdStart, 2*time.Second)
}
