package history

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// twinWindow holds a few scrapes at any usual interval.
	twinWindow = 5 * time.Minute
	byTarget   = " without(" + openfaas.FunctionLabel + "," + openfaas.CodeLabel + ")"
)

// target is something that Prometheus scrapes. Twins are targets that share a gateway.
type target struct {
	job, instance string
	series        int
	gateway       *gateway
}

func targetKey(labels model.Metric) model.Fingerprint {
	labels = labels.Clone()
	for _, name := range []model.LabelName{model.MetricNameLabel, openfaas.FunctionLabel, openfaas.CodeLabel} {
		delete(labels, name)
	}
	return labels.Fingerprint()
}

func (s *source) targetOf(labels model.Metric) *target {
	key := targetKey(labels)
	if s.targetsByKey[key] == nil {
		t := &target{job: string(labels[model.JobLabel]), instance: string(labels[model.InstanceLabel]), gateway: newGateway()}
		s.targetsByKey[key], s.targets = t, append(s.targets, t)
	}
	return s.targetsByKey[key]
}

func (s *source) findTargets(ctx context.Context) error {
	var found []model.LabelSet
	err := s.persist(ctx, func(ctx context.Context) (warnings v1.Warnings, err error) {
		found, warnings, _, err = s.client.api.Series(ctx, []string{openfaas.MetricFinished + s.matchers}, s.grid.origin, s.grid.time(s.grid.start(s.grid.count)))
		return warnings, err
	})
	if err == nil && len(found) == 0 {
		return s.nothingFound("no series")
	}
	for _, labels := range found {
		t := s.targetOf(model.Metric(labels))
		t.series++
		s.mostSeries = max(s.mostSeries, t.series)
	}
	return err
}

// heartbeat has a value for each target that was scraped in a step, even if it has no counters yet.
func (s *source) heartbeat() string {
	recent := anyOf(s.targets) + s.window(s.grid.step)
	return fmt.Sprintf("max_over_time(up%s) > 0 or count%s(count_over_time(%s%s))", recent, byTarget, openfaas.MetricReplicas, recent)
}

// anyOf selects the targets' series, and those of any other with the job of one and the instance of another.
func anyOf(targets []*target) string {
	jobs, instances := map[string]bool{}, map[string]bool{}
	for _, t := range targets {
		jobs[regexp.QuoteMeta(t.job)], instances[regexp.QuoteMeta(t.instance)] = true, true
	}
	either := func(values map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(values)), "|") }
	return fmt.Sprintf("{job=~%q,instance=~%q}", either(jobs), either(instances))
}

// outline is enough of a target's counters to recognise them in another's.
type outline struct {
	// low and high bound its total of calls in a window. quietest is the least time that any series has counted.
	low, high, quietest model.SampleValue
}

// joinTwins gives one gateway to targets whose counters agree. Instances of one job are replicas, however alike.
func (s *source) joinTwins(ctx context.Context) error {
	var suspects [][2]*target
	for i, a := range s.targets {
		for _, b := range s.targets[:i] {
			if a.job != b.job || a.instance == b.instance {
				suspects = append(suspects, [2]*target{a, b})
			}
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	outlines, err := s.outlines(ctx)
	if err != nil {
		return err
	}
	for _, pair := range suspects {
		a, b := pair[0], pair[1]
		if a.gateway == b.gateway || !agree(outlines[a], outlines[b], a.instance == b.instance) {
			continue
		}
		s.twins = append(s.twins, pair)
		absorbed := a.gateway
		for _, t := range s.targets {
			if t.gateway == absorbed {
				t.gateway = b.gateway
			}
		}
	}
	return nil
}

func (s *source) outlines(ctx context.Context) (map[*target]map[model.Time]outline, error) {
	outlines := map[*target]map[model.Time]outline{}
	for _, part := range []struct {
		form, metric string
		field        func(*outline) *model.SampleValue
	}{
		{"sum%s(min_over_time(%s))", openfaas.MetricFinished, func(o *outline) *model.SampleValue { return &o.low }},
		{"sum%s(max_over_time(%s))", openfaas.MetricFinished, func(o *outline) *model.SampleValue { return &o.high }},
		{"min%s(last_over_time(%s) > 0)", metricSeconds, func(o *outline) *model.SampleValue { return &o.quietest }},
	} {
		expression := fmt.Sprintf(part.form, byTarget, part.metric+s.matchers+s.window(twinWindow))
		matrix, err := s.evaluate(ctx, expression, 0, s.grid.start(s.grid.count), twinWindow)
		if err != nil {
			return nil, err
		}
		for _, stream := range matrix {
			t := s.targetOf(stream.Metric)
			if outlines[t] == nil {
				outlines[t] = map[model.Time]outline{}
			}
			for _, point := range stream.Values {
				o := outlines[t][point.Timestamp]
				*part.field(&o) = point.Value
				outlines[t][point.Timestamp] = o
			}
		}
	}
	return outlines, nil
}

// agree reports whether two targets' totals nearly always overlap. So may those of replicas that share a
// load evenly, so different addresses must also show the very same sum of durations.
func agree(a, b map[model.Time]outline, sameAddress bool) bool {
	shared, overlapping, identical := 0, 0, false
	for at, x := range a {
		if y := b[at]; x.high > 0 && y.high > 0 {
			shared++
			if x.low <= y.high && y.low <= x.high {
				overlapping++
			}
			identical = identical || x.quietest > 0 && x.quietest == y.quietest
		}
	}
	// The windows in which a twin comes and goes may hold too few of its scrapes to overlap.
	return overlapping > 0 && shared-overlapping <= min(shared/2, 2+shared/10) && (sameAddress || identical)
}
