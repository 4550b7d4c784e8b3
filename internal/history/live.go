package history

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// recently is how far back a gateway is looked for, and holds a few scrapes at any usual interval.
	recently = "[5m]"
	// intervalScrapes is how many of the latest gaps between scrapes give the interval.
	intervalScrapes = 5
	// partLabel marks the series that a query adds to the stored ones.
	partLabel   = "thaw_part"
	mostTargets = 256
)

// Live asks about the gateways' latest scrapes. It is safe for concurrent use.
type Live struct {
	client   *Client
	matchers string
}

// Live limits the series to those that the matchers choose, as a Request's do.
func (c *Client) Live(matchers []string) (*Live, error) {
	selector, err := parseMatchers(matchers)
	return &Live{c, selector}, err
}

// Target is a gateway's page, as Prometheus scrapes it.
type Target struct {
	// Key tells it from every other. Name is safe to show.
	Key, Name     string
	Job, Instance string
	// Interval is the time between scrapes, or zero before the second.
	Interval time.Duration
	// labels are those of its series "up" that its other series have too.
	labels model.Metric
}

// NoTargets is the error for a Prometheus in which no gateway is found.
func (l *Live) NoTargets() error {
	return fmt.Errorf("no target of Prometheus at %s has both up and %s%s: check that it scrapes the gateway's metrics port",
		l.client.address, openfaas.MetricReplicas, l.matchers)
}

// Targets returns those that have lately shown a gateway's metrics, even if they are now down.
func (l *Live) Targets(ctx context.Context) ([]Target, error) {
	gateways, err := ask[model.Vector](ctx, l.client, fmt.Sprintf("count%s(last_over_time(%s%s%s))", byTarget, openfaas.MetricReplicas, l.matchers, recently), time.Time{})
	if err != nil || len(gateways) == 0 {
		return nil, err
	}
	var places []*target
	for _, gateway := range gateways {
		places = append(places, &target{job: string(gateway.Metric[model.JobLabel]), instance: string(gateway.Metric[model.InstanceLabel])})
	}
	ups, err := ask[model.Matrix](ctx, l.client, "up"+anyOf(places)+recently, time.Time{})
	if err != nil {
		return nil, err
	}
	found := map[string]Target{}
	for _, gateway := range gateways {
		if up, shared := closest(ups, gateway.Metric); up != nil {
			t := Target{
				Key: targetKey(up.Metric).String(), Job: string(shared[model.JobLabel]), Instance: string(shared[model.InstanceLabel]),
				Interval: interval(up.Values), labels: shared,
			}
			t.Name = l.client.server.Quote(fmt.Sprintf("Prometheus's target %s of the job %s", t.Instance, t.Job))
			found[t.Key] = t
		}
	}
	if len(found) > mostTargets {
		return nil, fmt.Errorf("%d targets show a gateway's metrics, and the limit is %d: choose among them with --match", len(found), mostTargets)
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Target) int { return strings.Compare(a.Key, b.Key) }), nil
}

// closest finds the "up" of the target that has a series. Relabelling may have given the two different labels.
func closest(ups model.Matrix, series model.Metric) (best *model.SampleStream, shared model.Metric) {
	for _, up := range ups {
		if up.Metric[model.JobLabel] != series[model.JobLabel] || up.Metric[model.InstanceLabel] != series[model.InstanceLabel] {
			continue
		}
		common := up.Metric.Clone()
		maps.DeleteFunc(common, func(name model.LabelName, value model.LabelValue) bool {
			return series[name] != value || !model.LegacyValidation.IsValidLabelName(string(name))
		})
		if best == nil || len(common) > len(shared) {
			best, shared = up, common
		}
	}
	return best, shared
}

