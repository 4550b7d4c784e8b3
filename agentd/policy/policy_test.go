package policy

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParseSpec(t *testing.T) {
	var idle time.Duration
	var target float64
	kinds := []Kind{
		{Name: "plain", New: func(*Options) Policy { return nil }},
		{Name: "timer", Keys: []Key{{Name: "idle", Default: "10m"}, {Name: "target"}}, New: func(o *Options) Policy {
			idle, target = o.Duration("idle"), o.Number("target")
			return nil
		}},
	}
	if _, err := ParseSpec("timer", kinds); err != nil || idle != 10*time.Minute || target != 0 {
		t.Errorf("defaults: %v, %v, %v", idle, target, err)
	}
	if _, err := ParseSpec("timer:target=2.5, idle=1h", kinds); err != nil || idle != time.Hour || target != 2.5 {
		t.Errorf("values: %v, %v, %v", idle, target, err)
	}
	for spec, want := range map[string]string{
		"timr":                  `did you mean "timer"?`,
		"":                      "choose from plain, timer",
		"timer:":                "want key=value",
		"timer:idle":            "want key=value",
		"timer:idel=1m":         `did you mean "idle"?`,
		"plain:idle=1m":         "it takes none",
		"timer:idle=1m,idle=2m": "idle is given twice",
		"timer:idle=10":         "want a positive duration",
		"timer:idle=0s":         "want a positive duration",
		"timer:target=NaN":      "want a positive number",
		"timer:target=Inf":      "want a positive number",
	} {
		if _, err := ParseSpec(spec, kinds); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", spec, err, want)
		}
	}
}

func TestWindowAndPeakMatchAFullHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length := Seconds(rapid.IntRange(1, 20).Draw(t, "length"))
		window, peak, now := NewWindow(length), Peak{}, Time(1000)
		amounts, counts := map[Time]float64{}, map[Time]int{}
		for range 30 {
			step := rapid.IntRange(1, 30).Draw(t, "step")
			span, count := Seconds(rapid.IntRange(1, step).Draw(t, "span")), rapid.IntRange(0, 9).Draw(t, "count")
			now += Time(step)
			counts[now] = count
			for back := range span {
				amounts[now-back] = float64(count) / float64(span)
			}
			sum, highest := 0.0, 0
			for back := range length {
				sum, highest = sum+amounts[now-back], max(highest, counts[now-back])
			}
			window.Add(now, span, float64(count))
			if got := window.Mean(); math.Abs(got-sum/float64(length)) > 1e-9 {
				t.Fatalf("mean %v, want %v", got, sum/float64(length))
			}
			if got := peak.Hold(now, length, count); got != highest {
				t.Fatalf("peak %d, want %d", got, highest)
			}
		}
	})
}
