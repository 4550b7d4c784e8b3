package tracecmd

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/durations"
)

const (
	minute, hour, day = time.Minute, time.Hour, durations.Day
	api, rare, other  = "api.openfaas-fn", "rare.openfaas-fn", "=api.staging"
)

// every plays the scrapes after the epoch, up to a time.
func every(interval, until time.Duration, play func(now time.Duration)) {
	for now := time.Duration(0); now <= until; now += interval {
		play(now)
	}
}

// offBeat plays an hour's scrapes, none of which falls on the end of a step.
func offBeat(play func(now time.Duration)) {
	every(15*time.Second, hour-1, func(now time.Duration) { play(now + 7*time.Second) })
}

// times is one call at each of the times, and none at any other.
func times(now time.Duration, when ...time.Duration) int {
	if slices.Contains(when, now) {
		return 1
	}
	return 0
}

// Unless a case says otherwise, it is imported for its first hour, and every row must be the truth.
var importCases = []struct {
	name     string
	play     func(w *world)
	from, to time.Duration
	// blurred is where only each function's total is known.
	blurred [2]time.Duration
	// notes has a part of each that is due.
	notes   []string
	failure string
}{
	{
		name: "eight days, asked for with time to spare",
		from: -2 * day, to: 9 * day, blurred: [2]time.Duration{5 * day, 5*day + 3*hour + minute},
		play: func(w *world) {
			g := w.gateway()
			g.counters[[2]string{api, "200"}] = tally{4_000_000, 1e6}
			g.scrape(0, "gateway", "a")
			every(30*time.Second, 8*day-1, func(now time.Duration) {
				now += 30 * time.Second
				if now%(2*day) == hour+30*time.Second || now == 3*day {
					g.restart()
				}
				g.call(now, api, "200", w.random.IntN(9))
				g.call(now, api, "500", w.random.IntN(200)/199)
				g.call(now, other, "200", times(now, 36*hour, 5*day+hour, 7*day))
				if now <= 5*day || now > 5*day+3*hour {
					g.scrape(now, "gateway", "a")
				}
			})
		},
		notes: []string{
			"begins at " + at(0) + ", not " + at(-2*day), "ends at " + at(8*day), "no data for 3h, in one gap from " + at(5*day),
			"spread evenly", "restarted",
		},
	},
	{
		name: "a counter that passes its old value in the step of a restart",
		play: func(w *world) {
			g := w.gateway()
			every(10*time.Second, hour, func(now time.Duration) {
				if now == 20*minute+30*time.Second || now == 40*minute+10*time.Second {
					g.restart()
				}
				g.call(now, api, "200", 150*times(now, minute)+times(now, 20*minute+10*time.Second, 20*minute+30*time.Second, 40*minute+10*time.Second)+
					300*times(now, 20*minute+50*time.Second)+900*times(now, 40*minute+40*time.Second))
				g.scrape(now, "gateway", "a")
			})
		},
		notes: []string{"restarted"},
	},
	{
		name: "a rare function that comes back from each restart no lower",
		play: func(w *world) {
			g := w.gateway()
			every(15*time.Second, hour, func(now time.Duration) {
				if now == 20*minute || now == 40*minute {
					g.restart()
				}
				g.call(now, rare, "200", times(now, 10*minute, 30*minute)+3*times(now, 50*minute))
				g.scrape(now, "gateway", "a")
			})
		},
		notes: []string{"restarted"},
	},
	{
		name: "replicas, one of which is replaced",
		play: func(w *world) {
			steady, replaced, name := w.gateway(), w.gateway(), "b"
			every(15*time.Second, hour, func(now time.Duration) {
				if now == 30*minute+30*time.Second {
					replaced, name = w.gateway(), "c"
				}
				steady.call(now, api, "200", min(int(now), 60))
				replaced.call(now, api, "200", min(int(now), 60))
				replaced.call(now, api, "502", 200*times(now, 30*minute+30*time.Second))
				steady.scrape(now, "gateway", "a")
				replaced.scrape(now, "gateway", name)
			})
		},
	},
	{
		name:    "a replica that goes unscraped while another does not",
		blurred: [2]time.Duration{10 * minute, 41 * minute},
		play: func(w *world) {
			a, b := w.gateway(), w.gateway()
			every(15*time.Second, hour, func(now time.Duration) {
				a.call(now, api, "200", min(int(now), 2))
				b.call(now, api, "200", min(int(now), 5))
				if a.scrape(now, "gateway", "a"); now <= 10*minute || now > 40*minute {
					b.scrape(now, "gateway", "b")
				}
			})
		},
		notes: []string{"605 of the calls were counted across a gap"},
	},
	{
		name: "a fresh gateway that is first seen in the period",
		from: -hour,
		play: func(w *world) {
			g := w.gateway()
			g.counters[[2]string{api, "200"}] = tally{1, 0.1}
			offBeat(func(now time.Duration) {
				g.call(now, api, "200", min(int(now/(15*time.Second)), 3))
				g.scrape(now, "gateway", "a")
			})
		},
		notes: []string{"begins at " + at(0)},
	},
	{
		name: "a small, steady counter that is first seen in the period",
		from: -hour,
		play: func(w *world) {
			g := w.gateway()
			g.counters[[2]string{rare, "200"}] = tally{90, 9}
			offBeat(func(now time.Duration) {
				g.call(now, api, "200", times(now, 30*minute+7*time.Second))
				g.scrape(now, "gateway", "a")
			})
		},
		notes: []string{"begins at"},
	},
	{
		name: "the only pod is replaced",
		play: func(w *world) {
			g, name := w.gateway(), "p1"
			g.counters[[2]string{api, "200"}] = tally{1, 0.1}
			offBeat(func(now time.Duration) {
				if now == 30*minute+7*time.Second {
					g, name = w.gateway(), "p2"
				}
				g.call(now, api, "200", min(int(now/(15*time.Second)), 10))
				g.scrape(now, "gateway", name)
			})
		},
	},
	{
		name: "an old gateway that is found late",
		play: func(w *world) {
			a, b := w.gateway(), w.gateway()
			b.counters[[2]string{api, "200"}] = tally{70_000, 7000}
			every(15*time.Second, hour, func(now time.Duration) {
				a.call(now, api, "200", min(int(now), 2))
				if a.scrape(now, "gateway", "a"); now >= 30*minute {
					b.call(now, api, "200", min(int(now-30*minute), 5))
					b.scrape(now, "gateway", "b")
				}
			})
		},
		notes: []string{"70000 in all, are left out"},
	},
	{
		name: "a series that is kept only from late on, and a new one under a flood",
		play: func(w *world) {
			g := w.gateway()
			every(15*time.Second, hour, func(now time.Duration) {
				if now == 10*minute {
					g.counters[[2]string{rare, "200"}] = tally{900_000, 7000}
				}
				if now > 30*minute {
					g.call(now, api, "200", 40_000)
				}
				g.scrape(now, "gateway", "a")
			})
		},
		notes: []string{"900000 in all, are left out"},
	},
	{name: "twins at one address", play: twins("a"), notes: []string{"counted once"}},
	{name: "twins at two addresses", play: twins("service"), notes: []string{"counted once"}},
	{
		name: "two gateways with the same load, under two jobs",
		play: func(w *world) {
			a, b := w.gateway(), w.gateway()
			every(15*time.Second, hour, func(now time.Duration) {
				a.call(now, api, "200", min(int(now), 4))
				b.call(now, api, "200", min(int(now), 4))
				a.scrape(now, "east", "a")
				b.scrape(now, "west,=1+1", "b")
			})
		},
		notes: []string{"summed over the jobs `east`, `west,'=1+1`"},
	},
	{
		name: "NaN, and no durations",
		play: func(w *world) {
			every(15*time.Second, hour, func(now time.Duration) {
				value := any(500 + 7*int((now+45*time.Second)/minute))
				if now == 30*minute {
					value = "NaN"
				}
				w.sample(now, "gateway_function_invocation_total", fmt.Sprintf("world=%q,function_name=%q", w.name, api), value)
				w.truth[place{min(now, hour-1).Truncate(minute), "api"}] = tally{7, math.NaN()}
			})
		},
		notes: []string{"NaN"},
	},
	{
		name: "a period that begins after the data do",
		from: 20 * minute, to: 40 * minute,
		play: func(w *world) {
			g := w.gateway()
			every(15*time.Second, hour, func(now time.Duration) {
				g.call(now, api, "200", w.random.IntN(9))
				g.scrape(now, "gateway", "a")
			})
		},
	},
	{
		name: "one address for two gateways",
		play: func(w *world) {
			both := []*fakeGateway{w.gateway(), w.gateway()}
			every(15*time.Second, hour, func(now time.Duration) {
				both[0].call(now, api, "200", 50)
				both[1].call(now, api, "200", 20)
				both[w.random.IntN(2)].scrape(now, "gateway", "service")
			})
		},
		failure: "one address leads to several gateways",
	},
	{
		name: "more series than the server will give",
		play: func(w *world) {
			for i := range lowSampleLimit + 1 {
				w.sample(minute, "gateway_function_invocation_total", fmt.Sprintf(`world=%q,function_name="f%d"`, w.name, i), 1)
			}
		},
		failure: "even the shortest query is too large",
	},
	{name: "nothing", play: func(*world) {}, failure: "has no series"},
}

