package experiment

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/thaw/thaw/harness/results"
)

func TestASweepsStatisticsComeFromItsFunctionsOnAnyNumberOfCores(t *testing.T) {
	var rows strings.Builder
	for i := range 24 {
		rows.WriteString(calls(fmt.Sprint("f", i), 0, 40_000, float64(200+90*i), 1))
	}
	sweepOn := func(cores int) results.Summary {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return mustSimulate(t, replayInputs(t, rows.String(), "keepalive:idle=7m", "keepalive:idle=25m"), Simulated{Frontier: true})
	}
	swept := sweepOn(1)
	if diff := cmp.Diff(swept.Frontier, sweepOn(4).Frontier); diff != "" {
		t.Error(diff)
	}
	if *swept.Bootstrap != (results.Bootstrap{Functions: 24, Called: 24, Resamples: 1000}) || swept.Frontier[1].Against[0].GainInterval == nil {
		t.Errorf("got %+v and %+v", swept.Bootstrap, swept.Frontier[1].Against)
	}
	for _, p := range swept.Frontier[1].Points {
		var rates []float64
		for _, f := range mustSimulate(t, replayInputs(t, rows.String(), p.Policy), Simulated{}).Arms[0].Functions {
			rates = append(rates, float64(f.ColdStarts)/float64(f.Requests))
		}
		slices.Sort(rates)
		if *p.ColdRateP75 != rates[17] {
			t.Errorf("%s: got %v of %v", p.Policy, *p.ColdRateP75, rates)
		}
		cold, interval := float64(results.LaterColdStarts(p.Measures)), p.LaterColdStartsInterval
		if cold < interval.Low || cold > *interval.High {
			t.Errorf("%s: %v is outside %v to %v", p.Policy, cold, interval.Low, *interval.High)
		}
	}
}
