package warmup

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/agentd/shadow"
	"github.com/thaw/thaw/internal/access"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/promtest"
)

var epoch = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)

func newPolicy(t testing.TB, text string) policy.Policy {
	spec, err := policy.ParseSpec(text, catalog.With())
	if err != nil {
		t.Fatal(err)
	}
	return spec.New()
}

func configFor(t *testing.T, url string, log *bytes.Buffer) Config {
	client, err := history.NewClient(url, access.NewClient(nil, nil))
	if err != nil {
		t.Fatal(err)
	}
	return Config{
		Prometheus: client, Policy: newPolicy(t, "thaw"), Functions: []openfaas.Status{{Name: "timer"}}, Slots: control.DefaultSlots,
		Length: 7 * durations.Day, Now: epoch, Patience: time.Hour, Log: slog.New(slog.NewTextHandler(log, nil)),
	}
}

const hours = 3

// firstHours plays an hourly timer from zero replicas, and counts its cold events and its minutes with a replica.
func firstHours(t *testing.T, text string, learned control.Learned) (cold, warmMinutes int) {
	function, _ := control.Describe("timer", openfaas.Settings{}, control.DefaultSlots)
	controller, replicas := control.NewGroup(newPolicy(t, text), 0).Controller(function), shadow.NewReplicas(function, 0)
	if err := controller.Restore(learned); err != nil {
		t.Fatal(err)
	}
	warm := 0
	for second := range policy.Seconds(hours * 3600) {
		reading := policy.Reading{Now: policy.TickOf(epoch) + second, Span: 1}
		if second%3600 == 40*60+5 {
			reading.Load = policy.Load{Started: 1, Finished: 1, Busy: 0.1}
		}
		if reading = replicas.See(reading, false); reading.Started > 0 && reading.Ready == 0 {
			cold++
		}
		wanted := controller.Step(reading)
		replicas.Scale(reading.Now, wanted)
		controller.Scaled(wanted)
		warm += wanted
	}
	return cold, warm / 60
}