const lowSampleLimit = 3000

// twins scrapes one gateway under two jobs, out of phase. The first job stops, and the second takes over.
func twins(secondAddress string) func(*world) {
	return func(w *world) {
		g := w.gateway()
		every(15*time.Second, hour, func(now time.Duration) {
			g.call(now, api, "200", min(int(now), 1+w.random.IntN(50)))
			g.call(now, rare, "200", times(now, 3*minute, 45*minute))
			if now <= 40*minute {
				g.scrape(now, "pods", "a")
			}
			if now >= 10*minute {
				g.scrape(now-time.Second, "services", secondAddress)
			}
		})
	}
}

func TestImportFromARealPrometheus(t *testing.T) {
	var scrapes bytes.Buffer
	worlds := map[string]*world{}
	for _, c := range importCases {
		worlds[c.name] = &world{c.name, rand.New(rand.NewPCG(1, 2)), &scrapes, map[place]tally{}}
		c.play(worlds[c.name])
	}
	url := startPrometheus(t, &scrapes, lowSampleLimit)
	run := func(t *testing.T, name, file string, from, to time.Duration, more ...string) (string, outcome) {
		path := filepath.Join(t.TempDir(), file)
		return path, thaw(t.Context(), append(more, "import", "--prometheus", url, "--out", path, "--from", at(from), "--to", at(to), "--match", fmt.Sprintf("world=%q", name))...)
	}

	for _, c := range importCases {
		t.Run(c.name, func(t *testing.T) {
			to := cmp.Or(c.to, hour)
			path, got := run(t, c.name, "trace.csv", c.from, to)
			if c.failure != "" {
				expectFailure(t, got, cli.Failed, c.failure, filepath.Dir(path))
				return
			}
			if got.status != cli.Done {
				t.Fatal(got.stderr)
			}
			want := map[place]tally{}
			for where, calls := range worlds[c.name].truth {
				if where.step >= c.from && where.step < to {
					want[where] = calls
				}
			}
			expectRows(t, blur(readRows(t, path), c.blurred), blur(want, c.blurred))
			opened := expectTotals(t, path, want)
			if len(opened.Notes) != len(c.notes) {
				t.Fatalf("notes are %q, want %q", opened.Notes, c.notes)
			}
			for i, note := range c.notes {
				if !strings.Contains(opened.Notes[i], note) {
					t.Errorf("note %q lacks %q", opened.Notes[i], note)
				}
			}
		})
	}

	// The scrapes are 10 s apart.
	for _, step := range []string{"2s", "10s", "15m", "1h"} {
		t.Run("compressed, by "+step, func(t *testing.T) {
			name := importCases[1].name
			path, got := run(t, name, "trace.csv.gz", 0, hour, "--step="+step)
			if content, _ := os.ReadFile(path); got.status != cli.Done || !bytes.HasPrefix(content, []byte("\x1f\x8b")) {
				t.Fatalf("no gzip file: %s", got.stderr)
			}
			opened := expectTotals(t, path, worlds[name].truth)
			if durations.Format(opened.Step) != step || strings.Contains(got.stdout, "step seems shorter") != (step == "2s") {
				t.Errorf("the step is %v, with %s", opened.Step, got.stdout)
			}
		})
	}
}