// interval is a median, since an outage of Prometheus leaves one long gap.
func interval(scrapes []model.SamplePair) time.Duration {
	var gaps []time.Duration
	for i := max(1, len(scrapes)-intervalScrapes); i < len(scrapes); i++ {
		gaps = append(gaps, scrapes[i].Timestamp.Sub(scrapes[i-1].Timestamp))
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return gaps[(len(gaps)-1)/2]
}

// Beat is a target's latest scrape. Its times are by Prometheus's clock.
type Beat struct {
	Up  bool
	At  time.Time
	Age time.Duration
}

// Beats returns, by key, the latest scrape of each of the targets that Prometheus still has.
func (l *Live) Beats(ctx context.Context, targets []Target) (map[string]Beat, error) {
	if len(targets) == 0 {
		return nil, nil
	}
	var places []*target
	for _, t := range targets {
		places = append(places, &target{job: t.Job, instance: t.Instance})
	}
	up := "up" + anyOf(places)
	samples, err := ask[model.Vector](ctx, l.client, up+" or "+marked("timestamp("+up+")"), time.Time{})
	beats := map[string]Beat{}
	for _, sample := range samples {
		_, isTime := sample.Metric[partLabel]
		delete(sample.Metric, partLabel)
		key := targetKey(sample.Metric).String()
		beat := beats[key]
		if isTime {
			beat.At = time.UnixMilli(int64(math.Round(float64(sample.Value) * 1000)))
			beat.Age = sample.Timestamp.Time().Sub(beat.At)
		} else {
			beat.Up = sample.Value == 1
		}
		beats[key] = beat
	}
	return beats, err
}

// Scraped is what one scrape of one target stored.
type Scraped struct {
	Samples []Sample
	// Time is that of the replica counts, in seconds. It is before the scrape's if the page gives times of its own.
	Time float64
}

// Scrape returns a target's raw values at one of its scrapes, for metrics of its functions and of its process.
func (l *Live) Scrape(ctx context.Context, t Target, at time.Time, ofFunctions, ofProcess []string) (Scraped, error) {
	var labels strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.labels)) {
		fmt.Fprintf(&labels, "%s=%q,", name, t.labels[name])
	}
	own := labels.String()
	chosen := own + strings.TrimPrefix(l.matchers, "{")
	// Summing drops the target's labels, which are most of an answer. By default "or" would not compare names.
	by := fmt.Sprintf("(%s,%s,%s)", model.MetricNameLabel, openfaas.FunctionLabel, openfaas.CodeLabel)
	expression := fmt.Sprintf("sum by%[1]s({__name__=~%[2]q,%[3]s) or on%[1]s sum by(__name__)({%[4]s__name__=~%[5]q}) or on(%[6]s) %[7]s",
		by, strings.Join(ofFunctions, "|"), chosen, own, strings.Join(ofProcess, "|"), partLabel,
		marked(fmt.Sprintf("max(timestamp(%s{%s))", openfaas.MetricReplicas, chosen)))
	samples, err := askSamples(ctx, l.client, expression, at)
	scraped := Scraped{Samples: samples}
	if i := slices.IndexFunc(samples, func(s Sample) bool { return s.Labels.Part != "" }); i >= 0 {
		scraped.Time = samples[i].Value
		scraped.Samples = slices.Delete(samples, i, i+1)
	}
	return scraped, err
}

func marked(expression string) string {
	return fmt.Sprintf(`label_replace(%s,%q,"time","","")`, expression, partLabel)
}

// ask evaluates an expression at a time, or at Prometheus's present if that is zero.
func ask[T model.Value](ctx context.Context, c *Client, expression string, at time.Time) (result T, err error) {
	answer, warnings, _, err := c.api.Query(ctx, expression, at)
	if err != nil {
		return result, c.explain(context.WithoutCancel(ctx), err)
	}
	if warned := c.aboutData(warnings); len(warned) > 0 {
		return result, fmt.Errorf("%w, since Prometheus warned: %s", ErrPartial, warned[0])
	}
	result, ok := answer.(T)
	if !ok {
		return result, c.explain(ctx, &v1.Error{Type: v1.ErrBadResponse})
	}
	return result, nil
}
