package demand

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/thaw/thaw/internal/history"
)

const (
	// discoverEvery is in ticks.
	discoverEvery = 5
	// assumedInterval is Prometheus's default, and stands until a target has been scraped twice.
	assumedInterval = time.Minute
	// scrapeSlack is how late a scrape may be beyond a second interval, all of which it may take.
	scrapeSlack = 2 * time.Second
)

var errDown = errors.New("the last scrape of it failed")

// Prometheus reads the counters that a Prometheus scrapes from a gateway's replicas. At each tick it asks only
// when they were last scraped, and fetches a target's counters once for each scrape.
type Prometheus struct {
	live       *history.Live
	targets    map[string]*target
	discoverAt int64
	fleet      fleet
}

type target struct {
	endpoint
	history.Target
	// takenAt is the time of the last scrape that was fetched, and verdict is why it was of no use.
	takenAt  time.Time
	verdict  error
	snapshot snapshot
}

// NewPrometheus returns a reader that has read nothing yet.
func NewPrometheus(live *history.Live) *Prometheus {
	return &Prometheus{live: live, targets: map[string]*target{}, fleet: fleet{scraped: true}}
}

// Read implements Source.
func (p *Prometheus) Read(ctx context.Context, now int64) (Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if now >= p.discoverAt {
		if err := p.discover(ctx, now); err != nil {
			return Sample{}, err
		}
	}
	fresh, err := p.freshScrapes(ctx)
	if err != nil {
		return Sample{}, err
	}
	for _, t := range fresh {
		p.fetch(ctx, t)
	}
	if len(p.targets) == 0 {
		p.discoverAt = now
		return Sample{}, fmt.Errorf("%w, unless %w", p.live.NoTargets(), ErrNoFunction)
	}
	sample, err := p.fleet.sample(now)
	if err != nil {
		p.discoverAt = now
		return sample, err
	}
	for _, t := range p.targets {
		// A request waits for the next scrape, and that for the next tick.
		sample.Lag = max(sample.Lag, int64(math.Ceil(t.interval().Round(100*time.Millisecond).Seconds()))+1)
	}
	return sample, nil
}

func (t *target) interval() time.Duration {
	if t.Interval == 0 {
		return assumedInterval
	}
	return t.Interval
}

// discover adds targets. One leaves only when Prometheus stops scraping it, not when it is down.
func (p *Prometheus) discover(ctx context.Context, now int64) error {
	found, err := p.live.Targets(ctx)
	if err != nil {
		return err
	}
	p.discoverAt = now + discoverEvery
	for _, description := range found {
		t := p.targets[description.Key]
		if t == nil {
			t = &target{endpoint: endpoint{name: description.Name, job: description.Job, instance: description.Instance}}
			p.targets[description.Key] = t
			p.fleet.add(&t.endpoint)
		}
		if t.Target = description; t.Interval == 0 {
			p.discoverAt = now + 1
		}
	}
	return nil
}

// scrape is a target's latest.
type scrape struct {
	*target
	at time.Time
}

// freshScrapes notes which targets are gone, down or stale, and returns the scrapes to fetch, oldest first.
func (p *Prometheus) freshScrapes(ctx context.Context) ([]scrape, error) {
	var targets []history.Target
	for _, key := range slices.Sorted(maps.Keys(p.targets)) {
		targets = append(targets, p.targets[key].Target)
	}
	beats, err := p.live.Beats(ctx, targets)
	if err != nil {
		return nil, err
	}
	var fresh []scrape
	for _, description := range targets {
		t := p.targets[description.Key]
		switch beat, scraped := beats[t.Key]; {
		case !scraped:
			p.fleet.remove(&t.endpoint)
			delete(p.targets, t.Key)
		case !beat.Up:
			t.problem = errDown
		case beat.Age > 2*t.interval()+scrapeSlack:
			t.problem = fmt.Errorf("it is no longer scraped every %s", t.interval().Round(100*time.Millisecond))
		case beat.At.Equal(t.takenAt):
			t.problem = t.verdict
		default:
			fresh = append(fresh, scrape{t, beat.At})
		}
	}
	slices.SortStableFunc(fresh, func(a, b scrape) int { return a.at.Compare(b.at) })
	return fresh, nil
}

func (p *Prometheus) fetch(ctx context.Context, latest scrape) {
	t, date := latest.target, float64(latest.at.UnixMilli())/1000
	scraped, err := p.live.Scrape(ctx, t.Target, latest.at, slices.Sorted(maps.Keys(functionMetrics)), slices.Sorted(maps.Keys(processMetrics)))
	if err != nil {
		t.problem = err
		return
	}
	s := &t.snapshot
	s.begin(date, date)
	for _, sample := range scraped.Samples {
		labels := sample.Labels
		if kind := max(functionMetrics[labels.Name], processMetrics[labels.Name]); kind != unwanted {
			s.add(kind, []byte(labels.Function), []byte(labels.Code), sample.Value, scraped.Time)
		}
	}
	if t.problem = s.end(); t.problem == nil {
		p.fleet.take(&t.endpoint, s)
	}
	t.takenAt, t.verdict = latest.at, t.problem
}