func TestATimerIsPreWarmedOnTheFirstDay(t *testing.T) {
	hourly := func(minute time.Time) int { return map[int]int{40: 1}[minute.Minute()] }
	url := promtest.Start(t, &promtest.Past{From: epoch.Add(-2 * durations.Day), To: epoch, Calls: map[string]func(time.Time) int{
		"timer.openfaas-fn": hourly, "timer.staging": hourly, "unlisted.openfaas-fn": func(time.Time) int { return 3 },
	}})
	var log bytes.Buffer
	config := configFor(t, url, &log)
	config.Functions = append(config.Functions, openfaas.Status{Name: "never-called"}, openfaas.Status{Name: "invalid"}, openfaas.Status{Name: "timer"})
	config.Functions[2].Labels, config.Functions[3].Namespace = map[string]string{"com.openfaas.scale.min": "some"}, "staging"
	learned, err := Learn(t.Context(), config)
	if err != nil || len(learned) != 3 || !strings.Contains(log.String(), "calls=96") {
		t.Fatalf("learned of %d functions: %v\n%s", len(learned), err, &log)
	}

	for _, name := range []string{"timer", "timer.staging"} {
		if cold, warm := firstHours(t, "thaw", learned[name]); cold != 0 || warm > 5*hours {
			t.Errorf("%s, with history, had %d cold events and %d warm minutes", name, cold, warm)
		}
	}
	if cold, warm := firstHours(t, "thaw", control.Learned{}); cold < 2 {
		t.Errorf("with no history it had %d cold events and %d warm minutes", cold, warm)
	}

	config.Some = true
	if again, err := Learn(t.Context(), config); err != nil || !cmp.Equal(again, learned) {
		t.Errorf("asking by name taught something else: %v", err)
	}
	partly := config
	partly.Watched = map[string]policy.Seconds{"timer": 5, "timer.staging": 30 * 60 * 60}
	if again, err := Learn(t.Context(), partly); err != nil || again["timer"].Scaler == nil || again["timer.staging"].Scaler != nil {
		t.Errorf("two days must replace five seconds of learning, and not thirty hours: %v", err)
	}
	elsewhere := config
	elsewhere.Matchers = []string{`job="another"`}
	if _, err := Learn(t.Context(), elsewhere); err == nil {
		t.Error("it learned from a job that was not matched")
	}
	config.Policy = newPolicy(t, "histogram")
	if learned, err = Learn(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	with, warmWith := firstHours(t, "histogram", learned["timer"])
	without, warmWithout := firstHours(t, "histogram", control.Learned{})
	if with > without || warmWith >= warmWithout {
		t.Errorf("histogram had %d cold events and %d warm minutes with history, and %d and %d without", with, warmWith, without, warmWithout)
	}
}

func TestAHungPrometheusIsGivenUpOn(t *testing.T) {
	ended := make(chan struct{})
	hung := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-ended }))
	defer hung.Close()
	defer close(ended)
	config := configFor(t, hung.URL, &bytes.Buffer{})
	config.Patience = 50 * time.Millisecond
	if _, err := Learn(t.Context(), config); err == nil || !strings.Contains(err.Error(), "shorter --history") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAStatefulPolicyLearns(t *testing.T) {
	for text, want := range map[string]bool{"thaw": true, "histogram": true, "keepalive": false, "platform": false, "q-replicas": false} {
		if Learns(newPolicy(t, text)) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

// witness keeps what it is shown, and asks for nothing.
type witness struct {
	seen    []policy.Observation
	periods []policy.Time
}

func (w *witness) NewScaler(policy.Function) policy.Scaler { return w }
func (w *witness) Reason() string                          { return "" }
func (w *witness) MergeEvery() policy.Seconds              { return 45 }

func (w *witness) Merge(period policy.Time, _ []policy.Scaler) { w.periods = append(w.periods, period) }

func (w *witness) Decide(seen policy.Observation) policy.Decision {
	if w.seen = append(w.seen, seen); seen.Now.Truncate(w.MergeEvery()) != w.periods[len(w.periods)-1] {
		panic("a decision was made outside the period that was merged")
	}
	return policy.Decision{Replicas: seen.Desired, Next: policy.Never}
}

func rowsOf(rows []history.Row) iter.Seq2[history.Row, error] {
	return func(yield func(history.Row, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

func stageFor(p policy.Policy, created time.Time, length time.Duration) *stage {
	return newStage(Config{Policy: p, Functions: []openfaas.Status{{Name: "f", CreatedAt: created}}, Slots: 10}, epoch, epoch.Add(length))
}

func TestEveryCallIsPlayedInItsMinuteAndNothingElseIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var rows []history.Row
		want := map[policy.Time]int64{}
		for i := range 20 {
			if calls := rapid.SampledFrom([]int64{0, 0, 0, 1, 2, 100, 5_000_003}).Draw(t, "calls"); calls > 0 {
				took := rapid.SampledFrom([]float64{math.NaN(), 0.01, 7, 200, 1e9}).Draw(t, "took")
				rows = append(rows, history.Row{Start: epoch.Add(time.Duration(i) * time.Minute), Function: "f", Calls: calls, MeanSeconds: took})
				want[policy.TickOf(rows[len(rows)-1].Start)] = calls
			}
		}
		created := epoch.Add(time.Duration(rapid.IntRange(-10, 19).Draw(t, "created")) * time.Minute)
		w := &witness{}
		if err := stageFor(w, created, 20*time.Minute).play(t.Context(), rowsOf(rows), func(float64) {}); err != nil {
			t.Fatal(err)
		}

		got, inFlight, last := map[policy.Time]int64{}, int64(0), policy.TickOf(epoch)
		for i, seen := range w.seen {
			if inFlight += seen.Started - seen.Finished; seen.Now <= last || seen.InFlight != inFlight || inFlight < 0 {
				t.Fatalf("after tick %d it saw %+v", last, seen)
			}
			if !seen.Active() && (i > 0 || seen.Now < policy.TickOf(created)) {
				t.Fatalf("it was shown quiet at %d", seen.Now)
			}
			if last = seen.Now; seen.Finished > 0 {
				got[(seen.Now - 1).Truncate(minute)] += seen.Finished
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || inFlight != 0 {
			t.Fatalf("%d left in flight\n%s", inFlight, diff)
		}
	})
}

func TestPlayingStopsWhenAsked(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	s := stageFor(newPolicy(t, "thaw"), epoch, durations.Day)
	err := s.play(ctx, rowsOf(nil), func(share float64) {
		if share >= 0.5 {
			stop()
		}
	})
	if learned, _ := s.learned(); !errors.Is(err, context.Canceled) || s.now > s.from+12*3600+minute || len(learned) != 1 {
		t.Errorf("stopped after %d s: %v", s.now-s.from, err)
	}
}

func BenchmarkAWeekOfOneFunction(b *testing.B) {
	for name, c := range map[string]struct{ every, calls int }{"hourly": {60, 1}, "every-minute": {1, 1}, "busy": {1, 600}} {
		b.Run(name, func(b *testing.B) {
			var rows []history.Row
			for i := 0; i < 7*24*60; i += c.every {
				rows = append(rows, history.Row{Start: epoch.Add(time.Duration(i) * time.Minute), Function: "f", Calls: int64(c.calls), MeanSeconds: 0.1})
			}
			p := newPolicy(b, "thaw")
			for b.Loop() {
				if err := stageFor(p, epoch, 7*durations.Day).play(b.Context(), rowsOf(rows), func(float64) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
