package demand

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/access"
	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/promtest"
)

// startPrometheus scrapes each job's pages every second, and returns its URL. A job's name begins with its "world".
func startPrometheus(t *testing.T, jobs map[string][]string) string {
	config := "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for job, pages := range jobs {
		world, _, _ := strings.Cut(job, "-")
		config += fmt.Sprintf("- {job_name: %s, static_configs: [{targets: [%s], labels: {world: %s}}]}\n", job, strings.ReplaceAll(`"`+strings.Join(pages, `","`)+`"`, "http://", ""), world)
	}
	return promtest.Server{Config: config}.Start(t)
}

func prometheusSource(t *testing.T, address string, matchers ...string) Source {
	client, badAddress := history.NewClient(address, access.NewClient(nil, nil))
	live, badMatch := client.Live(matchers)
	if badAddress != nil || badMatch != nil {
		t.Fatal(badAddress, badMatch)
	}
	return NewPrometheus(live)
}

// follower ticks faster than Prometheus scrapes, and adds up f's calls.
type follower struct {
	reader
	// most is the highest rate of any sample, the latest of which was at sampledAt.
	calls, most, sampledAt int64
}

func (r *follower) until(what string, met func(Sample, error) bool) {
	r.t.Helper()
	var sample Sample
	var err error
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		sample, err = r.try()
		if calls := sample.Functions[f].Started; err == nil {
			r.calls, r.most, r.sampledAt = r.calls+calls, max(r.most, calls/(r.now-r.sampledAt)), r.now
		}
		if met(sample, err) {
			return
		}
	}
	r.t.Fatalf("never saw %s: %d calls, and last %+v, %v", what, r.calls, sample, err)
}

// counts waits for exactly so many calls in all, with so many in flight.
func (r *follower) counts(calls, inFlight int64) {
	r.t.Helper()
	r.until(fmt.Sprint(calls, " calls"), func(s Sample, err error) bool {
		if r.calls > calls {
			r.t.Fatalf("counted %d calls, want %d", r.calls, calls)
		}
		return err == nil && s.Doubt == "" && r.calls == calls && s.Functions[f].InFlight == inFlight && s.Functions[f].Replicas == 2 && s.Lag < 10
	})
}

func follow(t *testing.T, address, world string, targets int) *follower {
	source := func() Source { return prometheusSource(t, address, "world="+world) }
	r := &follower{reader: reader{t: t, source: source()}}
	r.until("every target", func(s Sample, err error) bool {
		return err == nil && s.Doubt == "" && len(r.source.(*Prometheus).targets) == targets
	})
	// This one starts with them all.
	r = &follower{reader: reader{t: t, source: source()}}
	r.until("a starting point", func(s Sample, err error) bool { return err == nil && s.Doubt == "" })
	return r
}

func TestARealPrometheus(t *testing.T) {
	a, b, twin, bad := newFake(time.Hour, f, g), newFake(2*time.Hour, f, g), newFake(time.Hour, f), newFake(time.Hour, f, g)
	a.call(f, 1_000_000)
	twin.call(f, 5000)
	bad.call(f, 5000)
	var twinDown [2]atomic.Bool
	twinAt := func(i int) []string {
		return []string{serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if twinDown[i].Load() {
				http.NotFound(w, r)
				return
			}
			twin.ServeHTTP(w, r)
		}))}
	}
	address := startPrometheus(t, map[string][]string{
		"replicas": {serve(t, a), serve(t, b)}, "twins-pods": twinAt(0), "twins-services": twinAt(1), "bad": {serve(t, bad)},
		"idle": {serve(t, newFake(time.Hour, f))},
	})

	t.Run("two replicas, a restart and an outage", func(t *testing.T) {
		t.Parallel()
		r := follow(t, address, "replicas", 2)
		b.call(f, 1)
		a.start(f, 3)
		r.counts(4, 3)
		a.restart()
		a.call(f, 7)
		r.counts(11, 0)

		b.fail()
		r.until("doubt", func(s Sample, _ error) bool { return strings.Contains(s.Doubt, errDown.Error()) })
		b.call(f, 600)
		a.fail()
		r.until("an error", func(_ Sample, err error) bool { return err != nil })
		a.misbehave(nil)
		r.until("one replica", func(_ Sample, err error) bool { return err == nil })
		b.misbehave(nil)
		if r.counts(611, 0); r.most > 300 {
			t.Errorf("one tick had %d of the outage's 600 calls", r.most)
		}
	})

	t.Run("twins", func(t *testing.T) {
		t.Parallel()
		r := follow(t, address, "twins", 2)
		// Each stands in for the other in turn. The pause lets both be scraped, so that a double count would show.
		for i := range 3 {
			twinDown[0].Store(i == 1)
			twinDown[1].Store(i == 2)
			twin.call(f, 10)
			r.counts(int64(10*i+10), 0)
			pause := r.now + 12
			r.until("a pause", func(Sample, error) bool { return r.now > pause })
		}
		r.counts(30, 0)
	})

	t.Run("bad samples", func(t *testing.T) {
		t.Parallel()
		r := follow(t, address, "bad", 1)
		bad.edit(func(page string) string {
			return regexp.MustCompile(`(_started\{.*) \d+`).ReplaceAllString(page, "$1 NaN")
		})
		bad.call(f, 5)
		r.until("no entry", func(s Sample, err error) bool { return err == nil && len(s.Functions) == 1 })
		bad.misbehave(nil)
		r.counts(5, 0)
		copied := bad.page()
		bad.edit(func(string) string { return copied })
		r.until("a stale copy", func(_ Sample, err error) bool { return strings.Contains(fmt.Sprint(err), "stale copy") })
		bad.edit(func(string) string { return "" })
		r.until("an empty page", func(_ Sample, err error) bool { return strings.Contains(fmt.Sprint(err), "it has neither") })
	})

	t.Run("counters are fetched once a scrape, and old scrapes are stale", func(t *testing.T) {
		t.Parallel()
		var askAt, fetches atomic.Int64
		proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.Contains(request.FormValue("query"), "sum by") {
				fetches.Add(1)
			} else if at := askAt.Load(); at != 0 {
				request.Form.Set("time", fmt.Sprint(at))
			}
			response, err := http.PostForm(address+request.URL.Path, request.Form)
			if err != nil {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			defer response.Body.Close()
			w.WriteHeader(response.StatusCode)
			_, _ = io.Copy(w, response.Body)
		}))
		r := follow(t, proxy, "idle", 1)
		r.counts(0, 0)
		began, before := time.Now(), fetches.Load()
		for range 20 {
			_, _ = r.try()
		}
		if got, most := fetches.Load()-before, int64(time.Since(began).Seconds())+2; got > most {
			t.Errorf("%d fetches for at most %d scrapes", got, most)
		}
		// Prometheus is asked about a time at which its latest scrapes will be minutes old.
		askAt.Store(time.Now().Add(4 * time.Minute).Unix())
		r.until("staleness", func(_ Sample, err error) bool { return strings.Contains(fmt.Sprint(err), "no longer scraped") })
	})

	t.Run("no gateway", func(t *testing.T) {
		t.Parallel()
		r := &follower{reader: reader{t: t, source: prometheusSource(t, address, "world=other")}}
		r.until("advice", func(_ Sample, err error) bool { return strings.Contains(fmt.Sprint(err), "check that it scrapes") })
	})
}
