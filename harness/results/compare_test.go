package results_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/results"
)

func TestEachCurveIsComparedWithEveryOtherArm(t *testing.T) {
	curves := []results.Curve{
		{Points: []results.Point{point(100, 90, 9), point(200, 30, 9), point(300, 20, 9)}},
		{Points: []results.Point{point(250, 60, 1), point(300, 20, 9), point(290, 30, 9)}},
		{Points: []results.Point{point(300, 30, 5), point(100, 45, 5), point(280, 29, 5)}},
		{Points: []results.Point{point(1, 0, 0)}},
	}
	var arms []results.Arm
	for i, c := range curves {
		arms = append(arms, results.Arm{Policy: fmt.Sprint("arm", i+1), Measures: c.Points[0].Measures, Bound: i == 3})
	}
	results.Compare(curves, arms)

	var got []string
	for _, r := range curves[2].Against {
		got = append(got, fmt.Sprintf("%d %s: %.4f at %v, waits longer: %v", r.Arm, r.Policy, *r.Gain, r.IdleGBSeconds, r.WaitsLonger))
	}
	// 90 / 45, and 60 / (45 − 16 × 150/180).
	if diff := cmp.Diff([]string{"1 arm1: 2.0000 at 100, waits longer: false", "2 arm2: 1.8947 at 250, waits longer: true"}, got); diff != "" {
		t.Error(diff)
	}
	if len(curves[3].Against) != 3 {
		t.Errorf("the bound has %+v", curves[3].Against)
	}
	// Neither the bound nor an arm's own curve counts, and a point on two curves is named once.
	for i, want := range [][]string{{"p:idle=100"}, {"p:idle=200", "p:idle=100"}, {"p:idle=300", "p:idle=200", "p:idle=290"}, nil} {
		if diff := cmp.Diff(want, curves[i].BeatenBy); diff != "" {
			t.Errorf("arm %d: %s", i+1, diff)
		}
	}
}

func TestATieBeatsNothing(t *testing.T) {
	p := point(100, 10, 0)
	curves := []results.Curve{{Points: []results.Point{p}}, {Points: []results.Point{p}}}
	results.Compare(curves, []results.Arm{{Measures: p.Measures}, {Measures: p.Measures}})
	if curves[0].BeatenBy != nil || *curves[0].Against[0].Gain != 1 {
		t.Errorf("got %+v", curves[0])
	}
}