// churn has up to three replicas, scraped out of phase, that appear, restart and are replaced. Each call is scraped.
func churn(w *world) (restarted bool) {
	for replica := range 1 + w.random.IntN(3) {
		g, pod, most := w.gateway(), 0, 1+w.random.IntN(12)
		appears, phase := time.Duration(replica*w.random.IntN(100))*15*time.Second, time.Duration(w.random.IntN(15))*time.Second
		changed := appears
		every(15*time.Second, hour-minute, func(now time.Duration) {
			if now < appears {
				return
			}
			// A counter that is very young can pass its old value unseen.
			if now > changed+5*minute && w.random.IntN(30) == 0 {
				g.restart()
				replaced := w.random.IntN(2)
				changed, pod, restarted = now, pod+replaced, restarted || replaced == 0
			}
			if now > 0 {
				g.call(now+phase, api, "200", 1+w.random.IntN(most))
				g.call(now+phase, api, "500", w.random.IntN(20)/19)
				g.call(now+phase, rare, "200", w.random.IntN(10)/9)
			}
			g.scrape(now+phase, "gateway", fmt.Sprint(replica, "-", pod))
		})
	}
	return restarted
}

func TestImportOfGatewaysThatComeAndGo(t *testing.T) {
	var scrapes bytes.Buffer
	var worlds []*world
	restarted := map[*world]bool{}
	for seed := range uint64(40) {
		w := &world{fmt.Sprint("seed ", seed), rand.New(rand.NewPCG(seed, 3)), &scrapes, map[place]tally{}}
		// One scrape before the period shows that the first gateway begins with no calls.
		w.gateway().scrape(-15*time.Second, "gateway", "0-0")
		worlds, restarted[w] = append(worlds, w), churn(w)
	}
	url := startPrometheus(t, &scrapes, 1e6)
	for _, w := range worlds {
		t.Run(w.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "trace.csv")
			got := thaw(t.Context(), "import", "--prometheus", url, "--out", path, "--from", at(-hour), "--to", at(hour), "--match", fmt.Sprintf("world=%q", w.name))
			if got.status != cli.Done || strings.Contains(got.stdout, "restarted") != restarted[w] {
				t.Errorf("got %+v, and a restart is %t", got, restarted[w])
			}
			expectTotals(t, path, w.truth)
		})
	}
}

