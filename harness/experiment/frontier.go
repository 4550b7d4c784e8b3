package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/durations"
)

func (s *Simulation) planSweeps() error {
	distinct := map[string]bool{}
	for _, spec := range s.specs {
		var sweep []policy.Spec
		for _, value := range spec.Kind.Sweep.Values {
			if value == spec.Value(spec.Kind.Sweep.Key) {
				continue
			}
			variant, err := spec.With(spec.Kind.Sweep.Key, value)
			if err != nil {
				return fmt.Errorf("cannot sweep %s: %w", spec.Text, err)
			}
			sweep, distinct[variant.Text] = append(sweep, variant), true
		}
		s.sweeps = append(s.sweeps, sweep)
	}
	s.planned += len(distinct)
	return nil
}

// sweep gives each arm's curve. Arms that differ only in the swept setting share their simulations.
func (s *Simulation) sweep(ctx context.Context, arms []results.Arm) ([]results.Curve, *results.Bootstrap, error) {
	sample, measured := results.NewSample(s.Seed, len(s.members)), map[string]results.Point{}
	curves := make([]results.Curve, len(arms))
	for i, spec := range s.specs {
		key := spec.Kind.Sweep.Key
		own := results.Point{Policy: spec.Text, Value: spec.Value(key), Measures: arms[i].Measures}
		points := []results.Point{sample.Add(own, func(f int) measure.Measures { return arms[i].Functions[f].Measures })}
		for _, variant := range s.sweeps[i] {
			if _, done := measured[variant.Text]; !done {
				scores, err := s.score(ctx, variant.Text, variant.New(), nil)
				if err != nil {
					return nil, nil, fmt.Errorf("%s: %w", variant.Text, err)
				}
				point := results.Point{Policy: variant.Text, Value: variant.Value(key), Measures: total(scores)}
				measured[variant.Text] = sample.Add(point, func(f int) measure.Measures { return scores[f].Measures() })
			}
			points = append(points, measured[variant.Text])
		}
		slices.SortStableFunc(points, func(a, b results.Point) int {
			first, _ := durations.Parse(a.Value)
			second, _ := durations.Parse(b.Value)
			return cmp.Or(cmp.Compare(a.IdleGBSeconds, b.IdleGBSeconds), cmp.Compare(first, second))
		})
		curves[i] = results.Curve{Policy: spec.Text, Key: key, Points: points}
	}
	results.Compare(curves, arms)
	return curves, sample.SetIntervals(curves), nil
}
