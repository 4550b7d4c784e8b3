package history

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/prometheus/common/model"

	"github.com/thaw/thaw/internal/openfaas"
)

const (
	metricSeconds = openfaas.MetricSeconds + "_sum"
	metricTimed   = openfaas.MetricSeconds + "_count"
	// batchReadings is about how many are held at once.
	batchReadings = 250_000
	// usualScrape is the interval in OpenFaaS's chart, and serves to estimate the size of an answer.
	usualScrape = 5 * time.Second
	// closeLook is how long every scrape is read for after a doubtful step, since more tend to follow.
	closeLook = 15 * time.Minute
)

// source reads the gateways' counters, a batch of steps at a time.
type source struct {
	*querier
	matchers     string
	targets      []*target
	targetsByKey map[model.Fingerprint]*target
	twins        [][2]*target
	// mostSeries is the most that any one target has.
	mostSeries int
}

// series is readings of one counter through one target, in order of time.
type series struct {
	target   *target
	counter  *counter
	readings []reading
}

// batch is the readings of the steps before end that have yet to be taken.
type batch struct {
	series []series
	end    int
}

func newSource(ctx context.Context, client *Client, request Request, steps grid) (*source, error) {
	matchers, err := parseMatchers(request.Matchers)
	if err != nil {
		return nil, err
	}
	q, err := newQuerier(ctx, client, steps, request.AllowPartial)
	if err != nil {
		return nil, err
	}
	s := &source{querier: q, matchers: matchers, targetsByKey: map[model.Fingerprint]*target{}}
	if err := s.findTargets(ctx); err != nil {
		return nil, err
	}
	return s, s.joinTwins(ctx)
}

func (s *source) nothingFound(what string) error {
	return fmt.Errorf("from %s to %s, Prometheus has %s in %s%s: check the period, and that it scrapes the gateway's metrics port",
		Stamp(s.grid.time(s.grid.start(s.grid.first))), Stamp(s.grid.time(s.grid.start(s.grid.count))), what, openfaas.MetricFinished, s.matchers)
}

// feed gives the ledger every step: each counter's last reading in it or, where that leaves doubt, all of them.
func (s *source) feed(ctx context.Context, book *ledger, progress func(float64)) error {
	var last, every batch
	var signs signs
	var taken []series
	var err error
	for step := range s.grid.count {
		if step == last.end {
			if progress != nil {
				progress(float64(step) / float64(s.grid.count))
			}
			steps := min(mostPoints, batchReadings/max(s.mostSeries, len(last.series)))
			if last, signs, err = s.lastReadings(ctx, step, s.after(step, steps)); err != nil {
				return err
			}
		}
		taken = last.take(s.grid.end(step), taken)
		if step >= every.end && (signs.fell[step] || book.doubts(step, taken)) {
			length := min(closeLook, usualScrape*batchReadings/time.Duration(max(s.mostSeries, len(last.series))))
			if every, err = s.everyReading(ctx, step, s.after(step, int(length/s.grid.step))); err != nil {
				return err
			}
		}
		if step < every.end {
			taken = every.take(s.grid.end(step), taken)
		}
		if err := book.enter(step, taken, signs.scraped[step]); err != nil {
			return err
		}
	}
	return nil
}

// after is where a batch of about so many steps ends.
func (s *source) after(step, steps int) int { return min(step+max(1, steps), s.grid.count) }

// take removes the readings up to a time, and returns those of one target for each gateway. It reuses into.
func (b *batch) take(until time.Duration, into []series) []series {
	into = into[:0]
	for i := range b.series {
		s, n := &b.series[i], 0
		for n < len(s.readings) && s.readings[n].at <= until {
			n++
		}
		if n > 0 {
			into = append(into, series{s.target, s.counter, s.readings[:n]})
			s.readings = s.readings[n:]
		}
	}
	return withoutTwins(into)
}

// signs are what the last readings do not show, by step.
type signs struct {
	fell    map[int]bool
	scraped map[int][]*gateway
}

func (s *source) lastReadings(ctx context.Context, first, end int) (batch, signs, error) {
	evaluate := func(expression string) (model.Matrix, error) {
		return s.evaluate(ctx, expression, s.grid.start(first), s.grid.start(end), s.grid.step)
	}
	found := signs{fell: map[int]bool{}, scraped: map[int][]*gateway{}}
	beats, err := evaluate(s.heartbeat())
	if err != nil {
		return batch{}, found, err
	}
	for _, stream := range beats {
		if t := s.targetsByKey[targetKey(stream.Metric)]; t != nil {
			for _, point := range stream.Values {
				step := s.grid.stepOf(s.since(point))
				found.scraped[step] = append(found.scraped[step], t.gateway)
			}
		}
	}
	// A counter may fall and pass its old value within a step. Two steps hold a fall across their boundary.
	falls, err := evaluate(fmt.Sprintf("count(resets(%s%s%s) > 0)", openfaas.MetricFinished, s.matchers, s.window(2*s.grid.step)))
	if err != nil {
		return batch{}, found, err
	}
	for _, stream := range falls {
		for _, point := range stream.Values {
			found.fell[s.grid.stepOf(s.since(point))] = true
		}
	}
	all, err := s.join(func(selector string) (model.Matrix, error) {
		return evaluate("last_over_time(" + selector + s.window(s.grid.step) + ")")
	})
	return batch{all, end}, found, err
}

func (s *source) everyReading(ctx context.Context, first, end int) (batch, error) {
	all, err := s.join(func(selector string) (model.Matrix, error) {
		return s.samples(ctx, selector, s.grid.start(first), s.grid.start(end))
	})
	return batch{all, end}, err
}

// join makes readings of the three metrics, matched by their labels and times.
func (s *source) join(get func(selector string) (model.Matrix, error)) ([]series, error) {
	calls, err := get(openfaas.MetricFinished + s.matchers)
	if err != nil || len(calls) == 0 {
		return nil, err
	}
	all, byLabels := make([]series, len(calls)), map[model.Fingerprint][]reading{}
	for i, stream := range calls {
		readings := make([]reading, len(stream.Values))
		for j, point := range stream.Values {
			readings[j] = reading{at: s.since(point), calls: math.Round(usable(point.Value)), timed: math.NaN(), seconds: math.NaN()}
		}
		t := s.targetOf(stream.Metric)
		all[i] = series{t, t.gateway.counter(string(stream.Metric[openfaas.FunctionLabel]), string(stream.Metric[openfaas.CodeLabel])), readings}
		byLabels[stream.Metric.Fingerprint()] = readings
	}
	for metric, field := range map[string]func(*reading) *float64{
		metricTimed:   func(r *reading) *float64 { return &r.timed },
		metricSeconds: func(r *reading) *float64 { return &r.seconds },
	} {
		matrix, err := get(metric + s.matchers)
		if err != nil {
			return nil, err
		}
		for _, stream := range matrix {
			readings := byLabels[stream.Metric.Fingerprint()]
			for _, point := range stream.Values {
				at := s.since(point)
				for len(readings) > 0 && readings[0].at < at {
					readings = readings[1:]
				}
				if len(readings) > 0 && readings[0].at == at {
					*field(&readings[0]) = usable(point.Value)
				}
			}
		}
	}
	return all, nil
}

func (s *source) since(point model.SamplePair) time.Duration {
	return time.Duration(int64(point.Timestamp)-s.grid.origin.UnixMilli()) * time.Millisecond
}

// usable makes NaN of what no counter could hold.
func usable(value model.SampleValue) float64 {
	if value < 0 || value > 1<<53 {
		return math.NaN()
	}
	return float64(value)
}