// readRows also checks the file's form.
func readRows(t *testing.T, path string) map[place]tally {
	content, _ := os.ReadFile(path)
	heading, body, found := strings.Cut(string(content), "\ntimestamp,function,count,duration_seconds\n")
	records, err := csv.NewReader(strings.NewReader(body)).ReadAll()
	if !found || err != nil || !strings.HasPrefix(heading, "# thaw trace 1, step 60s, from 2024-03-01T") {
		t.Fatalf("%v in %.300s", err, content)
	}
	rows, previous := map[place]tally{}, ""
	for _, record := range records {
		start, _ := time.Parse(time.RFC3339, record[0])
		name := strings.TrimPrefix(record[1], "'")
		calls, _ := strconv.Atoi(record[2])
		mean, _ := strconv.ParseFloat(cmp.Or(record[3], "NaN"), 64)
		if record[0]+name <= previous || calls < 1 || record[1] == other || record[3] == "NaN" {
			t.Fatalf("bad row %q", record)
		}
		rows[place{start.Sub(epoch), name}], previous = tally{calls, float64(calls) * mean}, record[0]+name
	}
	return rows
}

func blur(rows map[place]tally, period [2]time.Duration) map[place]tally {
	blurred := map[place]tally{}
	for where, calls := range rows {
		if where.step >= period[0] && where.step < period[1] {
			where.step = period[0]
		}
		blurred[where] = tally{blurred[where].calls + calls.calls, blurred[where].seconds + calls.seconds}
	}
	return blurred
}

func expectRows(t *testing.T, got, want map[place]tally) {
	for where, w := range want {
		if g := got[where]; g.calls != w.calls || math.Abs(g.seconds-w.seconds) > 1e-6*float64(w.calls) || math.IsNaN(g.seconds) != math.IsNaN(w.seconds) {
			t.Fatalf("%s at %v is %v, want %v", where.function, where.step, g, w)
		}
	}
	if len(got) != len(want) {
		t.Errorf("%d rows, want %d", len(got), len(want))
	}
}

func expectTotals(t *testing.T, path string, truth map[place]tally) *trace.Trace {
	opened, err := trace.Open(t.Context(), path, trace.Selection{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { opened.Close() })
	missing := map[string]int64{}
	for where, calls := range truth {
		missing[where.function] += int64(calls.calls)
	}
	for _, f := range opened.Functions {
		missing[f.Name] -= f.Stats(0, opened.Length).Requests
	}
	for name, calls := range missing {
		if calls != 0 {
			t.Errorf("read back, %s lacks %d calls", name, calls)
		}
	}
	return opened
}
