package chart

import (
	"math"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAnAxisHoldsItsValuesInOrderUnderDistinctTicks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		axis := Axis{Log: rapid.Bool().Draw(t, "log"), Tight: rapid.Bool().Draw(t, "tight"), Whole: rapid.Bool().Draw(t, "whole")}
		value := rapid.SampledFrom([]float64{0, 1e-9, 0.0007, 0.1, 0.3, 0.38, 1, 2, 5, 99.9, 100, 1001, 20_000, 3.3e9, 1e17})
		values := rapid.SliceOfN(value, 0, 4).Draw(t, "values")
		s := axis.fit(values, rapid.IntRange(3, 15).Draw(t, "ticks"))
		s.to = 100
		slices.Sort(values)
		for _, list := range [][]float64{values, s.ticks} {
			before := -1e-6
			for _, v := range list {
				at := s.place(v)
				if !(at >= before && at <= 100+1e-6) {
					t.Fatalf("%v is at %v", v, at)
				}
				before = at
			}
		}
		var texts []string
		for _, tick := range s.ticks {
			texts = append(texts, s.tickText(tick))
		}
		if len(texts) > 20 || len(slices.Compact(texts)) != len(s.ticks) {
			t.Fatalf("ticks %q", texts)
		}
	})
}

func TestLabelsOfACrowdOverlapNothing(t *testing.T) {
	labels := labeller{bounds: box{0, 0, Narrow, 300}}
	points := []Point{{170, 150}, {170, 150}, {172, 151}, {168, 160}, {175, 140}, {3, 297}, {3, 297}, {337, 3}}
	for _, point := range points {
		labels.avoid(around(point, 7), markCost)
	}
	placed := make([]box, len(points))
	for i, point := range points {
		labels.put(new(canvas), point, plainPen, "openfaas-rps*")
		b := labels.obstacles[len(labels.obstacles)-1].box
		placed[i] = box{b.left + 3, b.top, b.right - 3, b.bottom}
	}
	for i, b := range placed {
		covers := func(other box) bool { return b.overlap(other) > 0 }
		if slices.ContainsFunc(placed[:i], covers) || slices.ContainsFunc(points, func(p Point) bool { return covers(around(p, 5)) }) ||
			math.Abs(b.overlap(labels.bounds)-b.overlap(b)) > 1e-6 {
			t.Errorf("label %d is at %v, among %v", i, b, placed)
		}
	}
}

func TestLanesJoinNeighboursAndSkipWhatIsEmpty(t *testing.T) {
	x := Axis{Tight: true}.fit([]float64{0, 10}, 5)
	x.to = 100
	spans := []Span{{0, 1, 2, 0}, {1, 2, 2, 0}, {2, 3, 4, 0}, {3, 4, 0, 0}, {9, 12, 1, 0}}
	if got, want := bars(spans, x, 50, func(s Span) float64 { return -s.Level }).String(), "M0 50V48H20V46H30V50M90 50V49H100V50"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEmptyPanelsDrawOnlyNumbers(t *testing.T) {
	svg := Figure{Panels: []Panel{Plot{}, Plot{X: Axis{Log: true}, Better: &Guide{}}, Lanes{Lanes: []Lane{{Look: &Look{}, Spans: []Span{{}}}}}}}.SVG()
	if regexp.MustCompile(`NaN|Inf`).Match(svg) {
		t.Errorf("got %s", svg)
	}
}
