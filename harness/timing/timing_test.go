package timing

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestHuaweisFitHasItsKnownQuantiles(t *testing.T) {
	fit, err := Parse("huawei", 0)
	if err != nil {
		t.Fatal(err)
	}
	for u, want := range map[float64]float64{0.5: 1.35, 0.9: 7.4, 0.99: 29.4} {
		if got := fit.Quantile(u).Seconds(); math.Abs(got/want-1) > 0.01 {
			t.Errorf("quantile %v is %v s, want %v", u, got, want)
		}
	}
}

func meanOfQuantiles(d Distribution) float64 {
	const steps = 100_000
	sum := 0.0
	for i := range steps {
		sum += d.Quantile((float64(i) + 0.5) / steps).Seconds()
	}
	return sum / steps
}

func TestEachFormHasItsMeanAndReadsBack(t *testing.T) {
	for text, want := range map[string]float64{
		"250ms": 0.25, "exponential:mean=2s": 2, "lognormal:sd=1s, mean=1m": 60, "huawei": 3.24,
	} {
		parsed, err := Parse(text, 0)
		if err != nil {
			t.Fatal(err)
		}
		again, _ := Parse(fmt.Sprint(parsed), 0)
		if got := meanOfQuantiles(parsed); math.Abs(got/want-1) > 0.005 || parsed.Mean().Seconds() != want || again != parsed {
			t.Errorf("%s has a mean of %v s, and reads back as %v", text, got, again)
		}
	}
}

func TestBadFormsAreRefused(t *testing.T) {
	for _, text := range []string{
		"", "1", "0s", "-1s", "2h", "normal:mean=1s", "lognormal:mean=1s", "lognormal:mean=1s,mean=2s",
		"lognormal:mean=1s,sd=0s", "exponential:mean=1s,sd=1s", "exponential", "mean=1s",
	} {
		if parsed, err := Parse(text, time.Microsecond); err == nil {
			t.Errorf("%q reads as %v", text, parsed)
		}
	}
}

func TestThinningAMeasurementKeepsItsMeanAndRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slow, samples := rapid.IntRange(0, 50).Draw(t, "slow"), make([]time.Duration, rapid.IntRange(50, 5000).Draw(t, "samples"))
		for i := range samples {
			if samples[i] = time.Second; i < slow {
				samples[i] = 3 * time.Second
			}
		}
		want, d := 1+2*float64(slow)/float64(len(samples)), Measured(samples)
		if math.Abs(d.Mean().Seconds()/want-1) > 0.05 || d.Quantile(0) < time.Second || d.Quantile(math.Nextafter(1, 0)) > 3*time.Second {
			t.Fatalf("the mean is %v, want %v s", d.Mean(), want)
		}
	})
}
