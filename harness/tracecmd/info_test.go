package tracecmd

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/testkit"
)

const smallTrace = `# thaw trace 1, step 60s, from 2026-12-01T00:00:00Z, to 2026-12-09T06:00:00Z
# note: Something was missing.
timestamp,function,count,duration_seconds
2026-12-01T00:00:00Z,api,1200,0.5
2026-12-02T10:30:00Z,api,800,1
2026-12-02T10:30:00Z,mail,497,
2026-12-05T00:00:00Z,report,3,2
`

func TestInfoDescribesATrace(t *testing.T) {
	t.Chdir(t.TempDir())
	got := thaw(t.Context(), "info", testkit.Write(t, "my week.csv", smallTrace))
	_, text, _ := strings.Cut(got.stdout, "Synthetic")
	want := `       no
Start           2026-12-01T00:00:00Z
Span            8d6h
Step            1m
Functions       3
Requests        2,500
Busiest minute  1,297 requests, at 2026-12-02T10:30:00Z
Per function    least 3, p25 3, median 497, p75 2,000, p99 2,000, most 2,000 requests
Median duration 700ms, of the functions' means
Triggers        unknown
Known           durations for 2 functions, start-up times for 0, memory for 0

       Requests   Share  Busiest functions
          2,000   80.0%  api
            497   19.9%  mail
              3    0.1%  report

Notes:
- Something was missing.
- There is no duration in 1 of 4 rows.

To compare policies on it:
  thaw simulate --trace 'my week.csv' --history 6d
`
	if diff := cmp.Diff(want, text); diff != "" {
		t.Error(diff, got.stderr)
	}
}

func TestInfoListsEachFunctionAsJSON(t *testing.T) {
	var d description
	got := thaw(t.Context(), "info", "--json", "--functions", "api,m*", testkit.Write(t, filepath.Join(t.TempDir(), "t.csv"), smallTrace))
	if err := json.Unmarshal([]byte(got.stdout), &d); err != nil {
		t.Fatal(err, got.stderr)
	}
	want := []function{{Name: "api", Requests: 2000, BusiestMinute: 1200, DurationSeconds: new(0.7)}, {Name: "mail", Requests: 497, BusiestMinute: 497}}
	if diff := cmp.Diff(want, d.Functions); diff != "" || d.Format != 1 || !strings.Contains(d.Simulate, " --functions 'api,m*' ") {
		t.Error(diff, d)
	}
}

func TestInfoKeepsNamesAsTextWithinThePage(t *testing.T) {
	long := strings.Repeat("函数", 60)
	d := description{Name: long, Credit: long + " " + long, Requests: 1, Notes: []string{"\x1b[2J" + long}, Triggers: map[string]int{"\a" + long: 1}}
	d.Functions = []function{{Name: "\u202e\x1b]0;title\n" + long, Requests: 1}}
	for line := range strings.Lines(d.page().String()) {
		if twwidth.Width(line) > pageWidth || strings.ContainsAny(line, "\x1b\a\u202e") {
			t.Errorf("bad line %q", line)
		}
	}
}

func TestSyntheticIsBuiltInAndAFileOfThatNameCanBeRead(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Write(t, "synthetic", smallTrace)
	if got := thaw(t.Context(), "info", "./synthetic"); !strings.Contains(got.stdout, "Synthetic       no") {
		t.Errorf("got %+v", got)
	}
	got := thaw(t.Context(), "info", "synthetic", "--sample", "10", "--seed", "7", "--days", "2-5", "--date-order", "dmy")
	for _, want := range []string{"Synthetic       yes", "Functions       10\n", "--trace synthetic --sample 10 --seed 7 --days 2-5 --date-order dmy --history 3d\n"} {
		if !strings.Contains(got.stdout, want) {
			t.Errorf("%+v lacks %q", got, want)
		}
	}
}

func TestInfoBlamesBadInput(t *testing.T) {
	t.Chdir(t.TempDir())
	for message, args := range map[string][]string{
		"want one PATH": {"info"},
		"absent.csv":    {"info", "absent.csv"},
		"--days is":     {"info", "synthetic", "--days", "3-1"},
		"timer-01":      {"info", "synthetic", "--functions", "timer-1"},
	} {
		expectFailure(t, thaw(t.Context(), args...), cli.BadInput, message, ".")
	}
}

func TestTheSuggestedHistoryIsRoundAndLeavesTimeToScore(t *testing.T) {
	for span, want := range map[time.Duration]string{12 * day: "9d", 7 * day: "5d", day: "18h", 8 * hour: "6h", 108 * minute: "1h20m", 10 * minute: "8m", time.Second: "0s"} {
		if got := simulateCommand("t.csv", trace.Selection{}, span); got != "thaw simulate --trace t.csv --history "+want {
			t.Errorf("for %v: %s, want %s", span, got, want)
		}
	}
}

func TestAShellReadsBackEveryWord(t *testing.T) {
	bash := need.Program(t, "bash")
	for _, text := range []string{"a.csv", "it's here", "$(echo x) `echo y` *", "~", "a\nb\x1b[2J'1", "é\xff", ""} {
		word := plain.ShellWord(text)
		if got, err := exec.CommandContext(t.Context(), bash, "-c", "printf %s "+word).Output(); string(got) != text || strings.ContainsAny(word, "\n\x1b") {
			t.Errorf("%q as %s reads back as %q, %v", text, word, got, err)
		}
	}
}
