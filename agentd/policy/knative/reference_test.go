package knative

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/policytest"
)

const start = policytest.Start

// The values are those of Knative's autoscaler_test.go, where both rates are 10.
func TestKnativesOwnAutoscalerCases(t *testing.T) {
	type step struct {
		second policy.Seconds
		ready  int
		load   means
		want   int
	}
	for name, c := range map[string]struct {
		target float64
		steps  []step
	}{
		"UnpanicAfterSlowIncrease": {1, []step{{0, 10, means{11, 25}, 25}, {30, 40, means{30, 41}, 41}, {62, 55, means{50, 56}, 50}}},
		"PanicThenUnPanicScaleDown": {10, []step{
			{0, 1, means{100, 100}, 10}, {0, 10, means{100, 1000}, 100}, {30, 10, means{1, 1}, 100}, {61, 10, means{1, 1}, 1},
		}},
		"RateLimitScaleUp":   {10, []step{{0, 1, means{1000, 1001}, 10}, {0, 10, means{1000, 1001}, 100}}},
		"RateLimitScaleDown": {10, []step{{0, 100, means{1, 1}, 10}, {0, 10, means{1, 1}, 1}}},
	} {
		function := policy.Function{Slots: 100, Scaling: policy.Scaling{Min: 1}}
		d := newScaler(settings{target: c.target, utilisation: 1, window: 60}, function).decider
		d.upRate, d.downRate = 10, 10
		for i, step := range c.steps {
			if got := d.decide(start+step.second, step.ready, step.load); got != step.want {
				t.Errorf("%s, step %d: got %d, want %d", name, i, got, step.want)
			}
		}
	}
}

// The values are those of Knative's bucketing_test.go.
func TestKnativesOwnAverages(t *testing.T) {
	b := newBuckets(5)
	expect := func(second policy.Seconds, want float64) {
		t.Helper()
		if got := b.mean(start + second); got != want {
			t.Errorf("second %d reads %v, want %v", second, got, want)
		}
	}
	b.write(start, 1, 1)
	expect(0, 1)
	for second := policy.Seconds(1); second < 5; second++ {
		b.write(start+second, 1, float64(second+1))
	}
	expect(4, 3)
	expect(6, 4)
	expect(10, 0)
	b.write(start+6, 1, 91)
	expect(6, 20.6)
	b.write(start+60, 1, 1984)
	expect(60, 1984)
	b.write(start+65, 1, 10)
	expect(65, 10)
}

func TestMeanIsOverTheSecondsFromFirstToLastWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length := policy.Seconds(rapid.IntRange(1, 12).Draw(t, "length"))
		b, values := newBuckets(length), map[policy.Time]float64{}
		var first, last policy.Time
		for now := start; now < start+100; now++ {
			if rapid.IntRange(0, 3).Draw(t, "silent") == 0 {
				if now-last >= length {
					first = now
				}
				last, values[now] = now, rapid.Float64Range(0, 1e4).Draw(t, "value")
				b.write(now, 1, values[now])
			}
			sum, seconds := 0.0, 0.0
			for second := max(first, now-length+1); second <= last; second++ {
				sum, seconds = sum+values[second], seconds+1
			}
			if got, want := b.mean(now), sum/max(seconds, 1); math.Abs(got-want) > 1.01e-6 || (want == 0 && got != 0) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}
