package report_test

import (
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/results"
)

func TestAGainsIntervalIsRoundedOutwardsAndShowsOpenEnds(t *testing.T) {
	for want, interval := range map[string]results.Interval{
		"2.99–3.01×": {Low: 2.999, High: new(3.001)},
		"0.29–14.0×": {Low: 0.29, High: new(14.0)},
		"≥2.50×":     {Low: 2.509},
		"≤3.51×":     {High: new(3.501)},
		"open":       {},
	} {
		s := swept()
		s.Frontier[3].AtBaseline.GainInterval = &interval
		if got := words(t, s); !strings.Contains(got, "histogram 3.00× "+want+" 4,000") {
			t.Errorf("want %q: %s", want, got)
		}
	}
}

func TestASweepSaysHowItWasResampledAndWhatBeatsIt(t *testing.T) {
	for want, change := range map[string]func(*results.Summary){
		"of the 9,000 functions, in 2,000 random groups.": func(s *results.Summary) { s.Bootstrap.Functions, s.Bootstrap.Groups = 9000, 2000 },
		"no intervals: they need 20 functions with a scored request, and this run has 7.": func(s *results.Summary) {
			s.Bootstrap = &results.Bootstrap{Functions: 40, Called: 7}
		},
		"No simulated setting of another policy": func(s *results.Summary) { s.Frontier[5].BeatenBy = nil },
		"Gains of knative at each other":         func(s *results.Summary) { s.Frontier[5].Points = s.Frontier[5].Points[:1] },
	} {
		s := swept()
		before := words(t, s)
		change(&s)
		if got := words(t, s); !strings.Contains(got, want) || strings.Contains(before, want) {
			t.Errorf("want %q only after the change: %s", want, got)
		}
	}
}
